#include <algorithm>
#include <map>

#include "base/fail.h"
#include "base/random.h"
#include "base/words.h"
#include "dataset/speech/manifest.h"

namespace infeed {
namespace {

using KaldiTable = std::map<std::string, LineWithId, std::less<>>;

// It is empty if there is no such file.
KaldiTable read_kaldi_table(const Tree& tree, const std::string& path, const OpenOptions& options) {
  KaldiTable table;
  if (!tree.exists(path)) return table;
  for (const LineWithId& line : lines_with_ids(tree, path, options)) {
    if (!table.emplace(line.id, line).second)
      fail<DataError>("{}: an earlier line has the id {} too. Give each its own.", line.where,
                      excerpt(line.id));
  }
  return table;
}

std::vector<std::string_view> words_in(std::string_view line) {
  std::vector<std::string_view> words = parts_between(line, " \t");
  std::erase(words, "");
  return words;
}

int channel_named(std::string_view word, int first) {
  const Number number = parse_number(word).value_or(-1);
  return word == "A" || word == "B"     ? word[0] - 'A'
         : number >= 0 && number < 1000 ? static_cast<int>(number) - first
                                        : -1;
}

// No command is ever run. Those of Kaldi's recipes that only decode a file stand for that file.
void set_recording(std::string_view entry, ListedClip& clip) {
  clip.name = entry;
  if (!entry.ends_with('|')) return;
  const std::vector<std::string_view> words = words_in(entry.substr(0, entry.size() - 1));
  const std::string_view program = words.empty() ? "" : words[0].substr(words[0].rfind('/') + 1);
  bool only_decodes = words.size() > 1 && (program == "flac" || program == "sph2pipe");
  for (std::size_t i = 1; only_decodes && i + 1 < words.size(); ++i) {
    const bool takes_value = program == "sph2pipe" && (words[i] == "-c" || words[i] == "-f");
    if (takes_value && words[i] == "-c") clip.stretch.channel = channel_named(words[i + 1], 1);
    only_decodes = takes_value || words[i] == "--silent" ||
                   (words[i].starts_with('-') &&
                    words[i].find_first_not_of("cdps", 1) == std::string_view::npos);
    i += takes_value ? 1 : 0;
  }
  if (only_decodes) clip.name = words.back();
  if (!only_decodes)
    clip.fault = "its recording is a command, which infeed does not run. Save the result as a file";
}

// A line of `segments` has a recording's id, a start, an end or -1, and perhaps a channel.
void set_segment(std::string_view line, const KaldiTable& recordings, ListedClip& clip) {
  const std::vector<std::string_view> words = words_in(line);
  const auto found =
      words.size() == 3 || words.size() == 4 ? recordings.find(words[0]) : recordings.end();
  if (found == recordings.end()) {
    clip.fault = "it does not have a recording of wav.scp, a start and an end. Correct the line";
    return;
  }
  set_recording(found->second.rest, clip);
  const Number start = parse_number(words[1]).value_or(NAN);
  const Number end = parse_number(words[2]).value_or(NAN);
  clip.stretch.offset = static_cast<double>(start);
  if (end != -1) clip.stretch.duration = static_cast<double>(end - start);
  if (words.size() == 4 && !clip.stretch.channel) clip.stretch.channel = channel_named(words[3], 0);
}

void parse_kaldi(const Tree& tree, const std::string& folder, const OpenOptions& options,
                 const Manifest::Add& add) {
  const KaldiTable recordings = read_kaldi_table(tree, folder + "/wav.scp", options);
  const KaldiTable segments = read_kaldi_table(tree, folder + "/segments", options);
  const KaldiTable texts = read_kaldi_table(tree, folder + "/text", options);
  const KaldiTable speakers = read_kaldi_table(tree, folder + "/utt2spk", options);
  const KaldiTable& utterances = segments.empty() ? recordings : segments;
  for (const auto& [id, line] : utterances) {
    ListedClip clip{line.where};
    segments.empty() ? set_recording(line.rest, clip) : set_segment(line.rest, recordings, clip);
    if (const auto found = texts.find(id); found != texts.end()) clip.text = found->second.rest;
    if (const auto found = speakers.find(id); found != speakers.end())
      clip.speaker = found->second.rest;
    add(clip);
  }
  for (const auto& [id, line] : texts) {
    if (!utterances.contains(id))
      add({.where = line.where,
           .text = line.rest,
           .fault = fmt::format("{} has no {}. Add it, or remove the line",
                                segments.empty() ? "wav.scp" : "segments", excerpt(id))});
  }
}

}  // namespace

std::vector<LineWithId> lines_with_ids(const Tree& tree, const std::string& path,
                                       const OpenOptions& options) {
  std::vector<LineWithId> lines;
  const std::string text = read_annotation_file(tree, path, options.encoding);
  for (int number = 0; const std::string_view written : lines_in(text)) {
    const std::string_view line = trimmed(written);
    const std::string_view id = line.substr(0, line.find_first_of(" \t"));
    ++number;
    if (!id.empty())
      lines.push_back({fmt::format("{}, line {}", path, number), std::string(id),
                       std::string(trimmed(line.substr(id.size())))});
  }
  return lines;
}

Manifest find_kaldi(const Files& files, const Tree& tree, const OpenOptions& options) {
  const std::string& folder = files.paths[0];
  if (files.paths.size() > 1 || !files.is_folder(0) || !tree.exists(folder + "/wav.scp"))
    fail<ConfigError>(
        "{} is not one folder with Kaldi's wav.scp. Check the path, or concat() several.",
        files.describe());
  std::uint64_t version = 0;
  for (const char* name : {"wav.scp", "segments", "text", "utt2spk"}) {
    const std::string path = fmt::format("{}/{}", folder, name);
    version = make_key(version, tree.exists(path) ? tree.version(path) : 0);
  }
  return {folder, true, version,
          std::bind_front(parse_kaldi, std::cref(tree), folder, std::cref(options))};
}

}  // namespace infeed
