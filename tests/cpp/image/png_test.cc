#include <gtest/gtest.h>
#include <png.h>

#include <algorithm>

#include "base/random.h"
#include "image/codecs/codecs.h"
#include "image/codecs/png_rows.h"
#include "infeed/error.h"
#include "support/files.h"
#include "support/targets.h"

namespace infeed::image {
namespace {

constexpr Size kPngSize{9, 45};

test::File write_png(Bytes pixels, int channels, int filters) {
  constexpr std::array kTypes{PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GA, PNG_COLOR_TYPE_RGB,
                              PNG_COLOR_TYPE_RGBA};
  test::File file;
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
  png_infop info = png_create_info_struct(png);
  const auto append = [](png_structp own, png_bytep bytes, std::size_t size) {
    auto& to = *static_cast<test::File*>(png_get_io_ptr(own));
    to.insert(to.end(), bytes, bytes + size);
  };
  png_set_write_fn(png, &file, append, [](png_structp) {});
  png_set_IHDR(png, info, kPngSize.width, kPngSize.height, 8, kTypes[channels - 1],
               PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  png_set_filter(png, 0, filters);
  png_set_compression_buffer_size(png, 100);
  png_write_info(png, info);
  for (std::size_t at = 0; at < pixels.size(); at += pixels.size() / kPngSize.height)
    png_write_row(png, &pixels[at]);
  png_write_end(png, info);
  png_destroy_write_struct(&png, &info);
  return file;
}

// Few levels, so that the Paeth filter meets ties.
test::File random_pixels(int channels) {
  Random random(make_key(channels));
  test::File pixels(static_cast<std::size_t>(channels) * kPngSize.height * kPngSize.width);
  for (std::uint8_t& level : pixels) level = static_cast<std::uint8_t>(random.below(16) * 17);
  return pixels;
}

bool shows(const Canvas& canvas, Bytes pixels, int channels) {
  Canvas expected;
  const std::array<std::int64_t, 3> shape{kPngSize.height, kPngSize.width, channels};
  expected.set_array(pixels, shape, {});
  return std::ranges::equal(canvas.image().bytes(), expected.image().bytes());
}

TEST(Png, EachFilterIsUndoneOnEveryTarget) {
  test::for_each_target([] {
    for (int channels = 1; channels <= 4; ++channels) {
      for (const int filters : {PNG_FILTER_NONE, PNG_FILTER_SUB, PNG_FILTER_UP, PNG_FILTER_AVG,
                                PNG_FILTER_PAETH, PNG_ALL_FILTERS}) {
        const test::File pixels = random_pixels(channels);
        Canvas canvas;
        canvas.reset(kPngSize, channels < 3 ? 1 : 3);
        ASSERT_TRUE(read_plain_png(write_png(pixels, channels, filters), channels, canvas));
        EXPECT_TRUE(shows(canvas, pixels, channels)) << channels << ' ' << filters;
      }
    }
  });
}

TEST(Png, DamageIsRefusedOrHarmless) {
  const test::File pixels = random_pixels(3);
  const test::File file = write_png(pixels, 3, PNG_ALL_FILTERS);
  std::size_t refused = 0;
  for (std::size_t at = 0; at < file.size(); ++at) {
    test::File damaged = file;
    damaged[at] ^= 1 << at % 8;
    try {
      Canvas canvas;
      decode_png(damaged, {}, canvas);
      ASSERT_TRUE(shows(canvas, pixels, 3)) << at;
    } catch (const DataError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, file.size() * 9 / 10);
}

}  // namespace
}  // namespace infeed::image
