#include "image/transforms/aug_mix.h"

#include <algorithm>

#include "base/distributions.h"

namespace infeed::image {
namespace {

void add_weighted(StagedImage image, float weight, int planes, float* sums) {
  const auto [height, width] = image.header().size();
  for (int plane = 0; plane < planes; ++plane) {
    for (int y = 0; y < height; ++y, sums += width) {
      const std::uint8_t* row = channel_rows(image, y)[plane];
      for (int x = 0; x < width; ++x) sums[x] += weight * static_cast<float>(row[x]);
    }
  }
}

void mix_copies(Mixture mixture, const Step& operation, Picture& picture, Random& random) {
  const double own = symmetric_beta(mixture.alpha, random);
  std::vector<double> shares(mixture.width);
  fill_with_shares(shares, mixture.alpha, random);

  Canvas& canvas = picture.canvas();
  const auto [height, width] = picture.size();
  const int planes = canvas.header().plane_count();
  const std::span<float> sums =
      picture.scratch().floats.reset(static_cast<std::size_t>(planes) * height * width);
  std::ranges::fill(sums, 1e-3F);  // So that copies which agree on a level keep it.
  add_weighted(canvas.image(), static_cast<float>(own), planes, sums.data());
  std::unique_ptr<Picture>& copy = picture.scratch().copy;
  if (!copy) copy = std::make_unique<Picture>();
  for (const double share : shares) {
    copy->open(canvas.image(), picture.options());
    for (int left = mixture.depth > 0 ? mixture.depth : random.between(1, 3); left > 0; --left)
      operation(*copy, random);
    add_weighted(copy->pixels(), static_cast<float>(share * (1 - own)), planes, sums.data());
  }
  const float* sum = sums.data();
  for (int plane = 0; plane < planes; ++plane) {
    for (int y = 0; y < height; ++y, sum += width)
      std::transform(sum, sum + width, canvas.row(plane, y),
                     [](float level) { return static_cast<std::uint8_t>(level); });
  }
}

}  // namespace

Step make_aug_mix(Mixture mixture, Step operation, ImageSpec& spec) {
  spec.check_has_levels(spec.traits.blends = "AugMix");
  check_range("AugMix's width", mixture.width, 1, 1000);
  check_range("AugMix's depth", mixture.depth, -1, 1000);
  check_range("AugMix's alpha", mixture.alpha, kTiny, kHuge);
  return std::bind_front(mix_copies, mixture, std::move(operation));
}

}  // namespace infeed::image
