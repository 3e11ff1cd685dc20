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

// As timm's cutmix_minmax, within the image.
Reach reach_within(int side, const transforms::Interval& shares, double length, double position) {
  const int least = static_cast<int>(side * shares[0]);
  const int own = least + static_cast<int>(length * (static_cast<int>(side * shares[1]) - least));
  const int begin = static_cast<int>(position * (side - own + 1));
  return {begin, begin + own};
}

// That of the Label, or without one of an Array of floats.
std::size_t find_target(const std::vector<RowSpec>& outputs) {
  const auto count = [&](Role role) { return std::ranges::count(outputs, role, &RowSpec::role); };
  if (count(Role::kMask) > 0) fail<ConfigError>("mix cannot blend a Mask. Leave one of them out.");
  if (count(Role::kBoxes) > 0) fail<ConfigError>("mix cannot blend Boxes. Leave one of them out.");
  const auto is_target = [has_label = count(Role::kLabel) > 0](const RowSpec& output) {
    return has_label ? output.role == Role::kLabel
                     : output.role == Role::kArray && output.dtype == DType::kFloat32 &&
                           output.shape.size() <= 1;
  };
  if (const auto targets = std::ranges::count_if(outputs, is_target);
      count(Role::kImage) == 0 || targets != 1) {
    fail<ConfigError>(
        "mix needs an Image field and one Label, but there are {} and {}. Without a Label, it "
        "takes one Array of float32.",
        count(Role::kImage), count(Role::kLabel));
  }
  return std::ranges::find_if(outputs, is_target) - outputs.begin();
}

}  // namespace

// Gives their num_classes.
std::optional<std::int64_t> Mixer::add_methods(const std::vector<transforms::Mix>& mixes) {
  std::optional<std::int64_t> classes;
  const auto add = [&](const auto& method) {
    check_range("mix's alpha", method.alpha, image::kTiny, image::kHuge);
    check_range("mix's label_smoothing", method.label_smoothing, 0, 1);
    check_range("mix's p", method.p, 0, 1);
    check_range("mix's weight", method.weight, 0, image::kHuge);
    if (classes && method.num_classes && method.num_classes != classes) {
      fail<ConfigError>("mix has both {} and {} as num_classes. Make them alike.", *classes,
                        *method.num_classes);
    }
    if (method.num_classes) classes = method.num_classes;
    methods_.push_back({false, method.alpha, method.label_smoothing, method.p});
    weights_.push_back(method.weight);
  };
  for (const transforms::Mix& mix : mixes) {
    std::visit(add, mix);
    const auto* cut = std::get_if<transforms::CutMix>(&mix);
    if (cut == nullptr) continue;
    if (cut->sides) check_interval("CutMix's sides", *cut->sides, 0, 1);
    methods_.back().cuts = true;
    methods_.back().sides = cut->sides;
    methods_.back().corrects_share = cut->corrects_share || cut->sides;
  }
  if (std::ranges::max(weights_) == 0) fail<ConfigError>("mix's weights are all zero.");
  return classes;
}

Mixer::Mixer(const std::vector<transforms::Mix>& mixes, std::vector<RowSpec>& outputs)
    : label_(find_target(outputs)) {
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].role != Role::kImage) continue;
    if (outputs[i].shape.size() > 3)
      fail<ConfigError>("mix cannot blend a FiveCrop or a TenCrop. Leave one of them out.");
    pictures_.push_back({i, outputs[i]});
  }
  const std::optional<std::int64_t> classes = add_methods(mixes);
  RowSpec& label = outputs[label_];
  has_several_labels_ = label.dtype == DType::kFloat32;
  if (has_several_labels_) {
    classes_ = static_cast<std::int64_t>(label.bytes() / sizeof(float));
    if (classes.value_or(classes_) == classes_) return;
    fail<ConfigError>("mix has {} as num_classes, but its target has {}. Make them alike.",
                      *classes, classes_);
  }
  if (!classes && label.classes.empty())
    fail<ConfigError>("mix needs num_classes, since the data set does not name its classes.");
  classes_ = classes.value_or(std::ssize(label.classes));
  check_range("mix's num_classes", static_cast<double>(classes_),
              std::max(2.0, static_cast<double>(label.classes.size())), kMostClasses);
  label.dtype = DType::kFloat32;
  label.shape = {classes_};
}

