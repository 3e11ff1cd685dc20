#include "loader/position.h"

#include <limits>
#include <utility>

namespace infeed {

namespace {

constexpr std::int64_t kNoEnd = std::numeric_limits<std::int64_t>::max();

}  // namespace

std::int64_t Position::end_of_epoch(std::int64_t step) const {
  return steps_per_epoch_ > 0 ? (step / steps_per_epoch_ + 1) * steps_per_epoch_ : kNoEnd;
}

void Position::find_end(Iteration& iteration) {
  if (iteration.endless || iteration.end != kNoEnd || steps_per_epoch_ == 0) return;
  iteration.end = end_of_epoch(iteration.first);
  if (iteration.committed && iteration.moves == moves_) bookmark_.next = iteration.end;
}

Iteration Position::begin_epoch() {
  return {++iterations_, bookmark_.next, bookmark_.next, end_of_epoch(bookmark_.next), moves_};
}

Iteration Position::begin_endless(std::optional<std::int64_t> start) {
  return {.id = ++iterations_,
          .first = start.value_or(bookmark_.restored.value_or(0)),
          .step = start.value_or(bookmark_.restored.value_or(0)),
          .end = kNoEnd,
          .moves = moves_,
          .endless = true};
}

void Position::hand_over(Iteration& iteration) {
  find_end(iteration);
  ++iteration.step;
  const bool first = !std::exchange(iteration.begun, true);
  if (first && !iteration.endless && !is_endless_ && iteration.step < iteration.end) {
    peeking_.push_back(iteration);
    ++peeks_;
    return;
  }
  commit(iteration);
}

void Position::pass_over(Iteration& iteration) {
  find_end(iteration);
  if (++iteration.step == iteration.end) commit(iteration);
}

void Position::commit(Iteration& iteration) {
  peeking_.clear();
  peeks_ = 0;
  bookmark_.handed = iteration.step;
  const bool first = !std::exchange(iteration.committed, true);
  if (iteration.moves == moves_ && (first || iteration.endless || is_endless_)) {
    // Where the next pass over a stream would begin is not known before its end, so it starts over.
    bookmark_.next = is_endless_            ? iteration.step
                     : steps_per_epoch_ > 0 ? end_of_epoch(iteration.step - 1)
                                            : 0;
    bookmark_.restored.reset();
  }
}

void Position::leave(const Iteration& iteration) {
  std::erase_if(peeking_, [&](const Iteration& other) { return other.id == iteration.id; });
}

void Position::set_epoch(std::int64_t epoch) {
  if (steps_per_epoch_ == 0) return;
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
