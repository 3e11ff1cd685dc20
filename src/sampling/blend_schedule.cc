#include "sampling/blend_schedule.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "sampling/state.h"

namespace infeed {

BlendSchedule::BlendSchedule(const std::vector<Blend::Phase>& phases, std::int64_t draws_per_step) {
  for (const auto& [step, shares] : phases) {
    if (step > kLastStep / draws_per_step) break;
    Phase phase{step * draws_per_step, std::vector<std::int64_t>(shares.size()), {}, {}};
    for (int part = 0; !phases_.empty() && part < std::ssize(shares); ++part)
      phase.counts_before[part] = count_before(part, phase.first_draw);
    build_tree(shares, phase);
    phases_.push_back(std::move(phase));
  }
}

void BlendSchedule::build_tree(const std::vector<double>& shares, Phase& phase) {
  const int parts = static_cast<int>(shares.size());
  std::set<std::pair<double, int>> roots;
  std::vector<std::vector<int>> parts_under;
  for (int part = 0; part < parts; ++part) {
    roots.emplace(shares[part], part);
    parts_under.push_back({part});
  }
  phase.paths.resize(parts);
  while (roots.size() > 1) {
    const auto [less, left] = roots.extract(roots.begin()).value();
    const auto [more, right] = roots.extract(roots.begin()).value();
    const double share = less > 0 ? less / (less + more) : 0;
    const Node node{left, right, static_cast<std::uint64_t>(std::ldexp(share, 63))};
    std::vector<int> all;
    for (const int side : {left, right}) {
      for (const int part : parts_under[side]) {
        phase.paths[part].insert(phase.paths[part].begin(), {node, side == left});
        all.push_back(part);
      }
    }
    roots.emplace(less + more, parts_under.size());
    parts_under.push_back(std::move(all));
    phase.nodes.push_back(node);
  }
}

const BlendSchedule::Phase& BlendSchedule::phase_of(std::int64_t draw) const {
  return *std::prev(std::ranges::upper_bound(phases_, draw, {}, &Phase::first_draw));
}

BlendSchedule::Draw BlendSchedule::at(std::int64_t draw) const {
  const Phase& phase = phase_of(draw);
  const int parts = static_cast<int>(phase.paths.size());
  std::int64_t number = draw - phase.first_draw;
  int place = 2 * parts - 2;
  while (place >= parts) {
    const Node& node = phase.nodes[place - parts];
    const std::int64_t left = node.left_of(number);
    const bool goes_left = node.left_of(number + 1) > left;
    place = goes_left ? node.left : node.right;
    number = goes_left ? left : number - left;
  }
  return {place, phase.counts_before[place] + number};
}

std::int64_t BlendSchedule::count_before(int part, std::int64_t draw) const {
  const Phase& phase = phase_of(draw);
  std::int64_t count = draw - phase.first_draw;
  for (const auto& [node, is_left] : phase.paths[part])
    count = is_left ? node.left_of(count) : count - node.left_of(count);
  return phase.counts_before[part] + count;
}

}  // namespace infeed
