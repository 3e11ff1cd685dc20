#include "field/preview.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "base/random.h"
#include "image/sheet.h"

namespace infeed {
namespace {

// One row's part of a tensor.
struct Part {
  const RowSpec& spec;
  const std::uint8_t* bytes;

  double at(std::size_t index) const {
    return static_cast<double>(load_number(spec.dtype, bytes + index * size_of(spec.dtype)));
  }
};

std::uint8_t level_of(const Part& part, std::size_t pixel, int channel) {
  if (part.spec.role == Role::kMask) {  // Each label gets a colour of its own, and 0 is black.
    const auto label = static_cast<std::int64_t>(part.at(pixel));
    return label == 0 ? 0 : static_cast<std::uint8_t>(48 + make_key(label, channel) % 208);
  }
  const image::OutputFormat& format = part.spec.format;
  const auto [height, width] = part.spec.picture_size();
  channel %= format.channels;
  const double value = part.at(format.layout == Layout::kNchw
                                   ? static_cast<std::size_t>(channel) * height * width + pixel
                                   : pixel * format.channels + channel);
  const double level = format.dtype == DType::kUint8
                           ? value
                           : (value - format.bias[channel]) / format.scale[channel];
  return static_cast<std::uint8_t>(std::clamp(std::round(level), 0.0, 255.0));
}

image::Canvas picture_of(const Part& part) {
  const image::Size size = part.spec.picture_size();
  image::Canvas canvas;
  canvas.reset(size, 3);
  for (int channel = 0; channel < 3; ++channel) {
    for (int y = 0; y < size.height; ++y) {
      std::uint8_t* row = canvas.row(channel, y);
      for (int x = 0; x < size.width; ++x)
        row[x] = level_of(part, static_cast<std::size_t>(y) * size.width + x, channel);
    }
  }
  return canvas;
}

std::string caption_of(const Part& label) {
  const std::vector<std::string>& names = label.spec.classes;
  const auto name = [&](std::int64_t number) {
    return number >= 0 && number < std::ssize(names) ? names[number] : std::to_string(number);
  };
  if (label.spec.shape.empty()) return name(static_cast<std::int64_t>(label.at(0)));

  // Mixed, it has the shares of one or two classes above the floor of its smoothing.
  std::vector<std::pair<double, std::int64_t>> shares;
  shares.reserve(label.spec.shape[0]);
  for (std::int64_t number = 0; number < label.spec.shape[0]; ++number)
    shares.emplace_back(label.at(number), number);
  std::ranges::sort(shares, std::greater());
  const double floor = shares.size() > 2 ? shares.back().first : 0;
  const auto percent = std::lround(100 * (shares[1].first - floor) /
                                   std::max(shares[0].first + shares[1].first - 2 * floor, 1e-9));
  return percent == 0 ? name(shares[0].second)
                      : fmt::format("{}% {}\n{}% {}", 100 - percent, name(shares[0].second),
                                    percent, name(shares[1].second));
}

}  // namespace

Preview make_preview(const FieldWriters& writers, const std::vector<RowSpec>& outputs,
                     const Batch& batch, int count) {
  constexpr int kMostShown = 1024;
  if (count < 1 || count > kMostShown)
    fail<ConfigError>("A preview's count must be from 1 to {}, not {}.", kMostShown, count);
  Preview preview{{}, {}, describe_tokens(writers, batch, count)};
  const auto image = std::ranges::find(outputs, Role::kImage, &RowSpec::role);
  if (image == outputs.end()) {
    if (!preview.text.empty()) return preview;
    fail<ConfigError>(
        "A preview shows images or text, and the loader has no Image field and no tokens.");
  }
  const std::size_t rows = bytes_in(batch.tensors[image - outputs.begin()]).size() / image->bytes();

  image::Sheet sheet;
  for (std::size_t row = 0; row < std::min<std::size_t>(rows, count); ++row) {
    std::vector<image::Canvas> pictures;
    std::string caption;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i].length_axis) continue;
      const Part part{outputs[i], bytes_in(batch.tensors[i]).data() + row * outputs[i].bytes()};
      if (part.spec.role == Role::kImage || part.spec.role == Role::kMask)
        pictures.push_back(picture_of(part));
      if (part.spec.role == Role::kLabel)
        caption += (caption.empty() ? "" : "\n") + caption_of(part);
    }
    sheet.add(pictures, caption);
    preview.captions.push_back(caption);
  }
  preview.png = sheet.to_png();
  return preview;
}

}  // namespace infeed
