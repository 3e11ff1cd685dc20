#include "dataset/files.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>

#include "base/fail.h"
#include "base/log.h"
#include "base/words.h"
#include "dataset/folder.h"
#include "dataset/formats/formats.h"
#include "storage/patterns.h"
#include "storage/remote/remote_shard.h"
#include "storage/unpack.h"

namespace infeed {
namespace {

namespace fs = std::filesystem;

using NamedFormat = std::pair<std::string_view, Format>;

// A format's first name is its own.
constexpr std::array<NamedFormat, 12> kFormatNames{{{"folder", Format::kFolder},
                                                    {"webdataset", Format::kWebDataset},
                                                    {"tar", Format::kWebDataset},
                                                    {"tfrecord", Format::kTfRecord},
                                                    {"tfrecords", Format::kTfRecord},
                                                    {"csv", Format::kCsv},
                                                    {"tsv", Format::kTsv},
                                                    {"jsonl", Format::kJsonLines},
                                                    {"json", Format::kJsonLines},
                                                    {"text", Format::kText},
                                                    {"txt", Format::kText},
                                                    {"parquet", Format::kParquet}}};

constexpr std::array<NamedFormat, 15> kExtensions{{{".tar", Format::kWebDataset},
                                                   {".tgz", Format::kWebDataset},
                                                   {".tfrecord", Format::kTfRecord},
                                                   {".tfrecords", Format::kTfRecord},
                                                   {".tfrec", Format::kTfRecord},
                                                   {".record", Format::kTfRecord},
                                                   {".csv", Format::kCsv},
                                                   {".tsv", Format::kTsv},
                                                   {".tab", Format::kTsv},
                                                   {".jsonl", Format::kJsonLines},
                                                   {".ndjson", Format::kJsonLines},
                                                   {".json", Format::kJsonLines},
                                                   {".txt", Format::kText},
                                                   {".text", Format::kText},
                                                   {".parquet", Format::kParquet}}};

std::optional<Format> format_by_content(const Shard& file) {
  constexpr int kTellingBytes = 512;
  std::string head = file.head(kTellingBytes);
  if (!begins_tfrecord(head) && is_deflated(head)) head = inflated_head(file, kTellingBytes);
  if (begins_tfrecord(head)) return Format::kTfRecord;
  if (begins_tar(head)) return Format::kWebDataset;
  if (head.starts_with("PAR1\x15")) return Format::kParquet;
  return std::nullopt;
}

Format format_of(const Files& files, std::size_t number) {
  const std::string& path = files.paths[number];
  std::error_code ignored;
  const bool is_folder = files.is_remote() ? files.objects[number]->size == RemoteObject::kFolder
                                           : fs::is_directory(path, ignored);
  if (is_folder || is_image_name(path)) return Format::kFolder;
  const std::unique_ptr<StoredShard> file = files.open(number, FileShard::Keep::kOpen);
  try {
    if (const std::optional<Format> format = format_by_content(*file)) return *format;
  } catch (const DataError& error) {
    fail<DataError>("{}: {}.", path, error.what());
  } catch (const StorageError& error) {
    fail<StorageError>("{}: {}. Check the path and its permissions.", path, error.what());
  }
  fs::path name = lower_case(fs::path(path).filename().string());
  if (name.extension() == ".gz") name = name.stem();
  for (const auto& [extension, format] : kExtensions) {
    if (name.extension() == extension) return format;
  }
  if (name.string().find("tfrecord") != std::string::npos) return Format::kTfRecord;
  fail<DataError>(
      "{}: neither its name nor its first bytes tell its format. Pass format='csv', 'tsv', "
      "'jsonl', "
      "'text', 'tfrecord', 'webdataset' or 'parquet'.",
      path);
}

Format common_format(const Files& files) {
  const std::vector<std::string>& paths = files.paths;
  const Format first = format_of(files, 0);
  for (std::size_t i = 1; i < paths.size(); ++i) {
    if (const Format format = format_of(files, i); format != first) {
      fail<ConfigError>("{} is {}, but {} is {}. Open files of one format together.", paths[0],
                        name_of(first), paths[i], name_of(format));
    }
  }
  return first;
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

std::string_view name_of(Format format) {
  return std::ranges::find(kFormatNames, format, &NamedFormat::second)->first;
}

Format format_named(std::string_view name) {
  const auto* found = std::ranges::find(kFormatNames, name, &NamedFormat::first);
  if (found != kFormatNames.end()) return found->second;
  fail<ConfigError>(
      "format must be 'folder', 'webdataset', 'tfrecord', 'csv', 'tsv', 'jsonl', 'text' or "
      "'parquet', not {}.",
      excerpt(name));
}

Files::Files(const std::vector<fs::path>& patterns, std::optional<Format> given) {
  const auto urls = std::ranges::count_if(patterns, is_url, &fs::path::native);
  if (urls > 0 && urls < std::ssize(patterns))
    fail<ConfigError>("open() was given both URLs and paths. Open them apart.");
  objects =
      urls > 0 ? find_objects({patterns.begin(), patterns.end()}, is_image_name) : RemoteObjects();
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
  root = paths[0];
  for (const std::string& path : paths)
    root.erase(std::ranges::mismatch(root, path).in1, root.end());
  root.resize(std::max<std::size_t>(root.rfind('/'), 1));
  format = given ? *given : common_format(*this);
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
