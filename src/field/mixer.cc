#include "field/mixer.h"

#include <algorithm>
#include <cmath>

#include "base/distributions.h"
#include "base/fail.h"
#include "image/kernels/mix.h"
#include "image/transforms/image_spec.h"

namespace infeed {
namespace {

constexpr double kMostClasses = 1 << 24;

struct Reach {
  int begin;
  int end;
};

// `middle` and `half` are shares of the side.
Reach reach_along(int side, double middle, double half) {
  const int centre = static_cast<int>(middle * side);
  const int radius = static_cast<int>(half * side);
  return {std::max(centre - radius, 0), std::min(centre + radius, side)};
}

}  // namespace

Mixer::Mixer(const std::vector<transforms::Mix>& mixes, std::vector<RowSpec>& outputs) {
  const auto count = [&](Role role) { return std::ranges::count(outputs, role, &RowSpec::role); };
  if (count(Role::kMask) > 0) fail<ConfigError>("mix cannot blend a Mask. Leave one of them out.");
  if (count(Role::kImage) == 0 || count(Role::kLabel) != 1) {
    fail<ConfigError>("mix needs an Image field and one Label, but there are {} and {}.",
                      count(Role::kImage), count(Role::kLabel));
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].role == Role::kImage)
      pictures_.push_back({i, outputs[i].picture_size(), outputs[i].format});
    if (outputs[i].role == Role::kLabel) label_ = i;
  }

  std::optional<std::int64_t> classes;
  for (const transforms::Mix& mix : mixes) {
    const auto add = [&](const auto& method) {
      image::check_range("mix's alpha", method.alpha, image::kTiny, image::kHuge);
      image::check_range("mix's label_smoothing", method.label_smoothing, 0, 1);
      if (classes && method.num_classes && method.num_classes != classes) {
        fail<ConfigError>("mix has both {} and {} as num_classes. Make them alike.", *classes,
                          *method.num_classes);
      }
      if (method.num_classes) classes = method.num_classes;
      methods_.push_back(
          {std::holds_alternative<transforms::CutMix>(mix), method.alpha, method.label_smoothing});
    };
    std::visit(add, mix);
  }
  RowSpec& label = outputs[label_];
  if (!classes && label.classes.empty())
    fail<ConfigError>("mix needs num_classes, since the data set does not name its classes.");
  classes_ = classes.value_or(std::ssize(label.classes));
  image::check_range("mix's num_classes", static_cast<double>(classes_),
                     std::max(2.0, static_cast<double>(label.classes.size())), kMostClasses);
  label.dtype = DType::kFloat32;
  label.shape = {classes_};
}

std::int64_t Mixer::label_of(Row row) const {
  return load<std::int64_t>(reinterpret_cast<const std::uint8_t*>(row[label_]));
}

void Mixer::check(Row row) const {
  if (const std::int64_t label = label_of(row); label < 0 || label >= classes_) {
    fail<MisfitError>(
        "its label is {}, but mix has the classes 0 to {}. Correct the label, or num_classes",
        label, classes_ - 1);
  }
}

void Mixer::mix(Row first, Row second, std::uint64_t key) const {
  Random random(key);
  const Method& method = methods_[random.below(methods_.size())];
  double share = symmetric_beta(method.alpha, random);
  if (method.cuts) {
    share = swap_boxes(first, second, share, random);
  } else {
    for (const auto& [output, size, format] : pictures_) {
      image::mix_both(format.dtype, first[output], second[output],
                      static_cast<std::size_t>(size.height) * size.width * format.channels,
                      static_cast<float>(share));
    }
  }
  const std::array labels{label_of(first), label_of(second)};
  write_shares(first, labels[0], labels[1], share, method.smoothing);
  write_shares(second, labels[1], labels[0], share, method.smoothing);
}

// The edges may cut a box short, so it gives the share that the first picture really keeps.
double Mixer::swap_boxes(Row first, Row second, double share, Random& random) const {
  const std::array middle{random.uniform(), random.uniform()};
  const double half = 0.5 * std::sqrt(1 - share);
  std::optional<double> kept;
  for (const auto& [output, size, format] : pictures_) {
    const auto [left, right] = reach_along(size.width, middle[0], half);
    const auto [top, bottom] = reach_along(size.height, middle[1], half);
    if (!kept)
      kept = 1 - static_cast<double>(right - left) * (bottom - top) / size.width / size.height;
    const int planes = format.layout == Layout::kNchw ? format.channels : 1;
    const std::size_t pixel_bytes = size_of(format.dtype) * format.channels / planes;
    for (int plane = 0; plane < planes; ++plane) {
      for (int y = top; y < bottom; ++y) {
        const std::size_t at =
            ((static_cast<std::size_t>(plane) * size.height + y) * size.width + left) * pixel_bytes;
        std::swap_ranges(first[output] + at, first[output] + at + (right - left) * pixel_bytes,
                         second[output] + at);
      }
    }
  }
  return kept.value();
}

void Mixer::leave_unmixed(Row row) const {
  write_shares(row, label_of(row), label_of(row), 1, methods_[0].smoothing);
}

void Mixer::write_shares(Row row, std::int64_t own, std::int64_t other, double share,
                         double smoothing) const {
  auto* shares = reinterpret_cast<float*>(row[label_]);
  const double floor = smoothing / static_cast<double>(classes_);
  std::fill_n(shares, classes_, static_cast<float>(floor));
  shares[other] = static_cast<float>(floor + (1 - smoothing) * (1 - share));
  shares[own] = static_cast<float>(floor + (1 - smoothing) * (own == other ? 1 : share));
}

}  // namespace infeed
