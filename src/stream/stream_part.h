#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "stream/chunk_watcher.h"
#include "stream/lane.h"
#include "stream/parts_state.h"

namespace infeed {

// The lanes of one stream in one loader. Any thread may call.
class StreamPart {
 public:
  struct Options {
    LaneLayout::Request layout;
    LanePlan::Order order;
    std::uint64_t seed;
    std::vector<ColumnView> inputs;  // That the fields read.
    std::optional<ColumnView> label;
    std::shared_ptr<const DiskCache> cache;
    int ranks;
    Preparers preparers{};
    bool skips = false;
  };

  // Throws ConfigError.
  StreamPart(const Stream& stream, const Options& options);
  StreamPart(const StreamPart&) = delete;
  StreamPart& operator=(const StreamPart&) = delete;
  ~StreamPart() { stop(); }

  const LanePlan& plan() const { return *plan_; }
  std::int64_t lanes() const { return plan_->layout.lanes; }

  // It does nothing until it is asked for a row.
  std::shared_ptr<Lane> lane(std::int64_t number) const;

  // Waits for a window, and has the plan hold it.
  LaneWindow window_with(std::int64_t lane_number, std::int64_t row, BatchPlan& plan) const;

  // Another draw from that row's window. Nothing once all have been tried.
  std::optional<Piece> replacement(std::int64_t lane_number, std::int64_t row, std::uint64_t key,
                                   std::int64_t attempt) const;

  // Before a batch, with the places of the lanes that have given these rows by then, and whatever
  // was restored of the others.
  PartState state(std::int64_t batch, const std::map<std::int64_t, std::int64_t>& rows) const;

  // Throws ConfigError, naming what differs.
  void check(const PartState& saved) const;
  void restore(const PartState& saved);

  std::vector<Warning> take_warnings() const { return watcher_->take_warnings(); }
  void stop() const;

 private:
  using Lanes = std::map<std::int64_t, std::shared_ptr<Lane>>;

  struct Process {
    std::mutex mutex;  // Guards the lanes, and the part's `restored_` and `stopped_`.
    Lanes lanes;
  };

  static void stop_all(const Lanes& lanes);

  std::shared_ptr<ChunkWatcher> watcher_;
  std::shared_ptr<const LanePlan> plan_;
  std::shared_ptr<const PartState> restored_;  // Or else the state at the start.
  mutable bool stopped_ = false;
  PerProcess<Process> process_;
};

}  // namespace infeed
