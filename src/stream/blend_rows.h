#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "base/per_process.h"
#include "sampling/batch_plan.h"
#include "sampling/blend_schedule.h"

namespace infeed {

// Which part each row of a blend's global batches is from. A lane has a fixed run of rows in every
// batch, and fills those of them that are its part's. Each batch's draws are rotated at random over
// its rows, so that all lanes give about equally many. Any thread may call.
class BlendRows {
 public:
  struct LaneRows {
    int part;
    std::int64_t begin;
    std::int64_t end;

    auto operator<=>(const LaneRows&) const = default;
  };

  struct Count {
    std::int64_t batch = 0;
    std::int64_t rows = 0;  // Before that.
  };

  // Without a seed nothing is rotated.
  BlendRows(const std::vector<Blend::Phase>& phases, std::int64_t global_batch_size,
            std::int64_t stack, std::optional<std::uint64_t> seed);

  BlendSchedule::Draw at(const RowPosition& position) const;

  // How many of a part's rows come before a batch: in all, or in one lane.
  std::int64_t count_before(int part, std::int64_t batch) const;
  std::int64_t count_before(const LaneRows& lane, std::int64_t batch) const;

  std::int64_t count_within(const LaneRows& rows, std::int64_t batch) const;

  // Lanes are counted batch by batch, from these.
  void restore(std::map<LaneRows, Count> counts);

 private:
  struct Process {
    std::mutex mutex;                                   // Guards the counts, and what was restored.
    std::map<std::pair<LaneRows, bool>, Count> latest;  // From the start, and from a restored one.
  };

  std::int64_t rotation(std::int64_t batch) const;

  BlendSchedule schedule_;
  bool has_one_part_;
  std::int64_t batch_size_;
  std::optional<std::uint64_t> seed_;
  std::map<LaneRows, Count> restored_;
  std::uint64_t restores_ = 0;
  PerProcess<Process> process_;
};

}  // namespace infeed
