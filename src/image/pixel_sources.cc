#include "image/pixel_sources.h"

namespace infeed::image {

// A picture holds three bytes of each number, so a large one takes a second pass.
Size PixelSources::trace(const Geometry& geometry) {
  const auto [height, width] = geometry.source_size();
  const std::uint64_t pixels = static_cast<std::uint64_t>(height) * width;
  sources_.clear();
  for (int shift = 0; pixels >> shift != 0; shift += 24) {
    numbers_.reset({height, width}, 3);
    for (int plane = 0; plane < 3; ++plane) {
      for (int y = 0; y < height; ++y) {
        std::uint8_t* row = numbers_.row(plane, y);
        const std::uint64_t first = static_cast<std::uint64_t>(y) * width + 1;
        for (int x = 0; x < width; ++x)
          row[x] = static_cast<std::uint8_t>((first + x) >> (shift + 8 * plane));
      }
    }
    picture_.open(numbers_.image(), {.limits = {.max_pixels = INT64_MAX}});
    geometry.apply(picture_, {});
    const StagedImage moved = picture_.pixels();
    const Size size = picture_.size();
    sources_.resize(static_cast<std::size_t>(size.height) * size.width);
    std::uint64_t* source = sources_.data();
    for (int y = 0; y < size.height; ++y, source += size.width) {
      const auto [low, middle, high] = channel_rows(moved, y);
      for (int x = 0; x < size.width; ++x)
        source[x] |= static_cast<std::uint64_t>(low[x] | middle[x] << 8 | high[x] << 16) << shift;
    }
  }
  return picture_.size();
}

template <class T>
void PixelSources::gather_as(Bytes values, std::size_t channels, Bytes fill, Layout layout,
                             std::byte* out) const {
  const std::size_t pixel_step = layout == Layout::kNchw ? 1 : channels;
  for (std::size_t channel = 0; channel < channels; ++channel) {
    T* to = reinterpret_cast<T*>(out) + channel * (layout == Layout::kNchw ? sources_.size() : 1);
    for (std::size_t i = 0; i < sources_.size(); ++i)
      to[i * pixel_step] =
          load<T>(sources_[i] == 0 ? fill.data()
                                   : &values[((sources_[i] - 1) * channels + channel) * sizeof(T)]);
  }
}

void PixelSources::gather(Bytes values, int channels, Bytes fill, Layout layout,
                          std::byte* out) const {
  if (fill.size() == 1) gather_as<std::uint8_t>(values, channels, fill, layout, out);
  if (fill.size() == 2) gather_as<std::uint16_t>(values, channels, fill, layout, out);
  if (fill.size() == 4) gather_as<std::uint32_t>(values, channels, fill, layout, out);
  if (fill.size() == 8) gather_as<std::uint64_t>(values, channels, fill, layout, out);
}

}  // namespace infeed::image
