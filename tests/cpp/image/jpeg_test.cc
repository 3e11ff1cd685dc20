#include <gmock/gmock.h>

#include <algorithm>
#include <memory>

#include "image/decoder.h"
#include "image/jpeg/libjpeg.h"
#include "image/picture.h"
#include "infeed/error.h"
#include "support/jpegs.h"
#include "support/targets.h"

namespace infeed::image {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

// Large enough for several rounds of stretches.
test::JpegRecipe large_recipe(Random& random) {
  constexpr std::array kIntervals{0, 0, 0, 1, 37, 1500};
  test::JpegRecipe recipe = test::JpegRecipe::random(random);
  recipe.width = 200 + random.below(600);
  recipe.height = 200 + random.below(400);
  recipe.restart_interval = kIntervals[random.below(kIntervals.size())];
  recipe.flat_rows = random.chance(0.3) ? random.below(recipe.height) : 0;
  return recipe;
}

std::ptrdiff_t start_of_data(const test::File& file) {
  return static_cast<std::ptrdiff_t>(jpeg::Parser(file, {}).scan_offset());
}

// The coefficients, or none if the file is refused.
template <class Decode>
std::optional<test::Coefficients> unless_refused(Decode decode) {
  try {
    return test::coefficients_of(decode());
  } catch (const DataError&) {
    return std::nullopt;
  }
}

class Jpeg : public testing::Test {
 protected:
  StagedImage decode(Bytes file, const ImageLimits& limits = {}) {
    decoder_->open(file, limits);
    return decoder_->whole();
  }

