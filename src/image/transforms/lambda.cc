#include "base/fail.h"
#include "base/tensors.h"
#include "image/transforms/step.h"

namespace infeed::image {
namespace {

void call_lambda(const transforms::Lambda& lambda, Picture& picture, Random& random) {
  const std::uint64_t seed = random.bits();
  const int channels = picture.options().channels;
  const Size before = picture.size();
  picture.redraw([&](StagedImage from, Canvas& to) {
    const auto [height, width] = from.header().size();
    const Tensor pixels = new_tensor(DType::kUint8, {height, width, channels});
    emit_rows(from, 0, height, {.channels = channels}, pixels.memory.get());
    const Tensor result = lambda.fn(pixels, seed);
    const bool fits =
        result.dtype == DType::kUint8 &&
        (result.shape.size() == 2 || (result.shape.size() == 3 && result.shape[2] == channels));
    if (!fits || !to.set_array(bytes_in(result), result.shape, picture.options().limits)) {
      fail<MisfitError>(
          "a Lambda gave {} of the shape {}. Return uint8 of (height, width, {}), or use an Apply "
          "field",
          name_of(result.dtype), shape_text(result.shape), channels);
    }
  });
  if (picture.size() != before) picture.geometry().add(Geometry::UnknownResize{picture.size()});
}

}  // namespace

Step make_step(const transforms::Lambda& lambda, ImageSpec& spec) {
  if (!lambda.fn) fail<ConfigError>("Lambda needs a function.");
  spec.check_has_levels("Lambda");
  spec.has_unseen_moves = spec.has_unseen_moves || !lambda.keeps_geometry;
  spec.size.reset();  // It is taken to keep the size, but is free not to.
  return std::bind_front(call_lambda, lambda);
}

}  // namespace infeed::image
