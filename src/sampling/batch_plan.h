#pragma once

#include <atomic>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace infeed {

// What one rank makes at one step: `batches` batches of `rows` rows.
struct StepShape {
  std::int64_t batches = 1;
  std::int64_t rows = 0;
  int bucket = 0;  // Chooses the rows' shapes, where a loader has several.

  std::int64_t size() const { return batches * rows; }
};

// A row of a global batch.
struct RowPosition {
  std::int64_t pass;   // Over the data. It is the epoch, unless steps_per_epoch is given.
  std::int64_t batch;  // Within the pass.
  std::int64_t row;
  int bucket = 0;  // Each has batches of its own.

  bool operator==(const RowPosition&) const = default;
};

class RowContents;
struct Losses;

// A record, or a range of its tokens or samples, that goes into a row.
struct Piece {
  std::int64_t record;
  std::uint64_t key;  // For the random numbers of this use of the record.
  int dataset = 0;
  std::int64_t begin = 0;
  std::int64_t end = std::numeric_limits<std::int64_t>::max();
  std::int64_t number_in_pass = -1;   // Of a stream in file order, or of a row of those:
  const RowContents* rows = nullptr;  // Set where a row is not simply a record.
};

class BatchPlan;

// Rows that hold several records, or a part of one. Immutable, so any thread may call.
class RowContents {
 public:
  RowContents() = default;
  RowContents(const RowContents&) = delete;
  RowContents& operator=(const RowContents&) = delete;
  virtual ~RowContents() = default;

  virtual std::int64_t size() const = 0;

  // `row` has the row's number for a record, and what its pieces share.
  virtual void add_pieces(const Piece& row, BatchPlan& plan) const = 0;
};

struct PlannedRow {
  // For a row of another rank or thread, which is made only to be mixed into one of ours.
  static constexpr std::int64_t kPartnerOnly = -1;

  std::int64_t index;  // Among the step's rows, counted through all its batches.
  RowPosition position;
  bool valid = true;                       // False for padding.
  std::optional<std::uint64_t> mix_key{};  // Set if it is mixed with the row that is planned next.
  std::size_t first_piece = 0;
  std::size_t piece_count = 0;
};

// What goes into some rows of a step. It is all that a worker knows of the order.
class BatchPlan {
 public:
  std::span<const PlannedRow> rows() const { return rows_; }
  std::span<const Piece> pieces() const { return pieces_; }
  std::span<const Piece> pieces_of(const PlannedRow& row) const {
    return pieces().subspan(row.first_piece, row.piece_count);
  }

  // Rows and pieces are filled in place, since copying them took a tenth of a cheap row's time.
  PlannedRow& add_row(std::int64_t index, const RowPosition& position) {
    PlannedRow& row = rows_.emplace_back();
    row.index = index;
    row.position = position;
    row.first_piece = pieces_.size();
    return row;
  }

  // To the row that was added last.
  Piece& add_piece(std::int64_t record, std::uint64_t key) {
    ++rows_.back().piece_count;
    Piece& piece = pieces_.emplace_back();
    piece.record = record;
    piece.key = key;
    return piece;
  }

  // The same of what a sampler drew, which may be one of its `rows`.
  void add_drawn(const Piece& drawn) {
    const std::size_t counted = losses.size();
    drawn.rows != nullptr ? drawn.rows->add_pieces(drawn, *this) : void(add_piece(0, 0) = drawn);
    if (!rows_.back().valid) losses.resize(counted);  // Padding is a row of the next pass.
  }

  void clear() {
    rows_.clear();
    pieces_.clear();
    losses.clear();
    held.clear();
    computing_seconds = 0;
  }

  std::vector<std::shared_ptr<const void>> held;  // What keeps a stream's records in memory.
  std::vector<std::pair<int, std::shared_ptr<const Losses>>> losses;  // Of those, with their parts.
  double computing_seconds = 0;  // Of the wait for those, the part that was none for storage.
  const std::atomic<bool>* is_given_up = nullptr;  // Once it is set, nobody waits for these rows.

 private:
  std::vector<PlannedRow> rows_;
  std::vector<Piece> pieces_;
};

}  // namespace infeed
