#include "image/chain.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/fail.h"
#include "image/transforms/foreign.h"

namespace infeed::image {
namespace {

DType choose_dtype(std::optional<DType> given, bool normalized) {
  const DType dtype = given.value_or(normalized ? DType::kFloat32 : DType::kUint8);
  const bool floats =
      dtype == DType::kFloat32 || dtype == DType::kFloat16 || dtype == DType::kBfloat16;
  if (!floats && dtype != DType::kUint8) {
    fail<ConfigError>("Image's dtype must be uint8, float32, float16 or bfloat16, not {}.",
                      name_of(dtype));
  }
  if (!floats && normalized) {
    fail<ConfigError>(
        "Normalize gives fractions, which uint8 cannot hold. Use float32, float16 or bfloat16, or "
        "leave Normalize out.");
  }
  return dtype;
}

// A last RandomErasing of a float image goes by the floats, unless its value can only be a level.
std::vector<transforms::Transform> with_scaling(const Image& field) {
  std::vector<transforms::Transform> all = field.transforms;
  const auto* erasing = all.empty() ? nullptr : std::get_if<transforms::RandomErasing>(&all.back());
  const bool floats = field.dtype.value_or(DType::kUint8) != DType::kUint8;
  if (floats && erasing != nullptr &&
      std::ranges::all_of(erasing->value, [](double value) { return value <= 1; })) {
    all.insert(all.end() - 1, transforms::Normalize{{0}, {1}});
  }
  return all;
}

// Gives whether it is a RandomErasing whose values, from 0 to 1, are whole levels, as they now are.
bool erase_in_levels(transforms::Transform& transform) {
  auto* erasing = std::get_if<transforms::RandomErasing>(&transform);
  if (erasing == nullptr || erasing->value.empty()) return false;
  for (double& value : erasing->value) {
    const double level = std::round(value * 255);
    if (level < 0 || level > 255 || std::abs(level - value * 255) > 1e-4) return false;
    value = level;
  }
  return true;
}

}  // namespace

Chain::Chain(const Image& field)
    : picture_options_{field.mode == ImageMode::kGrey ? 1 : 3, field.exif, field.limits},
      spec_(picture_options_.channels) {
  const auto [max_pixels, max_bytes, max_scans] = field.limits;
  if (max_pixels < 1 || max_bytes < 1 || max_scans < 1) {
    fail<ConfigError>(
        "Image's max_pixels, max_bytes and max_scans must be positive, not {}, {} and {}.",
        max_pixels, max_bytes, max_scans);
  }
  plan(field, std::nullopt);
}

Chain::Chain(const Image& field, Size bucket) : Chain(field) {
  plan(field, ImageSpec::BucketSize{named_size().value_or(bucket), bucket});
}

void Chain::plan(const Image& field, std::optional<ImageSpec::BucketSize> bucket) {
  spec_ = ImageSpec(picture_options_.channels);
  spec_.bucket = bucket;
  steps_ = make_step(with_scaling(field), spec_);
  const bool can_pad = !spec_.patched && spec_.ended_by.empty();
  if (bucket && !can_pad) {
    if (named_size() != bucket->size)
      fail<ConfigError>(
          "buckets cannot pad an image after {} has worked on its floats. Give it a size before "
          "that, as with a Letterbox.",
          spec_.patched ? "a RandomErasing" : spec_.ended_by);
    spec_.size = bucket->size;
  } else if (bucket && spec_.size != bucket->size) {
    const std::array<transforms::Transform, 1> fit{
        transforms::make_foreign(transforms::PadToFit{bucket->size, false})};
    steps_ = [own = steps_, last = make_step(fit, spec_)](Picture& picture, Random& random) {
      own(picture, random);
      last(picture, random);
    };
  }
  if (const auto size = spec_.size;
      size && std::int64_t{size->height} * size->width > field.limits.max_pixels) {
    fail<ConfigError>("The transforms give {} x {} pixels, more than Image(max_pixels={}).",
                      size->width, size->height, field.limits.max_pixels);
  }
  format_ = spec_.format(choose_dtype(field.dtype, spec_.normalized), field.layout);
}

void Chain::check_for_batches() const {
  if (spec_.random_size_by.empty()) return;
  fail<ConfigError>(
      "{} gives images of random sizes, and a batch needs one size. Put Resize((height, width)), "
      "a Letterbox or a crop after it.",
      spec_.random_size_by);
}

std::vector<std::int64_t> Chain::shape_of(Size size) const {
  std::vector<std::int64_t> shape{size.height, size.width};
  shape.insert(format_.layout == Layout::kNchw ? shape.begin() : shape.end(), format_.channels);
  if (traits().crops > 0) shape.insert(shape.begin(), traits().crops);
  return shape;
}

Image without_scaling(const Image& field) {
  const std::vector<transforms::Transform> all = with_scaling(field);
  Image unscaled = field;
  unscaled.dtype = DType::kUint8;
  unscaled.transforms.clear();
  bool scaled = false;
  bool normalized = false;
  for (transforms::Transform transform : all) {
    if (const auto* normalize = std::get_if<transforms::Normalize>(&transform)) {
      scaled = true;
      normalized =
          normalized || normalize->mean != std::vector{0.0} || normalize->std != std::vector{1.0};
      continue;
    }
    if (scaled && !std::holds_alternative<transforms::SanitizeBoundingBoxes>(transform) &&
        !std::holds_alternative<transforms::RandomHorizontalFlip>(transform) &&
        !std::holds_alternative<transforms::RandomVerticalFlip>(transform) &&
        (normalized || !erase_in_levels(transform))) {
      fail<ConfigError>(
          "normalize_on_device sends bytes, but {} comes after Normalize or works on floats. Put "
          "it earlier, or normalize on the host.",
          std::holds_alternative<transforms::Foreign>(transform)
              ? "a step such as timm's RandomErasing"
              : transform_name(transform));
    }
    unscaled.transforms.push_back(std::move(transform));
  }
  return unscaled;
}

}  // namespace infeed::image
