#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "packing/row_table.h"
#include "stream/deal.h"
#include "stream/lane_layout.h"

namespace infeed {

// A lane's place between two windows.
struct LaneBookmark {
  static constexpr std::int64_t kUnknown = -1;

  struct OpenRun {
    std::int64_t turn;
    RunPosition position;
  };

  std::int64_t row = 0;  // The rows that the lane has given before it.
  std::int64_t pass = 0;
  std::int64_t first_row_of_pass = 0;  // Unknown after an estimate.
  std::int64_t window = 0;             // Within the pass.
  std::int64_t next_turn = 0;
  std::vector<OpenRun> open_runs{};  // In the order in which they give their next chunks.
};

// What all the lanes of a stream go by. Immutable.
struct LanePlan {
  enum class Order { kFiles, kShuffled, kShuffledAfterFirstPass };

  bool is_shuffled(std::int64_t pass) const {
    return order == Order::kShuffled || (order == Order::kShuffledAfterFirstPass && pass > 0);
  }

  Stream stream;
  LaneLayout layout;
  Deal deal;
  Order order;
  std::uint64_t seed;
  Reading reading;
  std::function<void(const KeptRecords&)> on_chunk;  // Called by each lane's thread.
  Preparers preparers{};
  bool skips = false;  // Whether those go on past a bad record.
};

// A window, and where it is among its lane's rows.
struct LaneWindow {
  std::int64_t first_row = 0;
  std::shared_ptr<const RecordWindow> records;  // Packed rows need none, so there it is empty.
  std::shared_ptr<const RowTable> rows{};       // Unless each record is a row.

  std::int64_t size() const { return rows ? rows->size() : records->size(); }
  std::int64_t end_row() const { return first_row + size(); }
  bool has(std::int64_t row) const { return records && row >= first_row && row < end_row(); }

  Piece draw(std::int64_t row, std::uint64_t key, int part = 0) const {
    const std::int64_t number = row - first_row + (rows ? 0 : records->first_record);
    return {.record = number, .key = key, .dataset = part, .rows = rows.get()};
  }

  void hold_in(BatchPlan& plan) const {
    plan.held.push_back(records);
    if (rows) plan.held.push_back(rows);
  }
};

// Fills one lane's windows in turn, each as a pure function of the plan and the bookmark before it.
// One thread at a time. It cannot be used after it has thrown.
class LaneReader {
 public:
  LaneReader(const LanePlan& plan, std::int64_t lane, const LaneBookmark& start);

  // It may be empty. Throws DataError or StorageError, with the file.
  LaneWindow next();

  LaneBookmark bookmark() const;
  std::int64_t row() const { return at_.row; }
  std::int64_t pass() const { return at_.pass; }

  // Goes to the start of a pass.
  void leap(std::int64_t pass, std::int64_t row);

  double storage_seconds() const { return storage_seconds_; }

 private:
  struct Open {
    Deal::Turn turn;
    std::int64_t weight;
    std::unique_ptr<RunReader> reader;
  };

  struct Taken {
    std::pair<std::int64_t, std::int64_t> place;  // Its run, and the records before it there.
    std::shared_ptr<const KeptRecords> kept;
  };

  // A small corpus is not read again for each pass, but often enough to notice a change.
  struct WholePass {
    std::vector<std::shared_ptr<const KeptRecords>> chunks;
    double good_until;
  };

  std::optional<Deal::Turn> turn_from(std::int64_t number) const;
  Open open(const Deal::Turn& turn, const RunPosition& position) const;
  void open_ahead(std::int64_t weight, std::int64_t runs);
  bool has_more() const;
  bool has_few_left(std::int64_t runs) const;
  Taken take_chunk();
  std::vector<std::shared_ptr<const KeptRecords>> read_window();
  void lay_out_rows(LaneWindow& window, std::optional<std::uint64_t> key, bool is_whole_pass);

  const LanePlan& plan_;
  std::int64_t lane_;
  LaneBookmark at_;  // But for its open runs.
  std::deque<Open> open_;
  std::deque<Open> ahead_;  // From the next turn on.
  std::int64_t weight_ahead_ = 0;
  std::optional<WholePass> whole_pass_;
  std::deque<Preparation> preparations_;
  Losses untold_;  // Of windows that had no row to go with.
  double storage_seconds_ = 0;
};

}  // namespace infeed
