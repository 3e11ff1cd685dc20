#include <algorithm>

#include "base/fail.h"
#include "image/limits.h"
#include "image/transforms/step.h"

namespace infeed::image {
namespace {

Size with_shorter_side(Size size, std::int64_t shorter, std::optional<int> max_size) {
  constexpr std::int64_t kLongest = 1 << 30;  // What is drawn of it is held to the limits later.
  std::int64_t longer =
      shorter * std::max(size.width, size.height) / std::min(size.width, size.height);
  if (max_size && longer > *max_size) {
    shorter = std::max<std::int64_t>(*max_size * shorter / longer, 1);
    longer = *max_size;
  }
  if (longer > kLongest) {
    fail<MisfitError>("Resize({}) would make this {} x {} image {} pixels long. Give it a max_size",
                      shorter, size.width, size.height, longer);
  }
  const Size upright{static_cast<int>(longer), static_cast<int>(shorter)};
  return size.width <= size.height ? upright : Size{upright.width, upright.height};
}

}  // namespace

Step make_step(const transforms::Resize& resize, ImageSpec& spec) {
  const Resampling resampling = spec.resampling("Resize", resize.interpolation, resize.antialias);
  if (const Size* size = std::get_if<Size>(&resize.size)) {
    if (resize.max_size)
      fail<ConfigError>(
          "Resize takes max_size only where its size is one number, the shorter side.");
    return [resampling, size = spec.resize_to("Resize", *size)](Picture& picture, Random&) {
      picture.resize(size, resampling);
    };
  }
  const int shorter = std::get<int>(resize.size);
  check_range("Resize's size", shorter, 1, kLongestSide);
  if (resize.max_size && *resize.max_size <= shorter) {
    fail<ConfigError>("Resize's max_size ({}) must be larger than its size ({}).", *resize.max_size,
                      shorter);
  }
  spec.resize("Resize", std::nullopt);
  return [resize, resampling, shorter](Picture& picture, Random&) {
    picture.resize(with_shorter_side(picture.size(), shorter, resize.max_size), resampling);
  };
}

Step make_step(const transforms::RandomResize& resize, ImageSpec& spec) {
  check_range("RandomResize's min_size", resize.min_size, 1, kLongestSide - 1);
  check_range("RandomResize's max_size", resize.max_size, resize.min_size + 1, kLongestSide);
  spec.resize_at_random("RandomResize");
  const Resampling resampling =
      spec.resampling("RandomResize", resize.interpolation, resize.antialias);
  return [resize, resampling](Picture& picture, Random& random) {
    const int shorter = random.between(resize.min_size, resize.max_size - 1);
    picture.resize(with_shorter_side(picture.size(), shorter, std::nullopt), resampling);
  };
}

}  // namespace infeed::image
