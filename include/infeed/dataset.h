#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "infeed/value.h"

namespace infeed {

using Record = std::map<std::string, Value>;

class Table;

/// Which values of a column to keep: numbers, or texts by their bytes. The bounds are inclusive,
/// and a record with no value never passes. A class's name stands for its number.
struct Filter {
  Value minimum{};
  Value maximum{};
  std::optional<std::vector<Value>> one_of{};
};

/// A table of records, numbered from 0. It is immutable, cheap to copy, and safe to share between
/// threads. A subset keeps its parent's classes.
///
/// A column is found by its name, or else by one that differs only in case or padding. A dotted
/// name, such as "json.caption", reaches into a nested value.
class Dataset {
 public:
  std::int64_t size() const;
  std::vector<std::string> columns() const;

  /// The names of the class numbers in its label column; empty where there are none.
  const std::vector<std::string>& classes() const;

  /// Reads a record. Throws std::out_of_range, DataError or StorageError.
  Record operator[](std::int64_t record) const;

  /// Reads a column. Throws ConfigError, DataError or StorageError.
  std::vector<Value> column(std::string_view name) const;

  /// With a column added or replaced. Throws ConfigError unless there is a value for each record.
  Dataset with_column(const std::string& name, std::vector<Value> values) const;

  /// The given records, in the given order; repeats are allowed. Throws ConfigError.
  Dataset select(std::span<const std::int64_t> records) const;

  /// By the columns' old names. A dotted one makes a column of a nested value. Throws ConfigError.
  Dataset rename(const std::map<std::string, std::string>& names) const;

  /// The records that pass, in their order. It reads the column. Throws as `column` does.
  Dataset filter(std::string_view column, const Filter& filter) const;

  /// Gives `{rest, part}`, where `part` is a random `fraction` of the records. Both keep their
  /// order. If `stratify` names a column, each of its values is split in that proportion.
  std::pair<Dataset, Dataset> split(double fraction, std::uint64_t seed = 0,
                                    std::string_view stratify = {}) const;

  /// Gives `{train, valid}` for each of `count` folds, so that each record is in one `valid`. The
  /// values of `stratify` are spread evenly, and records that agree in `groups` stay together.
  std::vector<std::pair<Dataset, Dataset>> folds(int count, std::uint64_t seed = 0,
                                                 std::string_view stratify = {},
                                                 std::string_view groups = {}) const;

  /// For infeed's own use.
  explicit Dataset(std::shared_ptr<const Table> table) : table_(std::move(table)) {}
  const Table& table() const { return *table_; }

 private:
  std::shared_ptr<const Table> table_;
};

/// The records of several data sets, end to end. A column that some of them lack has no value in
/// their records. Classes are matched by name and numbered anew: in sorted order if every data
/// set's are sorted, and otherwise as they first appear. Throws ConfigError.
Dataset concat(const std::vector<Dataset>& datasets);

/// Parquet and Arrow are recognized, but only the Python package reads them.
enum class Format {
  kFolder,
  kWebDataset,
  kTfRecord,
  kCsv,
  kTsv,
  kJsonLines,
  kText,
  kParquet,
  kArrayRecord,
  kMds,
  kArrow,
  kTokens,  ///< Megatron's, nanoGPT's or llm.c's files of ids, as the column "tokens".
  /// These three give the columns "image", "path", "boxes" (left, top, right and bottom, in pixels)
  /// and "labels". COCO's JSON file also gives "image_id", and the others' sources are folders.
  kCoco,
  kYolo,
  kVoc,
  kAudio,  ///< A folder of clips, even if it has images too.
  /// These give the columns "audio", "text" and "path". The first two and Kaldi's are folders, and
  /// the others are manifests.
  kLibriSpeech,
  kLjSpeech,
  kNemo,
  kLhotse,
  kKaldi,
  kCommonVoice,
};

/// What is left out is found from the file, or refused if that would be a guess.
struct CsvOptions {
  std::optional<char> delimiter{};
  std::optional<bool> header{};
  /// The columns of a file without a header; with `header`, they replace its names.
  std::optional<std::vector<std::string>> names{};
  std::optional<std::int64_t> skip_rows{};  ///< Lines above the header, or the first record.
  std::optional<bool> quoting{};            ///< If false, a quote is text like any other.
  std::optional<char> decimal{};            ///< '.' or ',', for the fields that read numbers.

  bool operator==(const CsvOptions&) const = default;
};

struct OpenOptions {
  /// By default by the files' first bytes, or else by their names.
  std::optional<Format> format{};
  CsvOptions csv{};
  /// Of a text format, by one of iconv's names. UTF-8, UTF-16 and Windows-1252 need none.
  std::optional<std::string> encoding{};
  /// Keeps the index for later jobs, and holds unpacked files while they are in use.
  std::optional<std::filesystem::path> stage_dir{};
  /// A folder or a URL that all hosts share. They split the indexing through it, and later jobs
  /// find the index there.
  std::optional<std::string> index_dir{};
  std::int64_t max_record_bytes = std::int64_t{256} << 20;
  double max_expansion = 200;  ///< Of a compressed file, once it has given 256 MiB.
  /// Called now and then with the bytes indexed and their total, or with the images found and
  /// zero. It may throw, to give up.
  std::function<void(std::int64_t done, std::int64_t total)> on_progress{};
  std::optional<DType> dtype{};  ///< Of the ids in a file that has neither an index nor a header.
  /// Of annotations of boxes: the folder of their photos, the names of their classes in order, and
  /// whether COCO's crowds count. Of speech, `root` is where a manifest's paths start.
  std::optional<std::filesystem::path> root{};
  std::optional<std::vector<std::string>> classes{};
  bool crowds = false;
};

/// Opens a folder of images or clips, or WebDataset tar, TFRecord, ArrayRecord, MDS, CSV, TSV, JSON
/// or text files, each plain or compressed, or files of ids. A source is the path of a file or a
/// folder, a gs://, s3://, hf:// or http(s):// URL, a glob or a `{000..127}` range. It finds where
/// the records are, once a host, and leaves bad ones to be reported when they are read. Throws
/// ConfigError, StorageError, or DataError for a file whose records cannot be told apart.
Dataset open(const std::filesystem::path& source, const OpenOptions& options = {});
Dataset open_all(const std::vector<std::filesystem::path>& sources,
                 const OpenOptions& options = {});

}  // namespace infeed
