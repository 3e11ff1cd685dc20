#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "stream/lane_layout.h"

namespace infeed {

// Looks at the chunks that a stream's lanes read for what to warn of. Any thread may call.
class ChunkWatcher {
 public:
  // With a label, it tells whether the records are sorted by that.
  ChunkWatcher(Stream stream, std::optional<ColumnView> label, std::vector<Warning> first);

  void look_at(const KeptRecords& kept);

  // Each is given once in a process.
  std::vector<Warning> take_warnings();

 private:
  struct Seen {
    std::mutex mutex;  // Guards all below.
    bool has_told_first = false;
    std::vector<Warning> warnings;
    std::set<std::string> causes;
    std::int64_t chunks = 0;
    double alike_within = 0;                       // Summed over those.
    std::map<std::uint64_t, std::int64_t> labels;  // How many begin with each.
    std::int64_t alike_pairs = 0;                  // Of chunks, by that.
  };

  std::vector<std::uint64_t> sample_labels(const ColumnView& label, const KeptRecords& kept) const;
  void count(const std::vector<std::uint64_t>& labels, const std::string& column);

  Stream stream_;
  std::optional<ColumnView> label_;
  std::vector<Warning> first_;
  PerProcess<Seen> seen_;
};

}  // namespace infeed
