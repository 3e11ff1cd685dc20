#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "audio/chain.h"
#include "dataset/table.h"
#include "field/staged_column.h"
#include "field/workspace.h"
#include "image/kernels/emit.h"
#include "infeed/fields.h"
#include "packing/preparer.h"
#include "sampling/batch_plan.h"

namespace infeed {

enum class Role { kOther, kImage, kMask, kLabel, kTokens, kArray, kBoxes, kAudio };

inline constexpr std::int64_t kNoBucket = std::numeric_limits<std::int64_t>::max();

// What a step's bucket makes of its rows.
struct BucketShape {
  std::int64_t length = kNoBucket;
  std::optional<image::Size> size{};
  std::optional<double> seconds{};
};

// The type and shape of one tensor's part of a row.
struct RowSpec {
  DType dtype;
  std::vector<std::int64_t> shape{};
  std::string name{};  // Within its field, if that has several.

  // What mixing and a preview need to know of it.
  Role role = Role::kOther;
  image::OutputFormat format{};
  std::vector<std::string> classes{};
  std::shared_ptr<const Tokenizer> tokenizer{};

  std::optional<std::size_t> length_axis{};  // The side that a bucket shortens.
  std::optional<std::size_t> height_axis{};  // Of a picture. Its width is the next.
  bool takes_bucket_size = false;
  std::shared_ptr<const audio::Chain> audio{};  // If its length is that of this one's rows.

  // Of boxes, whose labels are the next output.
  BoxFormat box_format = BoxFormat::kXyxy;
  bool has_fractions = false;

  std::size_t bytes() const;
  std::vector<std::int64_t> shape_in(const BucketShape& bucket) const;
  RowSpec in_bucket(const BucketShape& bucket) const;

  // Of a picture.
  image::Size picture_size(const BucketShape& bucket = {}) const;
};

// What a writer keeps on one thread, between rows and for the writers that depend on it.
struct FieldScratch {
  FieldScratch() = default;
  FieldScratch(const FieldScratch&) = delete;
  FieldScratch& operator=(const FieldScratch&) = delete;
  virtual ~FieldScratch() = default;
};

// One field's part of one row, to be made.
struct WriteContext {
  std::span<const Piece> pieces;
  bool valid;
  std::span<std::byte* const> out;              // For each of the writer's outputs.
  StagedColumn* staged;                         // Of the writer's kind, if it has one.
  FieldScratch* scratch;                        // The writer's own,
  std::span<FieldScratch* const> dependencies;  // and that of each writer that it depends on.
  BucketShape bucket;
  std::span<const std::unique_ptr<StagedColumn>> side_staged;  // Of its side kinds.

  // For a field of one record a row.
  std::int64_t record() const { return pieces.front().record; }
};

// A field that has been checked against a table. Immutable, so any thread may call.
class FieldWriter {
 public:
  FieldWriter(const FieldWriter&) = delete;
  FieldWriter& operator=(const FieldWriter&) = delete;
  virtual ~FieldWriter() = default;

  const std::vector<RowSpec>& outputs() const { return outputs_; }
  const std::optional<StagedKind>& staged_kind() const { return staged_kind_; }

  // Of other data sets, from which it draws records by itself.
  virtual std::vector<StagedKind> side_kinds() const { return {}; }

  // The columns that it reads.
  virtual std::vector<ColumnView> inputs() const {
    return staged_kind_ ? staged_kind_->columns : std::vector<ColumnView>();
  }

  // The writers that must have written a row before this one does.
  const std::vector<const FieldWriter*>& dependencies() const { return dependencies_; }

  // For each thread. It may be null.
  virtual std::unique_ptr<FieldScratch> make_scratch() const { return nullptr; }

  // Set if its rows are planned by what this makes of the records.
  virtual const Preparer* preparer() const { return nullptr; }

  // Whether it gains from being given many rows at a time.
  virtual bool prefers_batches() const { return false; }

  // Throws with the cause alone, for the caller to add the record's location.
  virtual void write(const WriteContext& context, Workspace& workspace) const = 0;

 protected:
  FieldWriter() = default;

  std::vector<RowSpec> outputs_;
  std::optional<StagedKind> staged_kind_;
  std::vector<const FieldWriter*> dependencies_;
};

// A field of a few numbers, which are staged as they are where getting them takes a read.
class NumbersWriter : public FieldWriter {
 public:
  void write(const WriteContext& context, Workspace& workspace) const final;
  std::vector<ColumnView> inputs() const final { return columns_; }

 protected:
  explicit NumbersWriter(std::vector<ColumnView> columns) : columns_(std::move(columns)) {}

  // `recipe` names all else that decides the numbers.
  void set_output(RowSpec output, const std::string& recipe);

  // Gives what to warn of, if anything.
  virtual std::optional<Notice> convert(std::span<Datum> values, std::uint8_t* out) const = 0;

  std::vector<ColumnView> columns_;
};

using FieldWriters = std::vector<std::shared_ptr<const FieldWriter>>;

// What a loader's buckets go by, if it has any.
struct BucketPlan {
  bool by_tokens = false;
  std::vector<image::Size> sizes{};
};

// All throw ConfigError for a field that cannot work.
FieldWriters make_writers(const Table& table, const std::vector<NamedField>& fields,
                          const BucketPlan& buckets = {});

std::shared_ptr<const FieldWriter> make_writer(const Table& table, const Label& field);
std::shared_ptr<const FieldWriter> make_writer(const Table& table, const Array& field);

}  // namespace infeed
