#pragma once

#include <cstdint>

#include "base/bytes.h"

namespace infeed::image {

// So many bytes after each row may be read, and written after the result.
inline constexpr int kUnfilterPadding = 4;

// Undoes the PNG filter that the row's first byte names, for pixels of 1 to 4 bytes. Gives false
// if there is no such filter.
bool unfilter_row(Bytes filtered, int pixel_bytes, const std::uint8_t* above, std::uint8_t* out);

}  // namespace infeed::image
