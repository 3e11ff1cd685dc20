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
constexpr std::array<NamedFormat, 28> kFormatNames{{{"folder", Format::kFolder},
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
                                                    {"parquet", Format::kParquet},
                                                    {"arrayrecord", Format::kArrayRecord},
                                                    {"array_record", Format::kArrayRecord},
                                                    {"mds", Format::kMds},
                                                    {"arrow", Format::kArrow},
                                                    {"tokens", Format::kTokens},
                                                    {"megatron", Format::kTokens},
                                                    {"coco", Format::kCoco},
                                                    {"yolo", Format::kYolo},
                                                    {"voc", Format::kVoc},
                                                    {"audio", Format::kAudio},
                                                    {"librispeech", Format::kLibriSpeech},
                                                    {"ljspeech", Format::kLjSpeech},
                                                    {"nemo", Format::kNemo},
                                                    {"lhotse", Format::kLhotse},
                                                    {"kaldi", Format::kKaldi},
                                                    {"commonvoice", Format::kCommonVoice}}};

constexpr std::array<NamedFormat, 21> kExtensions{{{".tar", Format::kWebDataset},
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
                                                   {".parquet", Format::kParquet},
                                                   {".arrayrecord", Format::kArrayRecord},
                                                   {".array_record", Format::kArrayRecord},
                                                   {".mds", Format::kMds},
                                                   {".arrow", Format::kArrow},
                                                   {".arrows", Format::kArrow},
                                                   {".feather", Format::kArrow}}};

}  // namespace

std::string_view name_of(Format format) {
  return std::ranges::find(kFormatNames, format, &NamedFormat::second)->first;
}

Format format_named(std::string_view name) {
  const auto* found = std::ranges::find(kFormatNames, name, &NamedFormat::first);
  if (found != kFormatNames.end()) return found->second;
  fail<ConfigError>(
      "format must be 'folder', 'webdataset', 'tfrecord', 'csv', 'tsv', 'jsonl', 'text', "
      "'parquet', 'arrow', 'arrayrecord', 'mds', 'tokens', 'coco', 'yolo', 'voc', 'audio', "
      "'librispeech', 'ljspeech', 'nemo', 'lhotse', 'kaldi' or 'commonvoice', not {}.",
      excerpt(name));
}

bool has_compressed_name(std::string_view path) {
  constexpr std::array<std::string_view, 7> kCompressed{".gz", ".zst", ".zstd", ".bz2",
                                                        ".xz", ".zip", ".tgz"};
  const std::string ending = lower_case(path.substr(std::min(path.rfind('.'), path.size())));
  return std::ranges::count(kCompressed, ending) != 0;
}

std::optional<Format> format_by_file_name(std::string_view path) {
  std::filesystem::path name = lower_case(path.substr(path.rfind('/') + 1));
  if (has_compressed_name(path) && name.extension() != ".tgz") name = name.stem();
  for (const auto& [extension, format] : kExtensions) {
    if (name.extension() == extension) return format;
  }
  if (name.string().find("tfrecord") != std::string::npos) return Format::kTfRecord;
  if (name.string().find(".array_record") != std::string::npos) return Format::kArrayRecord;
  if (name.string().ends_with(".mds.br") || name.string().ends_with(".mds.snappy"))
    return Format::kMds;  // To be refused as such.
  return std::nullopt;
}

}  // namespace infeed
