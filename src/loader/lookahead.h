#pragma once

#include <compare>
#include <cstdint>
#include <deque>
#include <mutex>
#include <vector>

#include "field/staged_column.h"
#include "sampling/sampler.h"
#include "storage/remote/download.h"

namespace infeed {

// Keeps the downloads of the next rows under way, so that no worker waits for a round trip. The
// order is known in advance, so it asks for exactly what this rank will read and has not staged.
class Lookahead {
 public:
  struct StepRow {
    std::int64_t step = 0;
    std::int64_t index = 0;

    auto operator<=>(const StepRow&) const = default;
  };

  // With the remote columns of each part. All must outlive it.
  Lookahead(const Sampler& sampler, std::vector<std::vector<StagedColumn*>> columns)
      : sampler_(sampler), columns_(std::move(columns)) {}

  // The downloads of `count` rows, for whoever makes them to hold. Rows must be claimed in order;
  // skipping any gives up what was asked for.
  Downloads claim(StepRow first, std::int64_t count);

  // Asks for more, in no step after `last_step`.
  void top_up(std::int64_t last_step);

  // Once the rows are made, so that a record is never seen as neither staged nor under way.
  void release(Downloads& downloads);

 private:
  // Rows whose downloads start together, so that neighbouring records share a request. Groups grow
  // for as long as that happens.
  struct Group {
    std::deque<StepRow> rows;
    Downloads downloads;
    std::int64_t bytes = 0;
  };

  static constexpr std::int64_t kLeastRowsOfGroup = 8;

  // Both give false if the next row is not known yet, or cannot be asked for at once.
  bool add_group(std::int64_t last_step);
  bool list_next_row(std::vector<Extent>& extents);

  // Gives whether that was the last of its group.
  bool drop_row();

  const Sampler& sampler_;
  const std::vector<std::vector<StagedColumn*>> columns_;

  std::mutex mutex_;          // Guards all below.
  std::deque<Group> groups_;  // With no gap.
  StepRow next_;
  std::int64_t bytes_ = 0;
  std::int64_t rows_ = 0;
  std::int64_t rows_of_group_ = kLeastRowsOfGroup;
  Cursor cursor_;
  BatchPlan plan_;
};

}  // namespace infeed
