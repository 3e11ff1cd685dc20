#include "stream/lane.h"

#include <sched.h>

#include "base/clock.h"
#include "base/fail.h"
#include "base/parallel.h"
#include "base/thread.h"

namespace infeed {

Lane::Lane(std::shared_ptr<const LanePlan> plan, std::int64_t number, const LaneStart& start)
    : plan_(std::move(plan)),
      number_(number),
      start_(start.bookmark),
      rows_per_pass_(start.rows_per_pass) {}

LaneWindow Lane::find(std::int64_t row) const {
  const auto after = windows_.upper_bound(row);
  return after != windows_.begin() && std::prev(after)->second.has(row) ? std::prev(after)->second
                                                                        : LaneWindow();
}

LaneWindow Lane::request(std::int64_t row) {
  const std::scoped_lock lock(mutex_);
  if (!stopped_) head_for(row);
  return find(row);
}

void Lane::head_for(std::int64_t row) {
  latest_ = row;
  if (!std::exchange(is_working_, true))
    thread_ = start_thread("infeed-lane", [self = shared_from_this()] { self->work(); });
  if (next_target()) wanted_.notify_one();
}

void Lane::start_towards(std::int64_t row) {
  const std::scoped_lock lock(mutex_);
  if (!stopped_ && (!is_working_ || latest_ < row)) head_for(row);
}

LaneWindow Lane::wait_for(std::int64_t row, const std::atomic<bool>* is_given_up) {
  constexpr std::chrono::milliseconds kBetweenChecks(20);
  if (LaneWindow ready = request(row); ready.records) return ready;
  WhileWaiting::call();
  std::unique_lock lock(mutex_);
  const auto entry = awaited_.insert(row);
  if (seconds_now() > failure_holds_until_) failure_ = nullptr;
  try {
    LaneWindow found;
    while (!(found = find(row)).records) {
      if (failure_ && row >= failed_row_) std::rethrow_exception(failure_);
      failure_ = nullptr;
      wanted_.notify_one();
      changed_.wait_for(lock, kBetweenChecks);
      check_running();
      if (is_given_up != nullptr && *is_given_up) {
        if (latest_ == row) latest_ = nearest_bookmark(row).row;
        fail<Error>("The step was given up.");
      }
      lock.unlock();
      WhileWaiting::call();
      lock.lock();
    }
    awaited_.erase(entry);
    if (next_target()) wanted_.notify_one();
    return found;
  } catch (...) {
    if (!lock) lock.lock();
    awaited_.erase(entry);
    throw;
  }
}

void Lane::release_before(std::int64_t row) {
  std::vector<LaneWindow> passed;  // They are freed without the lock.
  const std::scoped_lock lock(mutex_);
  row = std::min(row, latest_);
  if (!awaited_.empty()) row = std::min(row, *awaited_.begin());
  while (!windows_.empty() && windows_.begin()->second.end_row() <= row)
    passed.push_back(std::move(windows_.extract(windows_.begin()).mapped()));
}

LaneBookmark Lane::nearest_bookmark(std::int64_t row) const {
  LaneBookmark nearest = start_.row <= row ? start_ : LaneBookmark();
  if (const auto after = bookmarks_.upper_bound(row);
      after != bookmarks_.begin() && std::prev(after)->first >= nearest.row)
    nearest = std::prev(after)->second;
  if (!rows_per_pass_ || nearest.first_row_of_pass == LaneBookmark::kUnknown) return nearest;
  const std::int64_t passes = (row - nearest.first_row_of_pass) / *rows_per_pass_;
  const std::int64_t first_row = nearest.first_row_of_pass + passes * *rows_per_pass_;
  return passes > 0 ? LaneBookmark{first_row, nearest.pass + passes, first_row} : nearest;
}

LaneBookmark Lane::bookmark_before(std::int64_t row) const {
  const std::scoped_lock lock(mutex_);
  return nearest_bookmark(row);
}

std::optional<std::int64_t> Lane::rows_per_pass() const {
  const std::scoped_lock lock(mutex_);
  return rows_per_pass_;
}

void Lane::remember(const LaneBookmark& bookmark) {
  constexpr std::size_t kMostRemembered = 2048;
  if (bookmarks_.insert_or_assign(bookmark.row, bookmark).second)
    remembered_.push_back(bookmark.row);
  if (remembered_.size() <= kMostRemembered) return;
  bookmarks_.erase(remembered_.front());
  remembered_.pop_front();
}

std::optional<std::int64_t> Lane::next_target() const {
  if (failure_) return std::nullopt;
  for (const std::int64_t row : awaited_) {
    if (!find(row).records) return row;
  }
  const LaneWindow in_use = find(latest_);
  if (!in_use.records) return latest_;
  return windows_.contains(in_use.end_row()) ? std::nullopt : std::optional(in_use.end_row());
}

void Lane::check_running() const {
  if (stopped_) fail<Error>("The loader is closed. Build a new one.");
}

void Lane::work() {
  const sched_param no_priority{};
  ::sched_setscheduler(0, SCHED_BATCH, &no_priority);
  const WhileWaiting waiting([this] { check_running(); });
  std::unique_lock lock(mutex_);
  while (!stopped_) {
    const std::optional<std::int64_t> target = next_target();
    if (!target) {
      wanted_.wait(lock);
      continue;
    }
    const double start = seconds_now();
    try {
      read_towards(*target, lock);
    } catch (...) {
      if (lock) lock.unlock();
      reader_.reset();
      lock.lock();
      failure_ = std::current_exception();
      failed_row_ = nearest_bookmark(*target).row;
      // So that the workers of one step do not wait for the same retries one after another.
      failure_holds_until_ = seconds_now() + std::min(seconds_now() - start, 1.0);
    }
    changed_.notify_all();
  }
  lock.unlock();
  reader_.reset();
  lock.lock();
  windows_.clear();
  is_working_ = false;
  changed_.notify_all();
}

// Reads one window, so that a change of plan takes effect soon.
void Lane::read_towards(std::int64_t row, std::unique_lock<std::mutex>& lock) {
  const LaneBookmark nearest = nearest_bookmark(row);
  const bool goes_back = reader_ && reader_->row() > row;
  if (goes_back) {
    std::erase_if(windows_, [&](const auto& entry) {
      const auto awaited = awaited_.lower_bound(entry.first);
      return entry.first > row && (awaited == awaited_.end() || !entry.second.has(*awaited));
    });
  }
  lock.unlock();
  if (!reader_ || goes_back || reader_->row() < nearest.row) {
    const bool begins_pass = nearest.next_turn == 0 && nearest.first_row_of_pass == nearest.row;
    reader_&& begins_pass ? reader_->leap(nearest.pass, nearest.row)
                          : void(reader_.emplace(*plan_, number_, nearest));
  }
  LaneReader& reader = reader_.value();
  const LaneBookmark before = reader.bookmark();
  const double start = seconds_now();
  const double waited = reader.storage_seconds();
  const LaneWindow window = reader.next();
  storage_share_ = std::min((reader.storage_seconds() - waited) / (seconds_now() - start), 1.0);
  const LaneBookmark after = reader.bookmark();
  lock.lock();
  note_pass(before, after);
  if (!window.has(row)) return;
  windows_[window.first_row] = window;
  remember(before);
  remember(after);
}

void Lane::note_pass(const LaneBookmark& before, const LaneBookmark& after) {
  constexpr std::int64_t kEmptyPassesOfEachLane = 32;
  if (after.row > before.row) empty_passes_ = 0;
  if (after.pass == before.pass || before.first_row_of_pass == LaneBookmark::kUnknown) return;
  const std::int64_t lanes = plan_->layout.lanes;
  const std::int64_t rows = after.row - before.first_row_of_pass;
  if (rows > 0 && lanes == 1) rows_per_pass_ = rows;
  // Each pass deals the runs anew, so one of several lanes may only have been unlucky.
  if (rows > 0 || ++empty_passes_ <= kEmptyPassesOfEachLane * (lanes - 1)) return;
  fail<DataError>("{}: the stream has no records{}. Check its {}filter() and split().",
                  plan_->stream.impl().source().summary().location,
                  plan_->preparers.empty() ? "" : " that its fields do not skip",
                  plan_->preparers.empty() ? "" : "column for empty documents, and its ");
}

void Lane::stop() {
  const std::scoped_lock lock(mutex_);
  stopped_ = true;
  wanted_.notify_one();
  changed_.notify_all();
}

void Lane::join(std::chrono::steady_clock::time_point deadline) {
  std::unique_lock lock(mutex_);
  const bool has_ended = changed_.wait_until(lock, deadline, [&] { return !is_working_; });
  std::thread thread = std::move(thread_);
  lock.unlock();
  if (thread.joinable()) has_ended ? thread.join() : thread.detach();
}

}  // namespace infeed
