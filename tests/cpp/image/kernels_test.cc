#include <gtest/gtest.h>

#include <memory>

#include "image/chain.h"
#include "image/decoder.h"
#include "image/plain.h"
#include "support/jpegs.h"
#include "support/targets.h"

namespace infeed::image {
namespace {

Axis random_axis(int length, Random& random) {
  Axis axis;
  axis.length = random.chance(0.3) ? length : 1 + random.below(length);
  axis.begin = random.below(length - axis.length + 1);
  axis.resized = random.chance(0.2) ? axis.length : 1 + random.below(random.chance(0.2) ? 3 : 90);
  axis.count = axis.resizes() ? 1 + random.below(axis.resized) : axis.resized;
  axis.first = random.below(axis.resized - axis.count + 1);
  axis.flipped = random.chance(0.5);
  return axis;
}

OutputFormat random_format(Random& random) {
  constexpr std::array kTypes{DType::kUint8, DType::kFloat32, DType::kFloat16, DType::kBfloat16};
  OutputFormat format{kTypes[random.below(4)], random.chance(0.5) ? Layout::kNhwc : Layout::kNchw,
                      random.chance(0.25) ? 1 : 3};
  const double magnitude = random.chance(0.2) ? 1e-4 : 1;  // Down among float16's subnormals.
  for (float& scale : format.scale) scale = static_cast<float>(random.uniform(0, 0.02) * magnitude);
  for (float& bias : format.bias) bias = static_cast<float>(random.uniform(-2, 0) * magnitude);
  return format;
}

void expect_plain_result(StagedImage source, Random& random) {
  const View view{random_axis(source.header().width, random),
                  random_axis(source.header().height, random),
                  static_cast<Interpolation>(random.below(3))};
  const OutputFormat format = random_format(random);
  const std::vector<std::byte> expected =
      test::emit_plainly(test::draw_plainly(source, view, format.channels), format);
  test::for_each_target([&] {
    std::vector<std::byte> drawn(expected.size());
    Resampler resampler;
    Canvas canvas;
    resampler.plan(source.header(), view, format.channels);
    resampler.draw(source, canvas, {.format = &format, .image = drawn.data()});
    EXPECT_TRUE(drawn == expected);
  });
}

TEST(Kernels, EveryTargetDrawsCoefficientsAsThePlainVersionDoes) {
  const auto decoder = std::make_unique<Decoder>();
  for (int seed = 0; seed < 400 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(make_key(seed));
    const test::File file = test::make_jpeg(test::JpegRecipe::random(random));
    decoder->open(file, {});
    expect_plain_result(decoder->whole(), random);
  }
}

TEST(Kernels, EveryTargetDrawsPixelsAsThePlainVersionDoes) {
  for (int seed = 0; seed < 300 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(make_key(seed));
    const Size size{1 + random.below(100), 1 + random.below(300)};
    const int channels = random.chance(0.3) ? 1 : 3;
    Canvas canvas;
    canvas.reset(size, channels);
    std::vector<std::uint8_t> row(static_cast<std::size_t>(size.width) * channels);
    for (int y = 0; y < size.height; ++y) {
      for (std::uint8_t& level : row) level = static_cast<std::uint8_t>(random.bits());
      canvas.set_row(y, row.data(), channels);
    }
    expect_plain_result(canvas.image(), random);
  }
}

TEST(Kernels, BypassingTheCacheChangesNoByteAtAnyAlignment) {
  for (int seed = 0; seed < 200 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(make_key(seed));
    OutputFormat format = random_format(random);
    format.bypasses_cache = true;
    Canvas canvas;
    const Size size{1 + random.below(4), 16 * (1 + random.below(20))};
    canvas.reset(size, format.channels);
    test::Planes planes(format.channels);
    for (int channel = 0; channel < format.channels; ++channel) {
      for (int y = 0; y < size.height; ++y) {
        for (std::uint8_t& level : std::span(canvas.row(channel, y), size.width))
          planes[channel].push_back(level = static_cast<std::uint8_t>(random.below(256)));
      }
    }
    const std::vector<std::byte> expected = test::emit_plainly(planes, format);
    const std::size_t offset = random.chance(0.7) ? 0 : 4 * random.below(16);
    test::for_each_target([&] {
      Buffer<std::byte> batch;
      const std::span<std::byte> row = batch.reset(offset + expected.size()).subspan(offset);
      std::ranges::fill(row, std::byte{});
      emit_rows(canvas.image(), 0, size.height, format, row.data());
      finish_emitting();
      EXPECT_TRUE(std::ranges::equal(row, expected));
    });
  }
}

TEST(Kernels, DecodingOnlyTheCropsRowsChangesNoByte) {
  const Chain chain(Image{.transforms = {transforms::RandomResizedCrop{{17, 23}}}});
  const auto decoder = std::make_unique<Decoder>();
  for (int seed = 0; seed < 300; ++seed) {
    Random recipe(make_key(seed));
    const test::File file = test::make_jpeg(test::JpegRecipe::random(recipe));
    std::array<std::array<std::byte, std::size_t{17} * 23 * 3>, 2> results{};
    for (const int whole : {0, 1}) {
      Picture picture;
      const ImageHeader& header = decoder->open(file, {});
      whole == 1 ? picture.open(decoder->whole(), {}) : picture.open(*decoder, header, {});
      Random random(seed);
      chain.apply(picture, random);
      picture.write(chain.format(), results[whole].data());
    }
    ASSERT_TRUE(results[0] == results[1]) << seed;
  }
}

}  // namespace
}  // namespace infeed::image
