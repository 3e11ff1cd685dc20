#include <gmock/gmock.h>

#include <algorithm>
#include <memory>

#include "image/decoder.h"
#include "infeed/error.h"
#include "support/jpegs.h"
#include "support/targets.h"

namespace infeed::image {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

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
  const std::array<std::uint8_t, 2> kStartOfScan{0xFF, 0xDA};
  const auto data =
      std::search(file.begin(), file.end(), kStartOfScan.begin(), kStartOfScan.end()) -
      file.begin() + 14;
  int refused = 0;
  for (auto at = data; at < std::ssize(file) - 2; ++at) {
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