std::int64_t Mixer::label_of(Row row) const {
  return load<std::int64_t>(reinterpret_cast<const std::uint8_t*>(row[label_]));
}

void Mixer::check(Row row) const {
  if (has_several_labels_) return;
  if (const std::int64_t label = label_of(row); label < 0 || label >= classes_) {
    fail<MisfitError>(
        "its label is {}, but mix has the classes 0 to {}. Correct the label, or num_classes",
        label, classes_ - 1);
  }
}

void Mixer::mix(Row first, Row second, const BucketShape& bucket, std::uint64_t key) const {
  Random random(key);
  const Method& method = methods_[weighted_choice(weights_, random)];
  if (method.p < 1 && !random.chance(method.p))
    return mix_targets(first, second, 1, method.smoothing);
  double share = symmetric_beta(method.alpha, random);
  if (method.cuts) {
    share = swap_boxes(first, second, bucket, method, share, random);
  } else {
    for (const auto& [output, spec] : pictures_) {
      const image::OutputFormat& format = spec.format;
      const image::Size size = spec.picture_size(bucket);
      image::mix_both(format.dtype, first[output], second[output],
                      static_cast<std::size_t>(size.height) * size.width * format.channels,
                      static_cast<float>(share));
    }
  }
  mix_targets(first, second, share, method.smoothing);
}

// Each of several labels is smoothed towards a half, as in timm.
void Mixer::mix_targets(Row first, Row second, double share, double smoothing) const {
  if (!has_several_labels_) {
    const std::array labels{label_of(first), label_of(second)};
    write_shares(first, labels[0], labels[1], share, smoothing);
    return write_shares(second, labels[1], labels[0], share, smoothing);
  }
  auto* ours = reinterpret_cast<float*>(first[label_]);
  auto* theirs = reinterpret_cast<float*>(second[label_]);
  const auto mixed = [&](double own, double other) {
    return static_cast<float>((own * share + other * (1 - share)) * (1 - smoothing) +
                              smoothing / 2);
  };
  for (std::int64_t i = 0; i < classes_; ++i)
    std::tie(ours[i], theirs[i]) = std::pair(mixed(ours[i], theirs[i]), mixed(theirs[i], ours[i]));
}

// The edges may cut a box short, so it gives the share that the first picture really keeps.
double Mixer::swap_boxes(Row first, Row second, const BucketShape& bucket, const Method& method,
                         double share, Random& random) const {
  const std::array middle{random.uniform(), random.uniform()};
  const std::array lengths{random.uniform(), random.uniform()};
  const auto reach_of = [&](int side, int axis) {
    return method.sides ? reach_within(side, *method.sides, lengths[axis], middle[axis])
                        : reach_along(side, middle[axis], 0.5 * std::sqrt(1 - share));
  };
  std::optional<double> kept;
  if (!method.corrects_share) kept = share;
  for (const auto& [output, spec] : pictures_) {
    const image::OutputFormat& format = spec.format;
    const image::Size size = spec.picture_size(bucket);
    const auto [left, right] = reach_of(size.width, 0);
    const auto [top, bottom] = reach_of(size.height, 1);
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

void Mixer::leave_unmixed(Row row) const { mix_targets(row, row, 1, methods_[0].smoothing); }

void Mixer::write_shares(Row row, std::int64_t own, std::int64_t other, double share,
                         double smoothing) const {
  auto* shares = reinterpret_cast<float*>(row[label_]);
  const double floor = smoothing / static_cast<double>(classes_);
  std::fill_n(shares, classes_, static_cast<float>(floor));
  shares[other] = static_cast<float>(floor + (1 - smoothing) * (1 - share));
  shares[own] = static_cast<float>(floor + (1 - smoothing) * (own == other ? 1 : share));
}

}  // namespace infeed
