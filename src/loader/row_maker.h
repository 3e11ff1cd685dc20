#pragma once

#include <array>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "field/staged_column.h"
#include "loader/config.h"
#include "loader/lookahead.h"

namespace infeed {

// A run of a step's rows that one thread makes, and what came of them.
struct WorkItem {
  std::int64_t step;
  int bucket;
  std::span<const Tensor> tensors;
  std::int64_t next;  // Afterwards, the row that failed if one did.
  std::int64_t end;
  std::optional<std::int64_t> oldest_step{};  // Of all that are unfinished, if that has changed.
  std::vector<Skip> skipped{};
  std::exception_ptr failure{};  // With the record's location.
};

// Makes the rows of a plan: it has each field write its part through the staging area, replaces
// bad records, and mixes rows. Any thread may call.
class RowMaker {
 public:
  using RowBuffers = std::vector<std::byte*>;  // A row's part of each tensor.

  // One thread's.
  struct Scratch {
    struct Part {
      std::vector<std::unique_ptr<FieldScratch>> fields;     // For each task,
      std::vector<std::vector<FieldScratch*>> dependencies;  // as are these.
    };

    Workspace workspace;
    std::vector<Part> parts;
    BatchPlan plan;
    BatchPlan replacement;
    BucketShape bucket;
    std::vector<std::vector<SampleRef>> samples;  // For each part, of the plan's pieces of it.
    std::vector<std::size_t> sample_numbers;      // Among those, for each piece.
    std::array<RowBuffers, 2> rows;
    std::vector<Buffer<std::byte>> partner_row;
  };

  // The config must outlive it.
  explicit RowMaker(const LoaderConfig& config);

  void make(WorkItem& item, Scratch& scratch);

  // Null unless a field reads remote records.
  Lookahead* lookahead() { return lookahead_.get(); }

  // The share of the table that this host will meet.
  void set_host_share(double share);

  StagedTotals staged() const;
  std::optional<std::string> stage_file_trouble() const;

 private:
  struct Task {
    const FieldWriter* writer;
    StagedColumn* column;
    std::size_t first_output;
    std::span<const std::unique_ptr<StagedColumn>> side_columns{};
  };

  struct Part {
    std::vector<std::unique_ptr<StagedColumn>> columns;
    std::vector<std::vector<std::unique_ptr<StagedColumn>>> side_columns;  // Of each writer.
    std::vector<Task> tasks;
    bool is_packed = false;
  };

  Part make_part(const LoaderPart& given) const;
  static void sort_by_dependencies(std::vector<Task>& tasks);
  static Scratch::Part make_scratch(const std::vector<Task>& tasks);
  void list_samples(Scratch& scratch) const;
  void make_planned_rows(WorkItem& item, Scratch& scratch);

  // Gives whether the row counts.
  bool make_row(const PlannedRow& row, WorkItem& item, RowBuffers& out, Scratch& scratch);

  // Gives why it did not write them, if the record is one to skip.
  std::optional<std::string> try_to_write(std::span<const Piece> pieces, bool valid,
                                          const RowBuffers& out, Scratch& scratch);

  const LoaderConfig& config_;
  std::vector<Part> parts_;
  std::vector<StagedColumn*> columns_;  // Of all those.
  std::unique_ptr<Lookahead> lookahead_;
  std::vector<std::vector<std::size_t>> row_bytes_;  // For each tensor, in each bucket.
};

}  // namespace infeed
