#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace infeed {

// A loader's position, without what lasts only as long as an iteration does.
struct Bookmark {
  std::int64_t handed = 0;                 // The step after the last one handed over.
  std::int64_t next = 0;                   // Where the next epoch starts.
  std::optional<std::int64_t> restored{};  // Until an iteration has gone on from there.
};

// One pass over an epoch, or over all of them.
struct Iteration {
  std::int64_t id;
  std::int64_t first;
  std::int64_t step;  // The next one.
  std::int64_t end;
  std::int64_t moves;  // Of the position, when it began.
  bool endless = false;
  bool committed = false;  // Known to be more than a peek.
  bool begun = false;      // Whether it has handed over a batch.
};

// Where a loader is in its sequence of steps, and what moves it. One thread at a time.
class Position {
 public:
  // As a Sampler tells them.
  Position(std::int64_t steps_per_epoch, bool is_endless)
      : steps_per_epoch_(steps_per_epoch), is_endless_(is_endless) {}

  // Once the end of a stream has been met.
  void set_steps_per_epoch(std::int64_t steps) { steps_per_epoch_ = steps; }

  // Gives an iteration that began before that its end.
  void find_end(Iteration& iteration);

  Iteration begin_epoch();
  Iteration begin_endless(std::optional<std::int64_t> start);

  // The iteration's next step was handed over, or it failed; either way the iteration moves on.
  void hand_over(Iteration& iteration);
  void pass_over(Iteration& iteration);
  void leave(const Iteration& iteration);

  void set_epoch(std::int64_t epoch);
  void restore(std::int64_t step) { set_bookmark({step, step, step}); }

  // The step that a state holds.
  std::int64_t step() const { return peeking_.empty() ? bookmark_.handed : peeking_.back().step; }

  // Of the iterations before the latest.
  int peeks_in_a_row() const { return peeks_ - 1; }

  const Bookmark& bookmark() const { return bookmark_; }
  void set_bookmark(const Bookmark& bookmark);

 private:
  std::int64_t end_of_epoch(std::int64_t step) const;
  void commit(Iteration& iteration);

  std::int64_t steps_per_epoch_;
  bool is_endless_;
  Bookmark bookmark_;
  std::vector<Iteration> peeking_;  // Live iterations that have handed over only their first batch.
  std::int64_t iterations_ = 0;
  std::int64_t moves_ = 0;  // By set_epoch and restore, which an iteration under way must not undo.
  int peeks_ = 0;
};

}  // namespace infeed
