#include "loader/lookahead.h"

#include <exception>

#include "base/parallel.h"

namespace infeed {
namespace {

constexpr std::size_t kMostRowsAhead = 512;
constexpr std::int64_t kMostBytes = 128 << 20;

// Rows are added under locks, so waiting, as for credentials, is left to the row's own worker.
struct WouldWait : std::exception {};

}  // namespace

Downloads Lookahead::claim(StepRow first, std::int64_t count) {
  const std::scoped_lock lock(mutex_);
  while (!rows_.empty() && rows_.front().at != first) drop_row();
  if (rows_.empty()) next_ = first;
  Downloads claimed;
  for (; count > 0; --count, drop_row()) {
    if (rows_.empty() && !add_row()) break;
    claimed.insert(claimed.end(), rows_.front().downloads.begin(), rows_.front().downloads.end());
  }
  return claimed;
}

void Lookahead::top_up(std::int64_t last_step) {
  const std::scoped_lock lock(mutex_);
  while (rows_.size() < kMostRowsAhead && bytes_ < kMostBytes && next_.step <= last_step) {
    if (!add_row()) return;
  }
}

void Lookahead::release(Downloads& downloads) {
  const std::scoped_lock lock(mutex_);
  downloads.clear();
}

bool Lookahead::add_row() {
  const std::optional<StepShape> shape = sampler_.shape(next_.step);
  if (!shape || shape->size() == 0) return false;
  Row row{next_, {}};
  try {
    const WhileWaiting never([] { throw WouldWait(); });
    plan_.clear();
    sampler_.plan(next_.step, next_.index, next_.index + 1, plan_);
    if (plan_.rows().empty()) return false;
    std::vector<Extent> extents;
    for (const Piece& piece : plan_.pieces_of(plan_.rows().front())) {
      for (StagedColumn* column : columns_[piece.dataset])
        column->list_downloads(piece.record, cursor_, extents);
    }
    // An outsize record may be refused unread.
    std::erase_if(extents, [](const Extent& extent) { return extent.range.size > kMostBytes; });
    row.downloads = start_downloads(std::move(extents));
  } catch (const WouldWait&) {
    return false;
  } catch (const std::exception&) {
    row.downloads.clear();  // The worker meets the same fault, and reports it with its row.
  }
  for (const auto& download : row.downloads) row.bytes += download->range().size;
  bytes_ += row.bytes;
  rows_.push_back(std::move(row));
  if (++next_.index >= shape->size()) next_ = {next_.step + 1, 0};
  return true;
}

void Lookahead::drop_row() {
  bytes_ -= rows_.front().bytes;
  rows_.pop_front();
}

}  // namespace infeed
