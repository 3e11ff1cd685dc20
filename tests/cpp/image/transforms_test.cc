// What the transforms give is compared with torchvision in tests/python.

#include <gtest/gtest.h>

#include <numeric>

#include "base/tensors.h"
#include "image/chain.h"
#include "image/kernels/mix.h"
#include "image/labels.h"
#include "image/transforms/foreign.h"
#include "support/jpegs.h"
#include "support/targets.h"

namespace infeed::image {
namespace {

namespace T = transforms;

std::vector<T::Transform> transforms_of_other_libraries() {
  using T::make_foreign;
  std::vector<T::Transform> all{
      T::RandomPhotometricDistort{.p = 0.8},
      T::GaussianNoise{},
      T::Letterbox{{9, 33}, Interpolation::kLanczos},
      T::AutoAugment{},
      make_foreign(T::Transpose{true}),
      make_foreign(T::HueSaturationValue{{-180, 180}, {-99, 99}, {-99, 99}}),
      make_foreign(T::CoarseDropout{{1, 3}, {0, 0.9}, {0, 0.9}, "random", {0}, true}),
      make_foreign(T::TimmOperation{"GaussianBlur", 9, 1, 10, 9, 0.4, {}, {}}),
      make_foreign(T::WithOpenCvResize{{T::Resize{Size{3, 37}}}, true, false})};
  for (const auto filter :
       {Interpolation::kNearest, Interpolation::kBilinear, Interpolation::kBicubic}) {
    all.emplace_back(
        make_foreign(T::WithOpenCvResize{{T::Resize{Size{35, 6}, filter}}, false, false}));
    for (const char* name : {"Rotate", "ShearX", "TranslateYRel"})
      all.emplace_back(make_foreign(T::TimmOperation{name, 9, 9, 90, 9, 0.4, filter, {9, 9, 9}}));
    for (const auto mode : {PaddingMode::kConstant, PaddingMode::kEdge, PaddingMode::kReflect,
                            PaddingMode::kSymmetric}) {
      all.emplace_back(make_foreign(T::OpenCvAffine{{0.01, 4},
                                                    {0.01, 4},
                                                    false,
                                                    false,
                                                    {-3, 3},
                                                    {-3, 3},
                                                    false,
                                                    {-180, 180},
                                                    {-90, 90},
                                                    {0, 0},
                                                    filter,
                                                    mode,
                                                    {9, 9, 9},
                                                    false,
                                                    false,
                                                    false}));
    }
  }
  return all;
}

std::vector<T::Transform> all_transforms() {
  std::vector<T::Transform> all{
      T::CenterCrop{{5, 40}},
      T::RandomHorizontalFlip{},
      T::RandomVerticalFlip{},
      T::ColorJitter{{0.2, 2}, {0.2, 2}, {0, 3}, {-0.5, 0.5}},
      T::RandomGrayscale{1},
      T::GaussianBlur{{23, 5}, {0.1, 9}},
      T::RandomErasing{.p = 1, .value = {}},
      T::RandomApply{{T::GaussianBlur{{3, 3}}}},
      T::Lambda{[](const Tensor& pixels, std::uint64_t /*seed*/) { return pixels; }},
  };
  for (const auto mode : {PaddingMode::kConstant, PaddingMode::kEdge, PaddingMode::kReflect,
                          PaddingMode::kSymmetric}) {
    all.emplace_back(T::Pad{{3, 0, 37, 2}, {9, 9, 9}, mode});
    all.emplace_back(T::RandomCrop{{9, 33}, {1, 2, 3, 4}, true, {9, 9, 9}, mode});
  }
  for (const auto filter :
       {Interpolation::kNearest, Interpolation::kBilinear, Interpolation::kBicubic}) {
    all.insert(
        all.end(),
        {T::Resize{2, filter}, T::RandomResizedCrop{.size = {7, 35}, .interpolation = filter},
         T::ResizedCrop{-2, 3, 9, 50, {6, 6}, filter}, T::RandomRotation{{-180, 180}, filter},
         T::RandomRotation{{90, 90}, filter},
         T::RandomAffine{{-30, 30}, {0.3, 0.3}, {0.1, 4}, {-89, 89}, {-9, 9}, filter},
         T::RandomPerspective{1, 1, filter}, T::RandAugment{.num_ops = 8, .interpolation = filter},
         T::TrivialAugmentWide{.interpolation = filter}});
  }
  all.emplace_back(T::RandomRotation{.degrees = {90, 90}, .expand = true});
  std::ranges::move(transforms_of_other_libraries(), std::back_inserter(all));
  return all;
}

Canvas noise(Size size, int channels, Random& random) {
  std::vector<std::uint8_t> levels(static_cast<std::size_t>(size.height) * size.width * channels);
  for (std::uint8_t& level : levels) level = static_cast<std::uint8_t>(random.bits());
  Canvas canvas;
  canvas.set_array(levels, std::array<std::int64_t, 3>{size.height, size.width, channels}, {});
  return canvas;
}

// With a new Picture, whose buffers are just large enough for ASan to see a stray byte.
std::unique_ptr<Picture> transformed(const Chain& chain, StagedImage source, std::uint64_t key) {
  auto picture = std::make_unique<Picture>();
  picture->open(source, chain.picture_options());
  Random random(key);
  chain.apply(*picture, random);
  return picture;
}

std::vector<std::byte> result_of(const Chain& chain, StagedImage source, std::uint64_t key) {
  const auto picture = transformed(chain, source, key);
  std::vector<std::byte> out(size_of(chain.format().dtype) * picture->size().height *
                             picture->size().width * chain.picture_options().channels);
  picture->write(chain.format(), out.data());
  return out;
}

std::vector<std::int32_t> mask_under(const Geometry& geometry, StagedImage mask) {
  const auto picture = std::make_unique<Picture>();
  picture->open(mask, {.channels = PictureOptions::kOwnPlanes});
  geometry.apply(*picture, label_bytes(255));
  std::vector<std::int32_t> out(static_cast<std::size_t>(picture->size().height) *
                                picture->size().width);
  emit_labels(picture->pixels(), DType::kInt32, reinterpret_cast<std::byte*>(out.data()));
  return out;
}

void expect_alike_on_every_target(const Chain& chain, StagedImage source, std::uint64_t key) {
  const std::vector<std::byte> expected = result_of(chain, source, key);
  test::for_each_target([&] { EXPECT_TRUE(result_of(chain, source, key) == expected); });
}

TEST(Transforms, TakeADotAndASliver) {
  Random random(0);
  const auto decoder = std::make_unique<Decoder>();
  for (const Size size : {Size{1, 1}, Size{1, 10'000}, Size{10'000, 1}}) {
    const test::File jpeg = test::make_jpeg({.width = size.width, .height = size.height});
    decoder->open(jpeg, {});
    const StagedImage coefficients = decoder->whole();
    const Canvas grey = noise(size, 1, random);
    for (int number = 0; const T::Transform& transform : all_transforms()) {
      SCOPED_TRACE(number++);
      const Chain chain(Image{.transforms = {transform}});
      const std::uint64_t key = random.bits();
      const std::size_t pixels = result_of(chain, coefficients, key).size() / 3;
      EXPECT_GT(pixels, 0);
      EXPECT_EQ(mask_under(transformed(chain, coefficients, key)->geometry(), grey.image()).size(),
                pixels);
      EXPECT_EQ(result_of(chain, grey.image(), key).size() / 3, pixels);
    }
  }
}

TEST(Transforms, AnyChainGivesTheSameBytesOnEveryTarget) {
  const std::vector<T::Transform> all = all_transforms();
  for (int seed = 0; seed < 400 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(make_key(seed));
    constexpr std::array kTypes{DType::kUint8, DType::kFloat32, DType::kFloat16, DType::kBfloat16};
    Image field{.dtype = kTypes[random.below(4)],
                .layout = static_cast<Layout>(random.below(2)),
                .mode = random.chance(0.2) ? ImageMode::kGrey : ImageMode::kRgb};
    for (int i = 0; i < 3; ++i) field.transforms.push_back(all[random.below(all.size())]);
    const Canvas source =
        noise({1 + random.below(40), 1 + random.below(70)}, random.chance(0.2) ? 1 : 3, random);
    expect_alike_on_every_target(Chain(field), source.image(), seed);
  }
}

TEST(PointOps, BlendInFixedPointAsInFloats) {
  Random random(0);
  int found = 0;
  for (int i = 0; i < 300; ++i) {
    const auto factor = static_cast<float>(i < 100 ? i / 20.0 : random.uniform(0, 3));
    const std::optional<FixedFactor> fixed = FixedFactor::exactly(factor);
    if (!fixed) continue;
    ++found;
    Random alike = random;
    Canvas ours = noise({16, 64}, 3, random);
    Canvas expected = noise({16, 64}, 3, alike);
    PointOp op{.kind = PointOp::Kind::kSaturation, .amount = factor};
    apply_point_ops({&op, 1}, expected, 0, 16);
    op.factor = fixed;
    apply_point_ops({&op, 1}, ours, 0, 16);
    EXPECT_TRUE(std::ranges::equal(ours.image().bytes(), expected.image().bytes())) << factor;
  }
  EXPECT_GT(found, 200);
}

TEST(PointOps, LookUpEachLevelAndLeaveOtherRowsAlone) {
  Random random(0);
  PointOp op;
  for (LevelTable& table : op.tables)
    std::ranges::generate(table, [&] { return random.below(256); });
  test::for_each_target([&] {
    Random alike = random;
    Canvas changed = noise({7, 96}, 3, random);
    Canvas before = noise({7, 96}, 3, alike);
    apply_point_ops({&op, 1}, changed, 1, 6);
    for (int plane = 0; plane < 3; ++plane) {
      for (int at = 0; at < 7 * 96; ++at) {
        const std::uint8_t level = before.row(plane, 0)[at];
        ASSERT_EQ(changed.row(plane, 0)[at],
                  at >= 96 && at < 6 * 96 ? op.tables[plane][level] : level);
      }
    }
  });
}

TEST(StripCache, ChangesNoPixel) {
  const auto decoder = std::make_unique<Decoder>();
  const test::File jpeg = test::make_jpeg({.width = 301, .height = 171});
  decoder->open(jpeg, {});
  const StagedImage photo = decoder->whole();
  const Chain chain(
      Image{.transforms = {T::RandomResizedCrop{{24, 24}, {0.001, 1}}, T::RandomVerticalFlip{}}});
  test::for_each_target([&] {
    StripCache strips;
    strips.reset(photo.header());
    const auto picture = std::make_unique<Picture>();
    for (std::uint64_t key = 0; key < 20; ++key) {
      picture->open(photo, {}, &strips);
      Random random(key);
      chain.apply(*picture, random);
      std::vector<std::byte> out(std::size_t{24} * 24 * 3);
      picture->write(chain.format(), out.data());
      EXPECT_TRUE(out == result_of(chain, photo, key));
    }
  });
}

TEST(Geometry, MapsEachPixelToWhereItsMaskShowsIt) {
  constexpr int kWidth = 15;
  std::vector<std::uint8_t> numbers(13 * kWidth);
  std::iota(numbers.begin(), numbers.end(), 0);
  Canvas mask;
  mask.set_array(numbers, std::array<std::int64_t, 2>{13, kWidth}, {});
  const std::vector<T::Transform> moves{
      T::RandomHorizontalFlip{},    T::RandomVerticalFlip{},
      T::Pad{{9, 3, 0, 5}},         T::RandomCrop{.size = {150, 170}, .pad_if_needed = true},
      T::Resize{Size{140, 190}},    T::RandomRotation{{-180, 180}},
      T::RandomPerspective{0.2, 1}, T::RandomAffine{{-30, 30}, {0.1, 0.1}, {0.9, 1.2}, {-9, 9}}};
  int checked = 0;
  for (int seed = 0; seed < 100; ++seed) {
    Random random(make_key(seed));
    Image field{.transforms = {T::Resize{Size{156, 180}}}};
    for (int i = 0; i < 2; ++i) field.transforms.push_back(moves[random.below(moves.size())]);
    const auto picture = transformed(Chain(field), mask.image(), seed);
    const auto [height, width] = picture->size();
    const std::vector<std::int32_t> moved = mask_under(picture->geometry(), mask.image());
    for (const int number : numbers) {
      const int row = number / kWidth;
      const auto [x, y] = picture->geometry().map({number % kWidth + 0.5, row + 0.5});
      if (x < 0 || y < 0 || x >= width || y >= height) continue;
      const int label = moved[static_cast<int>(y) * width + static_cast<int>(x)];
      if (label == 255) continue;  // An earlier move has cut it off.
      ASSERT_EQ(label, number) << seed;
      ++checked;
    }
  }
  EXPECT_GT(checked, 100 * numbers.size() / 2);
}

TEST(Transforms, MixingGivesTheSameBytesOnEveryTarget) {
  Random random(0);
  for (const DType dtype : {DType::kUint8, DType::kFloat32, DType::kFloat16, DType::kBfloat16}) {
    // Among float16's subnormals too.
    const Chain chain(
        Image{.transforms = dtype == DType::kUint8
                                ? std::vector<T::Transform>()
                                : std::vector<T::Transform>{T::Normalize{{0.5}, {1, 1e3, 1e5}}},
              .dtype = dtype});
    const std::array originals{result_of(chain, noise({9, 13}, 3, random).image(), 0),
                               result_of(chain, noise({9, 13}, 3, random).image(), 0)};
    const auto mixed = [&] {
      auto pair = originals;
      mix_both(dtype, pair[0].data(), pair[1].data(), pair[0].size() / size_of(dtype), 0.3F);
      return pair;
    };
    const auto expected = mixed();
    EXPECT_TRUE(expected != originals);
    test::for_each_target([&] { EXPECT_TRUE(mixed() == expected); });
  }
}

}  // namespace
}  // namespace infeed::image
