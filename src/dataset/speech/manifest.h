#pragma once

#include <functional>
#include <optional>
#include <string>

#include "dataset/annotation_files.h"
#include "dataset/files.h"
#include "dataset/table.h"

namespace infeed {

// LibriSpeech, LJSpeech, Kaldi's folders, or a manifest of NeMo, Lhotse or Common Voice. Its own
// source has all but a manifest's further columns. Throws as `open` does.
Table open_speech(const Files& files, const OpenOptions& options);

struct ListedClip {
  std::string where;   // The file and the line that tell of it.
  std::string name{};  // Of its recording, from the root.
  audio::Stretch stretch{};
  std::optional<std::string> text{};
  std::optional<std::string> speaker{};
  std::string fault{};  // To be raised when its audio is read, with the way out.
};

// What a format has found without parsing. Only one process of a host goes on to that.
struct Manifest {
  using Add = std::function<void(const ListedClip&)>;

  std::string root;
  bool may_start_here;    // Whether its own tools take paths from the working directory.
  std::uint64_t version;  // Of all that `parse` depends on.
  std::function<void(const Add&)> parse;
  std::vector<ColumnView> further_columns{};
};

// A line of a text file that begins with an id.
struct LineWithId {
  std::string where;
  std::string id;
  std::string rest;
};

// It leaves out empty lines.
std::vector<LineWithId> lines_with_ids(const Tree& tree, const std::string& path,
                                       const OpenOptions& options);

// They last as long as their arguments.
Manifest find_librispeech(const Files& files, const Tree& tree, const OpenOptions& options);
Manifest find_ljspeech(const Files& files, const Tree& tree, const OpenOptions& options);
Manifest find_kaldi(const Files& files, const Tree& tree, const OpenOptions& options);
Manifest find_nemo(const Files& files, const OpenOptions& options);
Manifest find_lhotse(const Files& files, const OpenOptions& options);
Manifest find_common_voice(const Files& files, const OpenOptions& options);

// In Common Voice and LJSpeech, quotes are text and need not come in pairs. But pandas and
// spreadsheets save a sentence that has any as a quoted cell, in which they are doubled.
std::string without_added_quotes(std::string_view cell, char delimiter);

}  // namespace infeed
