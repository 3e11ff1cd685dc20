#include "stream/blend_rows.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/random.h"

namespace infeed {

BlendRows::BlendRows(const std::vector<Blend::Phase>& phases, std::int64_t global_batch_size,
                     std::int64_t stack, std::optional<std::uint64_t> seed)
    : schedule_(phases, global_batch_size * stack),
      has_one_part_(phases[0].shares.size() == 1),
      batch_size_(global_batch_size),
      seed_(has_one_part_ ? std::nullopt : seed) {}

std::int64_t BlendRows::rotation(std::int64_t batch) const {
  return seed_ ? Random(make_key(Purpose::kBlend, *seed_, batch)).below(batch_size_) : 0;
}

BlendSchedule::Draw BlendRows::at(const RowPosition& position) const {
  const std::int64_t first = position.batch * batch_size_;
  if (has_one_part_) return {0, first + position.row};
  return schedule_.at(first + (position.row + rotation(position.batch)) % batch_size_);
}

std::int64_t BlendRows::count_before(int part, std::int64_t batch) const {
  return schedule_.count_before(part, batch * batch_size_);
}

std::int64_t BlendRows::count_within(const LaneRows& rows, std::int64_t batch) const {
  if (has_one_part_) return rows.end - rows.begin;
  const auto among = [&](std::int64_t begin, std::int64_t end) -> std::int64_t {
    if (begin >= end) return 0;
    return schedule_.count_before(rows.part, batch * batch_size_ + end) -
           schedule_.count_before(rows.part, batch * batch_size_ + begin);
  };
  const std::int64_t begin = rows.begin + rotation(batch);
  const std::int64_t end = begin + rows.end - rows.begin;
  return among(begin, std::min(end, batch_size_)) +
         among(std::max(begin, batch_size_) - batch_size_, end - batch_size_);
}

std::int64_t BlendRows::count_before(const LaneRows& lane, std::int64_t batch) const {
  constexpr std::int64_t kBatchesBetweenChecks = 1 << 16;
  if (has_one_part_) return batch * (lane.end - lane.begin);
  if (lane.end - lane.begin == batch_size_ || batch == 0) return count_before(lane.part, batch);
  std::unique_lock lock(process_->mutex);
  const auto restored = restored_.find(lane);
  const bool from_restored = restored != restored_.end() && batch > restored->second.batch / 2;
  const std::pair key(lane, from_restored);
  Count count =
      process_->latest.try_emplace(key, from_restored ? restored->second : Count()).first->second;
  const std::uint64_t restores = restores_;
  lock.unlock();
  while (count.batch != batch) {
    count.rows += count.batch < batch ? count_within(lane, count.batch++)
                                      : -count_within(lane, --count.batch);
    if (count.batch % kBatchesBetweenChecks == 0) WhileWaiting::call();
  }
  lock.lock();
  if (restores == restores_) process_->latest[key] = count;
  return std::max<std::int64_t>(count.rows, 0);
}

void BlendRows::restore(std::map<LaneRows, Count> counts) {
  const std::scoped_lock lock(process_->mutex);
  restored_ = std::move(counts);
  ++restores_;
  process_->latest.clear();
}

}  // namespace infeed
