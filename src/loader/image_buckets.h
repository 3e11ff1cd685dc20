#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "loader/parts.h"
#include "sampling/bucket_sampler.h"

// Buckets by aspect ratio. Both throw ConfigError.
namespace infeed {

std::vector<LengthBucket> in_order_of_aspect(std::span<const ImageBucket> given,
                                             std::int64_t global_batch_size);

// For each row, the bucket whose aspect ratio is nearest to that of its first image's photo, and
// among such the one nearest in area. One process of a host reads every photo for that.
std::vector<std::uint32_t> nearest_buckets(const LoaderPart& part,
                                           std::span<const LengthBucket> buckets,
                                           const std::function<void()>& on_wait);

}  // namespace infeed
