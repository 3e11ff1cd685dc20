#include "image/transforms/aug_mix.h"

#include <algorithm>

#include "base/distributions.h"

namespace infeed::image {
namespace {

// Each level of `mixed` becomes `kept` of itself and `added` of the image's.
void blend_in(StagedImage image, double kept, double added, std::span<float> mixed) {
  const auto [height, width] = image.header().size();
  for (int row = 0; !mixed.empty(); ++row, mixed = mixed.subspan(width)) {
    const std::uint8_t* levels = channel_rows(image, row % height)[row / height];
    for (int x = 0; x < width; ++x)
      mixed[x] = static_cast<float>(kept) * mixed[x] +
                 static_cast<float>(added) * static_cast<float>(levels[x]);
  }
}

void cut_fractions(std::span<float> levels) {
  constexpr float kSlack = 1e-3F;  // So that copies which agree on a level keep it.
  for (float& level : levels) level = static_cast<float>(static_cast<int>(level + kSlack));
}

void mix_copies(Mixture mixture, const Step& operation, Picture& picture, Random& random) {
  using enum Mixture::Cuts;
  const double own = symmetric_beta(mixture.alpha, random);
  std::vector<double> shares(mixture.width);
  fill_with_shares(shares, mixture.alpha, random);

  Canvas& canvas = picture.canvas();
  const auto [height, width] = picture.size();
  const int planes = canvas.header().plane_count();
  const std::span<float> sums =
      picture.scratch().floats.reset(static_cast<std::size_t>(planes) * height * width);
  std::ranges::fill(sums, 0);
  double so_far = mixture.cuts == kAfterEachCopy ? own : 0;  // The weight of what the sums hold.
  if (mixture.cuts == kAfterEachCopy) blend_in(canvas.image(), 0, 1, sums);
  std::unique_ptr<Picture>& copy = picture.scratch().copy;
  if (!copy) copy = std::make_unique<Picture>();
  for (const double share : shares) {
    copy->open(canvas.image(), picture.options());
    for (int left = mixture.depth > 0 ? mixture.depth : random.between(1, 3); left > 0; --left)
      operation(*copy, random);
    so_far += share * (1 - own);
    const double added = so_far > 0 ? share * (1 - own) / so_far : 0;
    blend_in(copy->pixels(), 1 - added, added, sums);
    if (mixture.cuts == kAfterEachCopy) cut_fractions(sums);
  }
  if (mixture.cuts == kAlsoOfCopies) cut_fractions(sums);
  if (mixture.cuts != kAfterEachCopy) blend_in(canvas.image(), 1 - own, own, sums);
  cut_fractions(sums);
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
