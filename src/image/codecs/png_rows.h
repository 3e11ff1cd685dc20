#pragma once

#include "base/bytes.h"
#include "image/canvas.h"

namespace infeed::image {

// Fills the canvas from the chunks of a PNG that is not interlaced and has `channels` bytes for
// each pixel. Gives false at anything unusual, which is left to libpng.
bool read_plain_png(Bytes file, int channels, Canvas& canvas);

}  // namespace infeed::image
