#pragma once

#include "infeed/transforms.h"

// A small bitmap font, for a preview's captions.
namespace infeed::image {

// With the gap to the next letter.
inline constexpr Size kGlyphSize{.height = 9, .width = 6};

// `letter` is printable ASCII.
bool glyph_has_ink(char letter, int x, int y);

}  // namespace infeed::image
