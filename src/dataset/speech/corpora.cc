// LibriSpeech and LJSpeech, as they are published.

#include <map>

#include "base/fail.h"
#include "base/hash.h"
#include "base/words.h"
#include "dataset/folder.h"
#include "dataset/speech/manifest.h"

namespace infeed {
namespace {

// Of one chapter. A clip without a transcript has no text, and a transcript without a clip is a
// record that fails, so that neither is lost in silence.
void parse_chapter(const Tree& tree, const std::string& root, const std::string& folder,
                   const std::vector<std::string>& names, const OpenOptions& options,
                   const Manifest::Add& add) {
  std::map<std::string, ListedClip> by_id;
  for (const std::string& name : names) {
    if (is_audio_name(name))
      by_id.emplace(without_extension(name), ListedClip{root, folder + name});
  }
  for (const std::string& name : names) {
    if (!name.ends_with(".trans.txt")) continue;
    const std::string path = fmt::format("{}/{}{}", root, folder, name);
    for (const auto& [where, id, text] : lines_with_ids(tree, path, options)) {
      ListedClip& clip =
          by_id.try_emplace(id, ListedClip{root, fmt::format("{}{}.flac", folder, id)})
              .first->second;
      if (clip.text) clip.fault = "it has two transcripts. Remove one";
      clip.where = where;
      if (!text.empty()) clip.text = text;
    }
  }
  for (auto& [id, clip] : by_id) {
    clip.speaker = id.substr(0, id.find('-'));
    add(clip);
  }
}

// A line has an id, what is written, and how that is spoken.
void parse_metadata(const Tree& tree, const std::string& path, const OpenOptions& options,
                    const Manifest::Add& add) {
  const std::string text = read_annotation_file(tree, path, options.encoding);
  for (int number = 0; const std::string_view line : lines_in(text)) {
    ++number;
    if (trimmed(line).empty()) continue;
    const std::vector<std::string_view> cells = parts_between(line, "|");
    ListedClip clip{fmt::format("{}, line {}", path, number), std::string(trimmed(cells[0]))};
    if (!is_audio_name(clip.name)) clip.name += ".wav";
    if (!clip.name.starts_with("wavs/") && !clip.name.starts_with('/'))
      clip.name.insert(0, "wavs/");
    for (const std::string_view cell : std::span(cells).subspan(1)) {
      if (!trimmed(cell).empty()) clip.text = without_added_quotes(trimmed(cell), '|');
    }
    const auto has_words = [](std::string_view cell) {
      return trimmed(cell).find(' ') != std::string_view::npos;
    };
    if (cells.size() == 3 && has_words(cells[1]) && !has_words(clip.text.value_or("")))
      clip.fault = fmt::format(
          "its last cell is {}, which is no spoken form of the one before it. If it is a speaker, "
          "open the file as a CSV",
          excerpt(cells[2]));
    if (cells.size() > 3)
      clip.fault = fmt::format("it has {} cells, but LJSpeech has two or three. Correct the line",
                               cells.size());
    add(clip);
  }
}

}  // namespace

Manifest find_librispeech(const Files& files, const Tree& tree, const OpenOptions& options) {
  const std::string root = files.paths.size() == 1 ? files.paths[0] : files.root;
  std::map<std::string, std::vector<std::string>> chapters;  // By folder, with its slash.
  std::uint64_t version = 0;
  bool has_transcripts = false;
  for (std::size_t i = 0; i < files.paths.size(); ++i) {
    if (!files.is_folder(i))
      fail<ConfigError>("{} is a file. Open LibriSpeech's folder, such as train-clean-100.",
                        files.paths[i]);
    for (const std::string& within : files_under(tree, files.paths[i])) {
      const std::string path = fmt::format("{}/{}", files.paths[i], within);
      const std::string name = path.substr(root.size() + 1);
      const std::size_t start = name.rfind('/') + 1;
      const bool is_transcript = name.ends_with(".trans.txt");
      chapters[name.substr(0, start)].push_back(name.substr(start));
      version = hash(name, version + (is_transcript ? tree.version(path) : 0));
      has_transcripts = has_transcripts || is_transcript;
    }
  }
  if (!has_transcripts)
    fail<ConfigError>("{} has no .trans.txt files. Check the path and the format.",
                      files.describe());
  return {root, false, version,
          [&tree, &options, root, chapters = std::move(chapters)](const Manifest::Add& add) {
            for (const auto& [folder, names] : chapters)
              parse_chapter(tree, root, folder, names, options, add);
          }};
}

Manifest find_ljspeech(const Files& files, const Tree& tree, const OpenOptions& options) {
  const std::string path = files.is_folder(0) ? files.paths[0] + "/metadata.csv" : files.paths[0];
  if (files.paths.size() > 1 || !tree.exists(path))
    fail<ConfigError>(
        "{} is not one folder with LJSpeech's metadata.csv. Check the path, or concat() several.",
        files.describe());
  return {folder_of(path), false, tree.version(path),
          std::bind_front(parse_metadata, std::cref(tree), path, std::cref(options))};
}

}  // namespace infeed
