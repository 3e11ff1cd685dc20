#pragma once

#include <cstdint>
#include <vector>

#include "loader/parts.h"
#include "sampling/bucket_sampler.h"

// Lengths are in the samples of the first Audio field that is like no other. Both throw
// ConfigError.
namespace infeed {

// Of each row's longest clip, at its slowest.
std::vector<std::uint32_t> clip_lengths(const LoaderPart& part,
                                        const std::function<void()>& on_wait);

// In order.
std::vector<LengthBucket> buckets_in_seconds(const LoaderPart& part, const Buckets& given,
                                             std::span<const std::uint32_t> lengths,
                                             std::int64_t global_batch_size);

}  // namespace infeed