  std::unique_ptr<Decoder> decoder_ = std::make_unique<Decoder>();
};

TEST_F(Jpeg, CoefficientsEqualLibjpegsOnEveryTarget) {
  test::for_each_target([&] {
    for (int seed = 0; seed < 300; ++seed) {
      Random random(make_key(seed));
      const test::File file = test::make_jpeg(test::JpegRecipe::random(random));
      ASSERT_TRUE(test::coefficients_of(decode(file)) == test::coefficients_by_libjpeg(file))
          << seed;
    }
  });
}

TEST_F(Jpeg, CoefficientsOfLargeFilesEqualLibjpegsOnEveryTarget) {
  for (int seed = 0; seed < 40; ++seed) {
    Random random(make_key(seed));
    const test::File file = test::make_jpeg(large_recipe(random));
    const test::Coefficients expected = test::coefficients_by_libjpeg(file);
    test::for_each_target(
        [&] { ASSERT_TRUE(test::coefficients_of(decode(file)) == expected) << seed; });
  }
}

TEST_F(Jpeg, AStretchThatOutgrowsItsRoomIsContinued) {
  const test::File file =
      test::make_jpeg({.width = 1600, .height = 1000, .noise = 500, .flat_rows = 900});
  EXPECT_TRUE(test::coefficients_of(decode(file)) == test::coefficients_by_libjpeg(file));
}

TEST_F(Jpeg, ACropIsTheSameFromTheFileItsIndexAndItsEntry) {
  const auto picture = std::make_unique<Picture>();
  for (int seed = 0; seed < 30; ++seed) {
    Random random(make_key(seed, 1));
    const test::JpegRecipe recipe = large_recipe(random);
    const test::File file = test::make_jpeg(recipe);
    ByteBuffer whole;
    ByteBuffer indexed;
    whole.append(decode(file).bytes());
    if (const auto found = decoder_->indexed()) found->write(indexed);
    if (recipe.restart_interval == 0 && !recipe.progressive) {
      EXPECT_THAT(indexed.size(),
                  testing::AllOf(testing::Gt(0), testing::Lt(file.size() * 105 / 100 + 32)));
    }

    for (int crop = 0; crop < 4; ++crop) {
      const Size size{1 + random.below(recipe.height), 1 + random.below(recipe.width)};
      const Box box{random.below(recipe.height - size.height + 1),
                    random.below(recipe.width - size.width + 1), size};
      const auto draw = [&] {
        std::array<std::byte, std::size_t{24} * 40 * 3> pixels{};
        picture->crop(box);
        picture->resize({24, 40}, Interpolation::kBicubic);
        picture->write({}, pixels.data());
        return pixels;
      };
      picture->open(StagedImage(whole.view()), {});
      const auto expected = draw();
      picture->open(*decoder_, decoder_->open(file, {}), {});
      ASSERT_TRUE(draw() == expected) << seed;
      if (indexed.size() == 0) continue;
      picture->open(*decoder_, decoder_->open_indexed(indexed.view(), {}), {});
      ASSERT_TRUE(draw() == expected) << seed;
    }
  }
}

TEST_F(Jpeg, FlawlessProgressiveFilesNeedNoLibjpeg) {
  jpeg::ProgressiveDecoder progressive;
  jpeg::CoefficientPacker packer;
  test::for_each_target([&] {
    for (int seed = 0; seed < 60; ++seed) {
      Random random(make_key(seed));
      test::JpegRecipe recipe = test::JpegRecipe::random(random);
      recipe.progressive = true;
      const test::File file = test::make_jpeg(recipe);
      const auto image = progressive.decode(jpeg::Parser(file, {}), {0, 0, {999, 999}}, packer);
      ASSERT_TRUE(image && test::coefficients_of(*image) == test::coefficients_by_libjpeg(file))
          << seed;
    }
  });
}

TEST_F(Jpeg, DamageToAProgressiveFileIsJudgedAsLibjpegJudgesIt) {
  const test::File file = test::make_jpeg({.width = 40, .height = 32, .progressive = true});
  jpeg::CoefficientPacker packer;
  for (auto at = start_of_data(file); at < std::ssize(file); ++at) {
    test::File damaged = file;
    damaged[at] ^= 1 << at % 8;
    ASSERT_TRUE(unless_refused([&] { return decode(damaged); }) == unless_refused([&] {
                  return jpeg::transcode_with_libjpeg(jpeg::Parser(damaged, {}), packer);
                }))
        << at;
  }
}

TEST_F(Jpeg, DamageAmongSeveralStretchesIsRefusedOrReadAsLibjpegReadsIt) {
  for (const int interval : {0, 3}) {
    const test::File file = test::make_jpeg({.width = 160,
                                             .height = 120,
                                             .quality = 97,
                                             .restart_interval = interval,
                                             .optimized = true});
    int refused = 0;
    for (auto at = start_of_data(file); at < std::ssize(file) - 2; at += 101) {
      test::File damaged = file;
      damaged[at] ^= 1 << at % 8;
      const auto ours = unless_refused([&] { return decode(damaged); });
      ASSERT_TRUE(!ours || *ours == test::coefficients_by_libjpeg(damaged)) << at;
      refused += ours ? 0 : 1;
      test::for_each_target(
          [&] { ASSERT_TRUE(unless_refused([&] { return decode(damaged); }) == ours) << at; });
      const Bytes cut = Bytes(file).first(at);
      ASSERT_THAT([&] { decode(cut); }, ThrowsMessage<DataError>(HasSubstr("ends after"))) << at;
    }
    EXPECT_GT(refused, 0);
  }
}

TEST_F(Jpeg, CoefficientsOfRealFilesEqualLibjpegs) {
  int compared = 0;
  for (const char* folder : {"imagenet", "odd-images"}) {
    for (const auto& path : test::shared_files(folder)) {
      const test::File file = test::read(path);
      if (file[0] != 0xFF || path.filename() == "monkey12.jpg") continue;
      const StagedImage staged = decode(file);
      if (staged.header().encoding != Encoding::kCoefficients) continue;
      EXPECT_TRUE(test::coefficients_of(staged) == test::coefficients_by_libjpeg(file)) << path;
      ++compared;
    }
  }
  if (compared == 0) GTEST_SKIP() << "../shared/data is absent";
}

TEST_F(Jpeg, EveryCutThatLosesDataIsRefused) {
  for (const test::JpegRecipe& recipe :
       {test::JpegRecipe{.width = 24, .height = 24},
        test::JpegRecipe{.width = 40, .height = 24, .restart_interval = 2},
        test::JpegRecipe{.width = 24, .height = 24, .progressive = true}}) {
    const test::File file = test::make_jpeg(recipe);
    const test::Coefficients whole = test::coefficients_by_libjpeg(file);
    for (std::size_t size = 0; size < file.size(); ++size) {
      const test::File cut(file.data(), file.data() + size);
      try {
        ASSERT_TRUE(test::coefficients_of(decode(cut)) == whole) << size << " of " << file.size();
      } catch (const DataError& error) {
        ASSERT_THAT(error.what(), HasSubstr(size < 3 ? "the file is" : "ends after")) << size;
      }
    }
  }
}

TEST_F(Jpeg, DamageIsRefusedOrReadAsLibjpegReadsIt) {
  const test::File file = test::make_jpeg({.optimized = true});
  int refused = 0;
  for (auto at = start_of_data(file); at < std::ssize(file) - 2; ++at) {
    test::File damaged = file;
    damaged[at] ^= 1 << at % 8;
    try {
      const test::Coefficients ours = test::coefficients_of(decode(damaged));
      ASSERT_TRUE(ours == test::coefficients_by_libjpeg(damaged)) << at;
    } catch (const DataError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 0);
}

TEST_F(Jpeg, LimitsAreCheckedFromTheHeader) {
  const test::File file = test::make_jpeg({.progressive = true});
  EXPECT_THAT([&] { decoder_->open(file, {.max_pixels = 64 * 48 - 1}); },
              ThrowsMessage<DataError>(HasSubstr("64 x 48 pixels, more than the limit of 3,071")));
  EXPECT_THAT([&] { decode(file, {.max_scans = 9}); },
              ThrowsMessage<DataError>(HasSubstr("max_scans")));
  EXPECT_EQ(decode(file, {.max_pixels = 3072, .max_scans = 10}).header().scans, 10);
}

}  // namespace
}  // namespace infeed::image
