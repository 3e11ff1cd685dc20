#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "infeed/transforms.h"
#include "sampling/record_sampler.h"

namespace infeed {

// Rows of like size that share their steps.
struct LengthBucket {
  std::int64_t length;
  std::int64_t global_batch_size;
  // Of images, whose "length" is the number of their bucket, in the order of the aspect ratios.
  std::optional<transforms::Size> size{};
  std::optional<double> seconds{};  // Of clips, whose length is in samples.
};

// Throws ConfigError if two have one length.
void sort_buckets(std::vector<LengthBucket>& buckets);

// Each step is of one bucket, whose rows a sampler of its own draws. Shorter rows of tokens fill up
// a bucket's last step, so only the shortest bucket has rows left over. Images stay in their own
// buckets. Stored states resume by its answers, so they must never change.
class BucketSampler final : public Sampler {
 public:
  using Make = std::function<std::shared_ptr<const RecordSampler>(RecordSampler::Options)>;

  // The buckets are in order, and the last one fits all the `lengths` of the options' rows. `make`
  // chooses the lanes. Throws ConfigError.
  BucketSampler(const RecordSampler::Options& options, std::span<const LengthBucket> buckets,
                std::span<const std::uint32_t> lengths, const Make& make);

  // Those that have steps, in order.
  const std::vector<LengthBucket>& buckets() const { return buckets_; }

  std::int64_t steps_per_epoch() const override;
  StepShape usual_shape() const override;
  std::optional<StepShape> shape(std::int64_t step) const override;
  void plan(std::int64_t step, std::int64_t begin, std::int64_t end,
            BatchPlan& plan) const override;
  std::int64_t split_point(std::int64_t step, std::int64_t index) const override;
  std::optional<Piece> replacement(const RowPosition& position,
                                   std::int64_t attempt) const override;
  bool keeps_records_to_ranks() const override { return true; }
  std::int64_t dropped_rows() const override;
  LoaderState state(std::int64_t step) const override;
  std::int64_t restore(const LoaderState& state, Missing missing) const override;

 private:
  struct OwnStep {
    int bucket;
    std::int64_t step;
  };

  OwnStep find(std::int64_t step) const;

  LoaderState sequence_;
  RankRows own_;
  std::vector<LengthBucket> buckets_;
  std::vector<std::shared_ptr<const RecordSampler>> samplers_;
  std::vector<std::int64_t> first_steps_{0};  // Of each within a pass, and then the end.
};

}  // namespace infeed
