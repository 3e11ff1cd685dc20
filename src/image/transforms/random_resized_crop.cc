#include <algorithm>
#include <cmath>

#include "base/distributions.h"
#include "image/transforms/step.h"

namespace infeed::image {
namespace {

Box choose_box(const transforms::RandomResizedCrop& crop, Size size, Random& random) {
  constexpr int kAttempts = 10;
  const double area = static_cast<double>(size.height) * size.width;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const double target = area * random.uniform(crop.scale);
    const double ratio = log_uniform(crop.ratio, random);
    const double width = std::nearbyint(std::sqrt(target * ratio));
    const double height = std::nearbyint(std::sqrt(target / ratio));
    if (width < 1 || width > size.width || height < 1 || height > size.height) continue;
    const Size chosen{static_cast<int>(height), static_cast<int>(width)};
    const int top = random.below(size.height - chosen.height + 1);
    const int left = random.below(size.width - chosen.width + 1);
    return {top, left, chosen};
  }

  // The largest box in the middle that has an allowed ratio.
  const auto whole = [](double side) { return std::max(static_cast<int>(std::lrint(side)), 1); };
  const double ratio = static_cast<double>(size.width) / size.height;
  Size chosen = size;
  if (ratio < crop.ratio[0]) chosen.height = whole(size.width / crop.ratio[0]);
  if (ratio > crop.ratio[1]) chosen.width = whole(size.height * crop.ratio[1]);
  return {(size.height - chosen.height) / 2, (size.width - chosen.width) / 2, chosen};
}

}  // namespace

Step make_step(const transforms::RandomResizedCrop& given, ImageSpec& spec) {
  transforms::RandomResizedCrop crop = given;
  crop.size = spec.resize_to("RandomResizedCrop", given.size);
  check_interval("RandomResizedCrop's scale", crop.scale, 0, kHuge);
  check_interval("RandomResizedCrop's ratio", crop.ratio, kTiny, kHuge);
  // In a bucket it stretches the image no more than it would outside.
  const auto aspect = [](Size size) { return 1.0 * size.width / size.height; };
  for (double& ratio : crop.ratio) ratio *= aspect(crop.size) / aspect(given.size);
  const Resampling resampling =
      spec.resampling("RandomResizedCrop", crop.interpolation, crop.antialias);
  return [crop, resampling](Picture& picture, Random& random) {
    picture.crop(choose_box(crop, picture.size(), random));
    picture.resize(crop.size, resampling);
  };
}

}  // namespace infeed::image
