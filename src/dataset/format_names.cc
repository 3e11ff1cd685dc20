#include "dataset/format_names.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/fail.h"
#include "base/words.h"

namespace infeed {
namespace {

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

std::optional<Format> format_by_file_name(std::string_view path) {
  constexpr std::array<std::string_view, 6> kCompressed{".gz",  ".zst", ".zstd",
                                                        ".bz2", ".xz",  ".zip"};
  std::filesystem::path name = lower_case(path.substr(path.rfind('/') + 1));
  if (std::ranges::count(kCompressed, name.extension().native()) != 0) name = name.stem();
  for (const auto& [extension, format] : kExtensions) {
    if (name.extension() == extension) return format;
  }
  if (name.string().find("tfrecord") != std::string::npos) return Format::kTfRecord;
  return std::nullopt;
}

}  // namespace infeed
