#pragma once

#include <functional>
#include <span>
#include <vector>

#include "base/random.h"
#include "image/picture.h"
#include "image/transforms/image_spec.h"
#include "infeed/transforms.h"

namespace infeed::image {

// A transform whose arguments have been checked. Any number of threads may call it at once.
using Step = std::function<void(Picture&, Random&)>;

// Each transform's own file defines this for its struct. It brings the spec up to date for the next
// transform, and throws ConfigError for arguments that cannot work.
Step make_step(std::span<const transforms::Transform> transforms, ImageSpec& spec);

// One for each, of which any one may run here.
std::vector<Step> make_branches(std::string_view transform,
                                std::span<const transforms::Transform> branches, ImageSpec& spec);

Step with_probability(std::string_view transform, double p, Step step);

std::string_view transform_name(const transforms::Transform& transform);

}  // namespace infeed::image
