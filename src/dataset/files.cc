#include "dataset/files.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>
#include <tuple>

#include "base/fail.h"
#include "base/log.h"
#include "base/words.h"
#include "dataset/folder.h"
#include "dataset/formats/formats.h"
#include "dataset/formats/token_file.h"
#include "dataset/shard_folder.h"
#include "storage/patterns.h"
#include "storage/remote/remote_shard.h"
#include "storage/unpack.h"

namespace infeed {
namespace {

namespace fs = std::filesystem;

std::optional<Format> format_of_file(const Shard& file, std::string_view path) {
  constexpr int kTellingBytes = 512;
  const bool compressed = is_compressed(file);
  const UnpackedHead head =
      compressed ? unpacked_head(file, kTellingBytes) : UnpackedHead{file.head(kTellingBytes), ""};
  if (const std::optional<Format> format = format_by_content(head.bytes, compressed)) return format;
  if (const std::optional<Format> format = format_by_file_name(head.name)) return format;
  const std::optional<Format> format = format_by_file_name(path);
  return !format && has_token_name(path) && file.size() > 0 ? Format::kTokens : format;
}

// An empty file may have none.
std::optional<Format> format_of(const Files& files, std::size_t number) {
  const std::string& path = files.paths[number];
  if (files.is_folder(number) || is_image_name(path) || is_audio_name(path)) return Format::kFolder;
  const std::unique_ptr<StoredShard> file = files.open(number, FileShard::Keep::kOpen);
  try {
    const std::optional<Format> format = format_of_file(*file, path);
    if (format || file->size() == 0) return format;
  } catch (const DataError& error) {
    fail<DataError>("{}: {}.", path, error.what());
  } catch (const StorageError& error) {
    fail<StorageError>("{}: {}. Check the path and its permissions.", path, error.what());
  }
  fail<DataError>(
      "{}: neither its name nor its first bytes tell its format. Pass format='csv', 'tsv', "
      "'jsonl', 'text', 'tfrecord', 'webdataset', 'parquet', 'arrow', 'arrayrecord', 'mds' or "
      "'tokens'.",
      path);
}

Format common_format(const Files& files) {
  std::optional<Format> common;
  std::size_t first = 0;
  for (std::size_t i = 0; i < files.paths.size(); ++i) {
    if (common && files.sniff == Files::Sniff::kFirstFile && !files.is_folder(i) &&
        format_by_file_name(files.paths[i]) == format_by_file_name(files.paths[first]))
      continue;
    const std::optional<Format> format = format_of(files, i);
    if (!common) std::tie(common, first) = std::pair(format, i);
    if (!format || format == common) continue;
    fail<ConfigError>("{} is {}, but {} is {}. Open files of one format together.",
                      files.paths[first], name_of(*common), files.paths[i], name_of(*format));
  }
  if (!common) fail<DataError>("{}: the file is empty. Copy it again.", files.describe());
  return *common;
}

std::string common_folder(const std::vector<std::string>& paths) {
  std::string folder = paths[0];
  for (const std::string& path : paths)
    folder.erase(std::ranges::mismatch(folder, path).in1, folder.end());
  folder.resize(std::max<std::size_t>(folder.rfind('/'), 1));
  return folder;
}

// "train-00003-of-00128" tells of a shard that a glob cannot miss.
void warn_of_missing_shards(const std::string& pattern, const std::vector<std::string>& paths) {
  if (pattern.find('*') == std::string::npos) return;
  std::map<std::pair<std::string, std::size_t>, std::size_t> found;
  for (const std::string& path : paths) {
    const std::size_t of = path.rfind("-of-");
    if (of == std::string::npos) continue;
    const std::size_t total = std::strtoull(&path[of + 4], nullptr, 10);
    ++found[{path.substr(0, path.find_last_not_of("0123456789", of - 1) + 1), total}];
  }
  for (const auto& [set, count] : found) {
    if (count >= set.second) continue;
    log(LogLevel::kAttention,
        fmt::format("{} matches {} of the {} shards that their names tell of.", pattern, count,
                    set.second));
  }
}

}  // namespace

std::optional<Format> format_by_content(std::string_view head, bool compressed) {
  if (begins_tfrecord(head)) return Format::kTfRecord;
  if (begins_tar(head)) return Format::kWebDataset;
  if (begins_array_record(head)) return Format::kArrayRecord;
  if (!compressed && begins_token_file(head)) return Format::kTokens;
  if (begins_mds(head)) return Format::kMds;
  if (!compressed && (head.starts_with("ARROW1") || head.starts_with("\xFF\xFF\xFF\xFF")))
    return Format::kArrow;
  if (head.starts_with("PAR1\x15")) {
    if (compressed)
      fail<DataError>("it is a Parquet file that was compressed as a whole. Unpack it");
    return Format::kParquet;
  }
  return std::nullopt;
}

Files::Files(const std::vector<fs::path>& patterns, std::optional<Format> given, Sniff how)
    : sniff(how) {
  const auto urls = std::ranges::count_if(patterns, is_url, &fs::path::native);
  if (urls > 0 && urls < std::ssize(patterns))
    fail<ConfigError>("open() was given both URLs and paths. Open them apart.");
  const auto needs_no_head = [&](std::string_view key) {
    return sniff == Sniff::kFirstFile || is_image_name(key) || is_audio_name(key);
  };
  if (urls > 0) objects = find_objects({patterns.begin(), patterns.end()}, needs_no_head);
  for (const auto& object : objects) paths.push_back(object->path());
  if (urls == 1 && !Url(patterns[0].native()).is_web()) warn_of_missing_shards(patterns[0], paths);
  for (const fs::path& pattern : std::span(patterns).subspan(urls)) {
    if (pattern.empty()) fail<ConfigError>("open() was given an empty path.");
    const std::vector<std::string> matches = expand_pattern(pattern);
    warn_of_missing_shards(pattern, matches);
    for (const std::string& match : matches) {
      std::string& path = paths.emplace_back(fs::absolute(match));
      while (path.size() > 1 && path.ends_with('/')) path.pop_back();
    }
  }
  if (paths.empty()) fail<ConfigError>("open() was given an empty list. Check what made it.");
  const std::string& first = patterns[0].native();
  if (first.find("**") != std::string::npos) drop_folders_of_others();
  if (first.ends_with('*')) drop_companions();
  root = common_folder(paths);
  top_length = paths.size() == 1 && is_folder(0) ? paths[0].size() : root.size();
  if (const std::size_t star = first.find('*'); star != std::string::npos && urls == 0)
    top_length =
        std::min(top_length, fs::absolute(first.substr(0, star + 1)).parent_path().native().size());
  format = given ? *given : common_format(*this);
  if (!lists_files(format)) expand_folders();
}

bool Files::is_folder(std::size_t number) const {
  std::error_code ignored;
  return is_remote() ? objects[number]->size == RemoteObject::kFolder
                     : fs::is_directory(paths[number], ignored);
}

std::shared_ptr<const Tree> Files::tree() const {
  return is_remote() ? remote_tree(objects) : local_tree(paths[0]);
}

bool Files::drop(const std::function<bool(const std::string&)>& is_unwanted) {
  if (std::ranges::all_of(paths, is_unwanted)) return false;
  std::erase_if(objects, [&](const auto& object) { return is_unwanted(object->path()); });
  return std::erase_if(paths, is_unwanted) > 0;
}

// "**/*" matches a folder, and also all that is in it.
void Files::drop_folders_of_others() {
  std::set<std::string, std::less<>> folders;
  for (const std::string& path : paths) folders.insert(path.substr(0, path.rfind('/')));
  if (drop([&](const std::string& path) { return folders.contains(path); }))
    correction = "its pattern matches folders and also their files, which were read twice";
}

// Parquet's summaries, MDS's index, and a compressed MDS shard beside what Mosaic unpacked from it.
void Files::drop_companions() {
  std::set<std::string, std::less<>> unpacked;
  bool has_mds = false;
  for (const std::string& path : paths) {
    if (path.ends_with(".mds")) unpacked.insert(path);
    has_mds = has_mds || format_by_file_name(path) == Format::kMds;
  }
  drop([&](const std::string& path) {
    return path.ends_with("/_metadata") || path.ends_with("/_common_metadata") ||
           (has_mds && path.ends_with("/index.json")) ||
           unpacked.contains(std::string_view(path).substr(0, path.rfind('.')));
  });
}

void Files::expand_folders() {
  std::vector<std::string> folders;
  for (std::size_t number = 0; number < paths.size(); ++number) {
    if (is_folder(number)) folders.push_back(paths[number]);
  }
  if (folders.empty()) return;
  const std::shared_ptr<const Tree> all = tree();
  const std::optional<Format> wanted =
      format != Format::kFolder ? std::optional(format) : std::nullopt;
  paths = find_shards(*all, paths, wanted);
  if (paths.empty() && !wanted) fail_without_images(folders[0]);
  if (paths.empty())
    fail<DataError>("{} holds no file that is named as {}. Give a glob for its files.", folders[0],
                    infeed::name_of(format));
  objects.clear();
  for (const std::string& path : paths) {
    if (const std::optional<Extent> extent = all->extent(path)) objects.push_back(extent->object);
  }
  warn_of_missing_shards(folders[0] + "/*", paths);
  root = common_folder(paths);
  format = wanted ? *wanted : common_format(*this);
  has_partitions = true;
}

std::unique_ptr<StoredShard> Files::open(std::size_t number, FileShard::Keep keep) const {
  try {
    if (!is_remote()) return std::make_unique<FileShard>(paths[number], keep);
    if (objects[number]->size == RemoteObject::kFolder) fail<StorageError>("it is a folder");
    return std::make_unique<RemoteShard>(objects[number]);
  } catch (const StorageError& error) {
    fail<StorageError>("{}: {}. Check the path and its permissions.", paths[number], error.what());
  }
}

std::string Files::describe() const {
  return paths.size() == 1
             ? paths[0]
             : fmt::format("{} and {}", paths[0], counted(std::ssize(paths) - 1, "more file"));
}

}  // namespace infeed
