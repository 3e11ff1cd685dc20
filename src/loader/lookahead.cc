#include "loader/lookahead.h"

#include <algorithm>
#include <exception>

#include "base/parallel.h"

namespace infeed {
namespace {

constexpr std::int64_t kRowsAhead = 512;
constexpr std::size_t kGroupsAhead = 32;  // Even if those have more rows.
constexpr std::int64_t kMostBytes = 128 << 20;
constexpr std::int64_t kMostRowsOfGroup = 1024;
constexpr std::int64_t kMostBytesOfGroup = 4 << 20;

// A larger record is worth a request of its own.
constexpr std::int64_t kSmallRecordBytes = 16 << 10;

// Rows are added under locks, so waiting, as for credentials, is left to the row's own worker.
struct WouldWait : std::exception {};

}  // namespace

Downloads Lookahead::claim(StepRow first, std::int64_t count) {
  const std::scoped_lock lock(mutex_);
  while (!groups_.empty() && groups_.front().rows.front() != first) drop_row();
  if (groups_.empty()) next_ = first;
  Downloads claimed;
  for (bool is_new = true; count > 0; --count, is_new = drop_row()) {
    if (groups_.empty() && !add_group(first.step)) break;
    const Downloads& downloads = groups_.front().downloads;
    if (is_new) claimed.insert(claimed.end(), downloads.begin(), downloads.end());
  }
  return claimed;
}

void Lookahead::top_up(std::int64_t last_step) {
  const std::scoped_lock lock(mutex_);
  while ((rows_ < kRowsAhead || groups_.size() < kGroupsAhead) && bytes_ < kMostBytes &&
         next_.step <= last_step) {
    if (!add_group(last_step)) return;
  }
}

void Lookahead::release(Downloads& downloads) {
  const std::scoped_lock lock(mutex_);
  downloads.clear();
}

bool Lookahead::add_group(std::int64_t last_step) {
  Group group;
  std::vector<Extent> extents;
  const WhileWaiting never([] { throw WouldWait(); });
  for (std::int64_t bytes = 0; std::ssize(group.rows) < rows_of_group_ &&
                               bytes < kMostBytesOfGroup && next_.step <= last_step;) {
    const std::size_t before = extents.size();
    const StepRow row = next_;
    if (!list_next_row(extents)) break;
    group.rows.push_back(row);
    std::int64_t own = 0;
    for (const Extent& extent : std::span(extents).subspan(before)) own += extent.range.size;
    bytes += own > kSmallRecordBytes ? kMostBytesOfGroup : own;
  }
  if (group.rows.empty()) return false;
  const bool has_extents = !extents.empty();
  try {
    group.downloads = start_downloads(std::move(extents));
  } catch (const WouldWait&) {
    next_ = group.rows.front();
    return false;
  } catch (const std::exception&) {
    group.downloads.clear();  // The worker meets the same fault, and reports it with its row.
  }
  const bool are_neighbours = has_extents && 2 * group.downloads.size() < group.rows.size();
  rows_of_group_ =
      are_neighbours ? std::min(4 * rows_of_group_, kMostRowsOfGroup) : kLeastRowsOfGroup;
  for (const auto& download : group.downloads) group.bytes += download->range().size;
  bytes_ += group.bytes;
  rows_ += std::ssize(group.rows);
  groups_.push_back(std::move(group));
  return true;
}

bool Lookahead::list_next_row(std::vector<Extent>& extents) {
  const std::optional<StepShape> shape = sampler_.shape(next_.step);
  if (!shape || shape->size() == 0) return false;
  std::vector<Extent> own;
  try {
    plan_.clear();
    sampler_.plan(next_.step, next_.index, next_.index + 1, plan_);
    if (plan_.rows().empty()) return false;
    for (const Piece& piece : plan_.pieces_of(plan_.rows().front())) {
      for (StagedColumn* column : columns_[piece.dataset])
        column->list_downloads(piece.record, cursor_, own);
    }
  } catch (const WouldWait&) {
    return false;
  } catch (const std::exception&) {
    own.clear();  // As above.
  }
  // An outsize record may be refused unread.
  std::ranges::copy_if(own, std::back_inserter(extents),
                       [](const Extent& extent) { return extent.range.size <= kMostBytes; });
  if (++next_.index >= shape->size()) next_ = {next_.step + 1, 0};
  return true;
}

bool Lookahead::drop_row() {
  Group& group = groups_.front();
  group.rows.pop_front();
  --rows_;
  if (!group.rows.empty()) return false;
  bytes_ -= group.bytes;
  groups_.pop_front();
  return true;
}

}  // namespace infeed
