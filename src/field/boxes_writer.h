#pragma once

#include <array>

#include "image/boxes.h"
#include "infeed/fields.h"

namespace infeed {

using BoxNumbers = std::array<double, 4>;

// Between a box and its numbers in a format.
image::LabelledBox box_from(const BoxNumbers& numbers, BoxFormat format);
BoxNumbers numbers_from(const image::LabelledBox& box, BoxFormat format);

}  // namespace infeed
