#include "dataset/arrow.h"

#include <algorithm>
#include <deque>
#include <optional>
#include <utility>

#include "base/fail.h"
#include "dataset/arrow_column.h"
#include "dataset/classes.h"
#include "storage/tree.h"

namespace infeed {
namespace {

// A struct of the C interface, which its producer frees.
template <class Struct>
struct Owned : Struct {
  Owned() : Struct{} {}
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() {
    if (this->release != nullptr) this->release(this);
  }
};

// Hugging Face keeps an image or a sound as its bytes, or else its path.
bool is_file_column(const arrow::Type& type) {
  const auto& parts = type.children();
  return parts.size() == 2 && parts[0].name() == "bytes" && parts[1].name() == "path";
}

class ArrowTable final : public Source {
 public:
  ArrowTable(arrow::Stream& given, const ArrowOptions& options)
      : Source(options.format, Medium::kMemory) {
    Owned<arrow::Stream> stream;
    std::swap<arrow::Stream>(stream, given);
    const auto require = [&](int status) {
      if (status == 0) return;
      const char* cause = stream.get_last_error(&stream);
      fail<DataError>("The table could not be read through Arrow: {}",
                      cause != nullptr ? cause : "it gave no cause");
    };
    Owned<arrow::Schema> schema;
    require(stream.get_schema(&stream, &schema));
    if (std::string_view(schema.format) != "+s") {
      fail<ConfigError>(
          "open() was given one column, not a table. Put it in a dict, under a name.");
    }
    for (const arrow::Type& type : row_type_.emplace(schema).children()) {
      const auto classes = options.classes.find(type.name());
      const MergedClasses& merged = classes_.emplace_back(
          classes != options.classes.end() ? MergedClasses(classes->second) : MergedClasses());
      summary_.columns.push_back({type.name(), merged.names(), type.time_type(), true});
      if (merged.renumbers())
        summary_.correction =
            "its files number their classes differently, and the first file's names were used for "
            "all";
    }
    while (true) {
      require(stream.get_next(&stream, &batches_.emplace_back()));
      if (batches_.back().release == nullptr) break;
      firsts_.push_back(std::exchange(summary_.records, summary_.records + batches_.back().length));
    }

    for (std::int64_t first = 0; const auto& [path, count] : options.files)
      files_.emplace_back(std::exchange(first, first + count), path);
    summary_.location = files_.empty() ? "the table in memory" : files_[0].second;
    identify_by_content();
  }

  std::string path(std::int64_t record) const override {
    return files_.empty() ? summary_.location : file_of(record).second;
  }

  std::string location(std::int64_t record) const override {
    return fmt::format("{}, row {}", path(record),
                       record - (files_.empty() ? 0 : file_of(record).first));
  }

  void read(const Wanted& wanted, Cursor& /*cursor*/, Datum& out) const override {
    const std::size_t number =
        std::ranges::upper_bound(firsts_, wanted.record) - firsts_.begin() - 1;
    const arrow::Array& array = *batches_[number].children[wanted.column];
    const std::int64_t index = batches_[number].offset + wanted.record - firsts_[number];
    const arrow::Type& type = row_type_->children()[wanted.column];
    if (!is_file_column(type)) {
      type.read(array, index, out);
      if (const MergedClasses& classes = classes_[wanted.column]; classes.renumbers())
        classes.renumber(&file_of(wanted.record) - files_.data(), out);
      return;
    }

    type.children()[0].read(*array.children[0], array.offset + index, out);
    if (out.kind == Datum::Kind::kNull)
      type.children()[1].read(*array.children[1], array.offset + index, out);
    if (out.kind != Datum::Kind::kText) return;
    const std::string path(as_text(out.bytes));
    try {
      const Version version = read_file(path, Inodes::kUnstable, wanted.max_bytes, out.storage);
      out.set_bytes(out.storage.view());
      out.version = version;
    } catch (const StorageError&) {
      if (local_tree(path)->exists(path)) rethrow_with_prefix(path + ": ");
      fail<AdvisedError>("there is no file {}. Correct the name", path);
    } catch (...) {
      rethrow_with_prefix(path + ": ");
    }
  }

 private:
  using File = std::pair<std::int64_t, std::string>;  // Its first record, and its path.

  const File& file_of(std::int64_t record) const {
    return *std::prev(std::ranges::upper_bound(files_, record, {}, &File::first));
  }

  std::optional<arrow::Type> row_type_;
  std::deque<Owned<arrow::Array>> batches_;
  std::vector<std::int64_t> firsts_;
  std::vector<File> files_;
  std::vector<MergedClasses> classes_;  // For each column.
};

}  // namespace

std::shared_ptr<const Source> open_arrow(void* stream, const ArrowOptions& options) {
  return std::make_shared<ArrowTable>(*static_cast<arrow::Stream*>(stream), options);
}

}  // namespace infeed
