#include <cmath>

#include "base/fail.h"
#include "base/tensors.h"
#include "image/transforms/foreign.h"
#include "image/transforms/step.h"

namespace infeed::image {
namespace {

Tensor pixels_of(Picture& picture) {
  const StagedImage from = picture.pixels();
  const auto [height, width] = from.header().size();
  const int channels = picture.options().channels;
  Tensor pixels = new_tensor(DType::kUint8, {height, width, channels});
  emit_rows(from, 0, height, {.channels = channels}, pixels.memory.get());
  return pixels;
}

void replace_pixels(const Tensor& result, Picture& picture) {
  const int channels = picture.options().channels;
  picture.redraw([&](StagedImage /*from*/, Canvas& to) {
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
}

void note_size(Size before, Picture& picture) {
  if (picture.size() == before) return;
  if (!picture.geometry().boxes().empty())
    fail<MisfitError>(
        "a Lambda has changed the image's size, which its boxes cannot follow. Use a JointLambda");
  picture.geometry().add(Geometry::UnknownResize{picture.size()});
}

void call_lambda(const transforms::NamedLambda& lambda, Picture& picture, Random& random) {
  const Size before = picture.size();
  replace_pixels(lambda.fn(pixels_of(picture), random.bits()), picture);
  note_size(before, picture);
}

void call_on_floats(const transforms::FloatLambda& lambda, const OutputFormat& format,
                    Picture& picture, Random& random) {
  const Size before = picture.size();
  const Tensor floats = new_tensor(DType::kFloat32, {before.height, before.width, format.channels});
  picture.write(format, floats.memory.get());
  Tensor result = lambda.fn(floats, random.bits());
  if (result.dtype != DType::kFloat32 || result.shape.size() != 3 ||
      result.shape[2] != format.channels || result.size() == 0) {
    fail<MisfitError>(
        "a Python transform gave the shape {}, but the image has {} channels. Use an Apply field",
        shape_text(result.shape), format.channels);
  }
  picture.set_floats(std::move(result));
  note_size(before, picture);
}

constexpr int kBoxNumbers = 5;

Tensor tensor_of(const BoxList& boxes) {
  Tensor tensor = new_tensor(DType::kFloat64, {std::ssize(boxes), kBoxNumbers});
  auto out = tensor.values<double>().begin();
  for (const LabelledBox& box : boxes)
    out = std::ranges::copy(
              std::array{box.left, box.top, box.right, box.bottom, static_cast<double>(box.label)},
              out)
              .out;
  return tensor;
}

void replace_boxes(const Tensor& result, Size size, BoxList& boxes) {
  if (result.dtype != DType::kFloat64 || result.shape.size() != 2 || result.shape[1] != kBoxNumbers)
    fail<MisfitError>("a JointLambda gave boxes of the shape {}. Return float64 of (count, 5)",
                      shape_text(result.shape));
  boxes.clear();
  for (std::span<const double> left = result.values<double>(); !left.empty();
       left = left.subspan(kBoxNumbers)) {
    if (!(std::abs(left[0] + left[1] + left[2] + left[3] + left[4]) < 1e15) || left[2] < left[0] ||
        left[3] < left[1]) {
      fail<MisfitError>(
          "a JointLambda gave a box from ({:g}, {:g}) to ({:g}, {:g}). Return left, top, right and "
          "bottom",
          left[0], left[1], left[2], left[3]);
    }
    boxes.push_back({left[0], left[1], left[2], left[3], std::llround(left[4])});
  }
  repair(boxes, size);
}

void call_jointly(const transforms::JointLambda& lambda, Picture& picture, Random& random) {
  Geometry& geometry = picture.geometry();
  transforms::Sample sample{pixels_of(picture), {}, {}};
  for (Overlay* mask : geometry.masks()) sample.masks.push_back(mask->moved(geometry));
  for (const BoxList* boxes : geometry.boxes()) sample.boxes.push_back(tensor_of(*boxes));
  const transforms::Sample result = lambda.fn(sample, random.bits());
  if (result.masks.size() != sample.masks.size() || result.boxes.size() != sample.boxes.size()) {
    fail<MisfitError>(
        "a JointLambda was given {} masks and {} lists of boxes, but gave {} and {}. Return as "
        "many",
        sample.masks.size(), sample.boxes.size(), result.masks.size(), result.boxes.size());
  }
  replace_pixels(result.image, picture);
  geometry.restart(picture.size());
  for (std::size_t i = 0; i < result.masks.size(); ++i)
    geometry.masks()[i]->replace(result.masks[i], picture.size());
  for (std::size_t i = 0; i < result.boxes.size(); ++i)
    replace_boxes(result.boxes[i], picture.size(), *geometry.boxes()[i]);
}

// The code is taken to keep the size, but is free not to.
void note_code(const std::string& name, bool keeps_geometry, ImageSpec& spec) {
  spec.size.reset();
  if (keeps_geometry) return;
  spec.traits.moves_unseen = name;
  spec.random_size_by = {};
}

}  // namespace

Step make_step(const transforms::NamedLambda& lambda, ImageSpec& spec) {
  if (!lambda.fn) fail<ConfigError>("Lambda needs a function.");
  spec.check_has_levels(lambda.name);
  note_code(lambda.name, lambda.keeps_geometry, spec);
  return std::bind_front(call_lambda, lambda);
}

Step make_step(const transforms::Lambda& lambda, ImageSpec& spec) {
  return make_step(transforms::NamedLambda{lambda.fn, lambda.keeps_geometry, "A Lambda"}, spec);
}

Step make_step(const transforms::JointLambda& lambda, ImageSpec& spec) {
  if (!lambda.fn) fail<ConfigError>("JointLambda needs a function.");
  spec.check_has_levels("JointLambda");
  spec.traits.has_joint_code = true;
  spec.size.reset();
  spec.random_size_by = {};
  return std::bind_front(call_jointly, lambda);
}

Step make_step(const transforms::FloatLambda& lambda, ImageSpec& spec) {
  const OutputFormat format = spec.format(DType::kFloat32, Layout::kNhwc);
  note_code(lambda.name, lambda.keeps_geometry, spec);
  spec.normalized = true;
  spec.ended_by = lambda.name;
  return std::bind_front(call_on_floats, lambda, format);
}

}  // namespace infeed::image
