#include "image/canvas.h"

#include <algorithm>

#include "image/kernels/copy.h"
#include "image/limits.h"

namespace infeed::image {

void Canvas::reset(Size size, int channels) {
  constexpr std::size_t kFirstPlane = round_up(sizeof(ImageHeader), 64);
  const std::size_t plane_bytes = row_stride(size.width) * size.height;
  // A vector that begins within the last row may end after it.
  const std::span<std::uint8_t> bytes =
      bytes_.reset(kFirstPlane + plane_bytes * channels + kRowAlignment);
  std::ranges::fill(bytes.first<kFirstPlane>(), 0);
  std::ranges::fill(bytes.last<kRowAlignment>(), 0);
  header() = {.width = size.width,
              .height = size.height,
              .colour = channels == 1 ? Colour::kGrey : Colour::kRgb};
  for (int channel = 0; channel < channels; ++channel) {
    header().planes[channel] = {kFirstPlane + plane_bytes * channel, size.width, size.height};
  }
}

void Canvas::set_row(int y, const std::uint8_t* pixels, int pixel_bytes) {
  if (header().plane_count() == 3) return split_channels(pixels, pixel_bytes, *this, y);
  const int width = header().width;
  std::uint8_t* out = row(0, y);
  if (pixel_bytes == 1) std::copy_n(pixels, width, out);
  for (int x = 0; pixel_bytes > 1 && x < width; ++x) out[x] = pixels[x * pixel_bytes];
  // The padding may be written to a stage file, so it must not hold old memory.
  std::fill(out + width, out + row_stride(width), 0);
}

bool Canvas::set_array(Bytes levels, std::span<const std::int64_t> shape,
                       const ImageLimits& limits) {
  if (shape.size() == 2 || (shape.size() == 3 && shape[2] >= 1 && shape[2] <= 4)) {
    const int channels = shape.size() == 2 ? 1 : static_cast<int>(shape[2]);
    reset(checked_size(shape[1], shape[0], limits), channels < 3 ? 1 : 3);
    for (int y = 0; y < shape[0]; ++y) set_row(y, &levels[y * shape[1] * channels], channels);
    return true;
  }
  if (shape.size() != 3 || (shape[0] != 1 && shape[0] != 3)) return false;
  reset(checked_size(shape[2], shape[1], limits), static_cast<int>(shape[0]));
  std::uint8_t* out = row(0, 0);
  const std::size_t stride = row_stride(header().width);
  for (; !levels.empty(); levels = levels.subspan(shape[2]), out += stride)
    std::fill(std::copy_n(levels.begin(), shape[2], out), out + stride, 0);
  return true;
}

}  // namespace infeed::image
