#include "sampling/bucket_sampler.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "base/hash.h"
#include "sampling/permutation.h"
#include "sampling/state.h"

namespace infeed {
namespace {

class SomeRows final : public RowContents {
 public:
  SomeRows(std::shared_ptr<const RowContents> all, std::span<const std::int64_t> numbers)
      : all_(std::move(all)), numbers_(numbers.begin(), numbers.end()) {
    std::ranges::sort(numbers_);
  }

  std::int64_t size() const override { return std::ssize(numbers_); }
  void add_pieces(const Piece& row, BatchPlan& plan) const override {
    Piece own = row;
    own.record = numbers_[row.record];
    all_ ? all_->add_pieces(own, plan) : void(plan.add_piece(own.record, own.key));
  }

 private:
  std::shared_ptr<const RowContents> all_;
  std::vector<std::int64_t> numbers_;
};

struct BucketMembers {
  LengthBucket bucket;
  std::span<const std::int64_t> rows;
};

// Of rows that are sorted from the longest down. The shortest bucket comes first.
std::vector<BucketMembers> fill_buckets(std::span<const LengthBucket> buckets,
                                        std::span<const std::int64_t> rows,
                                        std::span<const std::uint32_t> lengths,
                                        const LoaderState& sequence) {
  std::vector<BucketMembers> filled;
  for (std::size_t number = buckets.size(); number-- > 0 && !rows.empty();) {
    const std::int64_t shorter = number > 0 ? buckets[number - 1].length : -1;
    const std::int64_t own = std::ranges::partition_point(
                                 rows, [&](std::int64_t row) { return lengths[row] > shorter; }) -
                             rows.begin();
    const std::int64_t step = buckets[number].global_batch_size * sequence.stack;
    const std::int64_t count =
        buckets[number].size ? own : std::min(round_up(own, step), std::ssize(rows));
    if (count == 0) continue;
    if (count < step && sequence.last == Last::kDrop && !filled.empty()) {
      // Alone they would never be seen.
      filled.back().rows = {filled.back().rows.begin(), rows.begin() + count};
    } else {
      filled.push_back({buckets[number], rows.first(count)});
    }
    rows = rows.subspan(count);
  }
  if (filled.size() > 1 && sequence.last == Last::kDrop &&
      std::ssize(filled[0].rows) < filled[0].bucket.global_batch_size * sequence.stack) {
    filled[1].rows = {filled[0].rows.begin(), filled[1].rows.end()};
    filled.erase(filled.begin());
  }
  std::ranges::reverse(filled);
  return filled;
}

}  // namespace

void sort_buckets(std::vector<LengthBucket>& buckets) {
  std::ranges::sort(buckets, {}, &LengthBucket::length);
  if (std::ranges::adjacent_find(buckets, {}, &LengthBucket::length) != buckets.end())
    fail<ConfigError>("buckets has a length twice. Give each once.");
}

BucketSampler::BucketSampler(const RecordSampler::Options& options,
                             std::span<const LengthBucket> buckets,
                             std::span<const std::uint32_t> lengths, const Make& make)
    : sequence_(options.sequence), own_(options.own) {
  std::vector<std::int64_t> rows(lengths.size());
  std::iota(rows.begin(), rows.end(), 0);
  std::ranges::stable_sort(rows, std::greater(), [&](std::int64_t row) { return lengths[row]; });
  std::uint64_t fingerprint = hash(sequence_.fingerprint);
  for (const std::int64_t row : rows) fingerprint = mix(fingerprint + row);
  sequence_.lanes = 1;
  for (const auto& [bucket, members] : fill_buckets(buckets, rows, lengths, sequence_)) {
    RecordSampler::Options own = options;
    own.sequence.records = std::ssize(members);
    own.sequence.global_batch_size = bucket.global_batch_size;
    own.sequence.seed = make_key(sequence_.seed, bucket.length);
    own.sequence.steps_per_epoch.reset();
    own.rows = std::make_shared<SomeRows>(options.rows, members);
    own.bucket = static_cast<int>(buckets_.size());
    buckets_.push_back(bucket);
    const Sampler& sampler = *samplers_.emplace_back(make(own));
    first_steps_.push_back(first_steps_.back() + sampler.steps_per_epoch());
    sequence_.lanes = std::max(sequence_.lanes, sampler.state(0).lanes);
    fingerprint = make_key(fingerprint, bucket.length, bucket.global_batch_size, members.size());
    if (bucket.size) fingerprint = make_key(fingerprint, bucket.size->height, bucket.size->width);
  }
  sequence_.fingerprint = fmt::format("{:016x}", fingerprint);
}

// Unshuffled, the longest come first, so that a model that runs out of memory does so at once.
BucketSampler::OwnStep BucketSampler::find(std::int64_t step) const {
  const std::int64_t steps = first_steps_.back();
  const auto [pass, within] = std::div(step, steps);
  const std::int64_t place =
      sequence_.shuffle ? permute(within, steps, make_key(Purpose::kBucket, sequence_.seed, pass))
                        : steps - 1 - within;
  const auto end = std::ranges::upper_bound(first_steps_, place);
  return {static_cast<int>(end - first_steps_.begin() - 1),
          pass * (end[0] - end[-1]) + end[0] - 1 - place};
}

std::int64_t BucketSampler::steps_per_epoch() const {
  return sequence_.steps_per_epoch.value_or(first_steps_.back());
}

StepShape BucketSampler::usual_shape() const {
  return {sequence_.stack, sequence_.global_batch_size / own_.world_size * own_.ranks()};
}

std::optional<StepShape> BucketSampler::shape(std::int64_t step) const {
  const auto [bucket, own] = find(step);
  StepShape shape = samplers_[bucket]->shape(own).value();
  shape.bucket = bucket;
  return shape;
}

void BucketSampler::plan(std::int64_t step, std::int64_t begin, std::int64_t end,
                         BatchPlan& plan) const {
  const auto [bucket, own] = find(step);
  samplers_[bucket]->plan(own, begin, end, plan);
}

std::int64_t BucketSampler::split_point(std::int64_t step, std::int64_t index) const {
  const auto [bucket, own] = find(step);
  return samplers_[bucket]->split_point(own, index);
}

std::optional<Piece> BucketSampler::replacement(const RowPosition& position,
                                                std::int64_t attempt) const {
  return samplers_[position.bucket]->replacement(position, attempt);
}

std::int64_t BucketSampler::dropped_rows() const {
  std::int64_t rows = 0;
  for (const auto& sampler : samplers_) rows += sampler->dropped_rows();
  return rows;
}

LoaderState BucketSampler::state(std::int64_t step) const { return state_at(sequence_, step); }

std::int64_t BucketSampler::restore(const LoaderState& state, Missing /*missing*/) const {
  return restored_step(state, sequence_);
}

}  // namespace infeed
