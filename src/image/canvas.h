#pragma once

#include <cstddef>
#include <cstdint>

#include "base/arithmetic.h"
#include "base/buffer.h"
#include "image/staged_image.h"
#include "infeed/fields.h"

namespace infeed::image {

// Rows are padded to this many bytes, so that kernels can read and write whole vectors.
inline constexpr int kRowAlignment = 32;

constexpr std::size_t row_stride(int width) { return round_up(width, kRowAlignment); }

inline const std::uint8_t* pixel_row(StagedImage image, int channel, int y) {
  const ImageHeader& header = image.header();
  return image.bytes().data() + header.planes[channel].offset + y * row_stride(header.width);
}

using ChannelRows = std::array<const std::uint8_t*, 3>;

// Red, green and blue from (x, y) on. A grey image's one plane stands for all three.
inline ChannelRows channel_rows(StagedImage image, int y, int x = 0) {
  const int last = image.header().plane_count() - 1;
  return {pixel_row(image, 0, y) + x, pixel_row(image, last / 2, y) + x,
          pixel_row(image, last, y) + x};
}

// Grey or RGB pixels, a plane for each channel. It is at once what codecs decode into, what is
// staged for them, and what a chain of transforms draws on.
class Canvas {
 public:
  // The pixels hold anything afterwards.
  void reset(Size size, int channels);

  ImageHeader& header() { return *reinterpret_cast<ImageHeader*>(bytes_.data()); }
  StagedImage image() const { return StagedImage(bytes_.view()); }

  std::uint8_t* row(int channel, int y) {
    return bytes_.data() + header().planes[channel].offset + y * row_stride(header().width);
  }

  // Sets row `y` from pixels that are up to 4 bytes apart and begin with their channels in order.
  void set_row(int y, const std::uint8_t* pixels, int pixel_bytes);

  // Takes 8-bit levels of the shape (height, width), with or without 1 to 4 channels after it, or
  // with 1 or 3 before it. Gives false for another shape, and throws DataError past the limits.
  bool set_array(Bytes levels, std::span<const std::int64_t> shape, const ImageLimits& limits);

 private:
  ByteBuffer bytes_;
};

}  // namespace infeed::image
