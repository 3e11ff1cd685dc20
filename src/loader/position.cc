#include "loader/position.h"

#include <limits>
#include <utility>

namespace infeed {

Iteration Position::begin_epoch() {
  return {++iterations_, bookmark_.next, end_of_epoch(bookmark_.next), moves_};
}

Iteration Position::begin_endless(std::optional<std::int64_t> start) {
  return {.id = ++iterations_,
          .step = start.value_or(bookmark_.restored.value_or(0)),
          .end = std::numeric_limits<std::int64_t>::max(),
          .moves = moves_,
          .endless = true};
}

void Position::hand_over(Iteration& iteration) {
  ++iteration.step;
  const bool first = !std::exchange(iteration.begun, true);
  if (first && !iteration.endless && iteration.step < iteration.end) {
    peeking_.push_back(iteration);
    ++peeks_;
    return;
  }
  commit(iteration);
}

void Position::pass_over(Iteration& iteration) {
  if (++iteration.step == iteration.end) commit(iteration);
}

void Position::commit(Iteration& iteration) {
  peeking_.clear();
  peeks_ = 0;
  bookmark_.handed = iteration.step;
  const bool first = !std::exchange(iteration.committed, true);
  if (iteration.moves == moves_ && (first || iteration.endless)) {
    bookmark_.next = end_of_epoch(iteration.step - 1);
    bookmark_.restored.reset();
  }
}

void Position::leave(const Iteration& iteration) {
  std::erase_if(peeking_, [&](const Iteration& other) { return other.id == iteration.id; });
}

void Position::set_epoch(std::int64_t epoch) {
  const std::optional<std::int64_t> restored = bookmark_.restored;
  const std::int64_t step =
      restored && *restored / steps_per_epoch_ == epoch ? *restored : epoch * steps_per_epoch_;
  set_bookmark({step, step, restored});
}

void Position::set_bookmark(const Bookmark& bookmark) {
  if (bookmark.next != bookmark_.next) peeks_ = 0;
  bookmark_ = bookmark;
  peeking_.clear();
  ++moves_;
}

}  // namespace infeed
