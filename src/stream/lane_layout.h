#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sampling/sampler.h"
#include "stream/stream_impl.h"

namespace infeed {

// A lane is a thread, and a few numbers in a state.
inline constexpr std::int64_t kMostStreamLanes = 1024;

// How a stream is divided and buffered. It depends on the data and the global batch, never on the
// hosts, and must never change, since the order of the records rests on it.
struct LaneLayout {
  struct Request {
    std::int64_t global_batch_size;
    std::optional<std::int64_t> lanes;
    bool shuffle;
    std::int64_t streams;        // That share the memory.
    std::optional<Pack> pack{};  // Set if its windows are prepared.
  };

  // Throws ConfigError.
  LaneLayout(const Stream::Impl& stream, const Request& request);

  // What a window may weigh, and how many chunks it may have. They start small, so that the first
  // batch comes soon.
  std::int64_t window_weight(std::int64_t pass, std::int64_t window) const;
  std::int64_t window_chunks(std::int64_t pass, std::int64_t window) const;

  // What the layout costs a job of that many ranks.
  // How each of so many ranks can have a lane of its own.
  static std::string advice(std::int64_t runs, std::int64_t ranks);

  std::vector<Warning> warnings(const Stream::Impl& stream, const Request& request,
                                int ranks) const;

  // Whether so few places of the corpus are read at a time that sorted data would show.
  bool mixes_little() const;

  std::int64_t lanes = 1;
  std::int64_t full_weight = 0;  // Of a window.
  std::int64_t first_weight = 0;
  std::int64_t open_runs = 1;  // That a shuffled lane takes chunks from in turn.

  std::int64_t runs = 0;
  double total = 0;  // The weight of all runs,
  Run heaviest{};    // and the one with most.
  double shortfall = 0;
};

}  // namespace infeed
