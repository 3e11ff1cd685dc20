#pragma once

#include <cstdint>
#include <vector>

#include "infeed/stream.h"

namespace infeed {

// Which part each of a blend's draws is from, by arithmetic on the draw's number. Each node of a
// Huffman tree of the shares divides its draws between its two sides as evenly as they can be, so
// no part is ever two draws from its share. Stored states resume by its answers, so they must never
// change.
class BlendSchedule {
 public:
  struct Draw {
    int part;
    std::int64_t number;  // Among that part's.
  };

  BlendSchedule(const std::vector<Blend::Phase>& phases, std::int64_t draws_per_step);

  Draw at(std::int64_t draw) const;

  // How many of the draws before this one are that part's.
  std::int64_t count_before(int part, std::int64_t draw) const;

 private:
  struct Node {
    int left;  // A part, or else a node if it is past those.
    int right;
    std::uint64_t left_share;  // Of 2**63.

    std::int64_t left_of(std::int64_t draws) const {
      return static_cast<std::int64_t>(
          (static_cast<__uint128_t>(draws) * left_share + (std::uint64_t{1} << 62)) >> 63);
    }
  };

  struct Turn {
    Node node;
    bool is_left;
  };

  struct Phase {
    std::int64_t first_draw;
    std::vector<std::int64_t> counts_before;  // For each part,
    std::vector<std::vector<Turn>> paths;     // as are these, from the root.
    std::vector<Node> nodes;                  // With the root last.
  };

  static void build_tree(const std::vector<double>& shares, Phase& phase);
  const Phase& phase_of(std::int64_t draw) const;

  std::vector<Phase> phases_;
};

}  // namespace infeed
