#include "field/preview.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/fail.h"
#include "base/random.h"
#include "field/audio_preview.h"
#include "field/boxes_writer.h"
#include "image/font.h"
#include "image/sheet.h"

namespace infeed {
namespace {

// One row's part of a tensor, or one of its crops.
struct Part {
  const RowSpec& spec;
  const std::uint8_t* bytes;
  image::Size size{};      // Of a picture, in the batch's bucket.
  std::int64_t steps = 0;  // Of audio, likewise.

  double at(std::size_t index) const {
    return static_cast<double>(load_number(spec.dtype, bytes + index * size_of(spec.dtype)));
  }
  std::size_t pixels() const { return static_cast<std::size_t>(size.height) * size.width; }
  double at(std::size_t pixel, int channel) const {
    const int channels = spec.format.channels;
    return at(spec.format.layout == Layout::kNchw ? channel % channels * pixels() + pixel
                                                  : pixel * channels + channel % channels);
  }
};

std::uint8_t colour_of(std::int64_t label, int channel) {
  return static_cast<std::uint8_t>(48 + make_key(label, channel) % 208);
}

// Each label of a mask gets a colour of its own, and 0 is black. Other masks show their first three
// channels, from their lowest value to their highest.
image::Canvas picture_of(const Part& part) {
  const image::OutputFormat& format = part.spec.format;
  const bool is_mask = part.spec.role == Role::kMask;
  const bool has_labels = is_mask && format.channels == 1 && !is_float(format.dtype);
  double lowest = 0;
  double highest = 1e-30;
  for (std::size_t i = 0; is_mask && i < part.pixels() * format.channels; ++i) {
    lowest = std::min(lowest, part.at(i));
    highest = std::max(highest, part.at(i));
  }
  const auto level_of = [&](double value, int channel) -> double {
    if (has_labels) return value == 0 ? 0 : colour_of(static_cast<std::int64_t>(value), channel);
    if (is_mask) return 255 * (value - lowest) / (highest - lowest);
    channel %= format.channels;
    return format.dtype == DType::kUint8 ? value
                                         : (value - format.bias[channel]) / format.scale[channel];
  };
  image::Canvas canvas;
  canvas.reset(part.size, 3);
  for (int channel = 0; channel < 3; ++channel) {
    for (int y = 0; y < part.size.height; ++y) {
      std::uint8_t* row = canvas.row(channel, y);
      for (int x = 0; x < part.size.width; ++x) {
        const double level =
            level_of(part.at(static_cast<std::size_t>(y) * part.size.width + x, channel), channel);
        row[x] = static_cast<std::uint8_t>(level > 0 ? std::min(std::round(level), 255.0) : 0);
      }
    }
  }
  return canvas;
}

std::string class_name(const RowSpec& spec, std::int64_t number) {
  return number >= 0 && number < std::ssize(spec.classes) ? spec.classes[number]
                                                          : std::to_string(number);
}

// In the colour of its label, with the name in its corner where the picture is large enough.
void draw_box(const image::LabelledBox& box, std::string name, image::Canvas& canvas) {
  const image::Size size = canvas.header().size();
  const int stroke = 1 + std::max(size.height, size.width) / 400;
  const int left = static_cast<int>(box.left);
  const int top = static_cast<int>(box.top);
  const int right = std::min(static_cast<int>(std::ceil(box.right)), size.width);
  const int bottom = std::min(static_cast<int>(std::ceil(box.bottom)), size.height);
  if (size.width < 128) name.clear();
  std::ranges::replace_if(name, [](char letter) { return letter < ' ' || letter > '~'; }, '?');
  for (int y = top; y < bottom; ++y) {
    for (int x = left; x < right; ++x) {
      const auto [letter, across] = std::div((x - left) / stroke, image::kGlyphSize.width);
      const int down = (y - top) / stroke;
      const bool is_tag = letter < std::ssize(name) && down < image::kGlyphSize.height;
      if (!is_tag && std::min({x - left, y - top, right - 1 - x, bottom - 1 - y}) >= stroke)
        continue;
      const bool has_ink = is_tag && image::glyph_has_ink(name[letter], across, down);
      for (int channel = 0; channel < 3; ++channel)
        canvas.row(channel, y)[x] = has_ink ? 0 : colour_of(box.label, channel) | 64;
    }
  }
}

void draw_boxes(const Part& corners, const Part& labels, image::Canvas& canvas) {
  const image::Size unit = corners.spec.has_fractions ? canvas.header().size() : image::Size{1, 1};
  for (std::int64_t i = 0; i < labels.spec.shape[0] && labels.at(i) >= 0; ++i) {
    BoxNumbers numbers{};
    for (int k = 0; k < 4; ++k)
      numbers[k] = corners.at(4 * i + k) * (k % 2 == 0 ? unit.width : unit.height);
    image::LabelledBox box = box_from(numbers, corners.spec.box_format);
    box.label = static_cast<std::int64_t>(labels.at(i));
    box.clamp_to(canvas.header().width, canvas.header().height);
    draw_box(box, class_name(corners.spec, box.label), canvas);
  }
}

std::string several_classes_of(const Part& label) {
  std::string caption;
  for (std::int64_t number = 0; number < label.spec.shape[0]; ++number) {
    if (label.at(number) >= 0.5)
      caption += (caption.empty() ? "" : ", ") + class_name(label.spec, number);
  }
  return caption;
}

std::string caption_of(const Part& label) {
  const auto name = [&](std::int64_t number) { return class_name(label.spec, number); };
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

// A batch's tensors, row by row.
class BatchRows {
 public:
  BatchRows(const FieldWriters& writers, const std::vector<RowSpec>& outputs, const Batch& batch)
      : writers_(writers), outputs_(outputs), batch_(batch) {
    for (std::size_t output = 0; const auto& writer : writers)
      first_outputs_[writer.get()] = std::exchange(output, output + writer->outputs().size());
  }

  std::size_t size() const {
    const std::vector<std::int64_t>& shape = batch_.tensors[0].shape;
    return shape.size() - outputs_[0].shape.size() == 2 ? shape[0] * shape[1] : shape[0];
  }

  void add_to(std::size_t row, std::vector<image::Canvas>& pictures, std::string& caption) const {
    for (const auto& writer : writers_) {
      Part own = part(first_outputs_.at(writer.get()), row);
      if (own.spec.role == Role::kLabel) {
        const bool has_several = !writer->outputs()[0].shape.empty();
        caption += (caption.empty() ? "" : "\n") +
                   (has_several ? several_classes_of(own) : caption_of(own));
      }
      if (own.spec.role == Role::kAudio)
        pictures.push_back(draw_audio(own.spec, own.bytes, own.steps));
      if (own.spec.role != Role::kImage && own.spec.role != Role::kMask) continue;
      for (std::int64_t crop = 0; crop < (own.spec.shape.size() > 3 ? own.spec.shape[0] : 1);
           ++crop) {
        pictures.push_back(picture_of(own));
        own.bytes += own.pixels() * own.spec.format.channels * size_of(own.spec.dtype);
      }
      for (const FieldWriter* companion : writer->dependencies()) {
        const std::size_t output = first_outputs_.at(companion);
        if (outputs_[output].role == Role::kBoxes)
          draw_boxes(part(output, row), part(output + 1, row), pictures.back());
      }
    }
  }

  void add_clip(std::size_t row, std::vector<std::vector<std::uint8_t>>& clips) const {
    const auto wave = std::ranges::find_if(outputs_, [](const RowSpec& spec) {
      return spec.role == Role::kAudio && !spec.audio->spectrogram();
    });
    if (wave == outputs_.end()) return;
    const Part own = part(wave - outputs_.begin(), row);
    clips.push_back(wav_file_of(own.spec, own.bytes, own.steps));
  }

 private:
  Part part(std::size_t output, std::size_t row) const {
    const RowSpec& spec = outputs_[output];
    const Tensor& tensor = batch_.tensors[output];
    Part own{spec, bytes_in(tensor).data() + bytes_in(tensor).size() / size() * row};
    if (spec.role == Role::kAudio)
      own.steps = std::span(tensor.shape).last(spec.shape.size())[spec.length_axis.value()];
    if (!spec.height_axis) return own;
    const auto sides = std::span(tensor.shape).last(spec.shape.size() - *spec.height_axis);
    own.size = {static_cast<int>(sides[0]), static_cast<int>(sides[1])};
    return own;
  }

  const FieldWriters& writers_;
  const std::vector<RowSpec>& outputs_;
  const Batch& batch_;
  std::map<const FieldWriter*, std::size_t> first_outputs_;
};

}  // namespace

Preview make_preview(const FieldWriters& writers, const std::vector<RowSpec>& outputs,
                     const Batch& batch, int count) {
  constexpr int kMostShown = 1024;
  if (count < 1 || count > kMostShown)
    fail<ConfigError>("A preview's count must be from 1 to {}, not {}.", kMostShown, count);
  Preview preview{{}, {}, describe_tokens(writers, batch, count)};
  if (std::ranges::count(outputs, Role::kImage, &RowSpec::role) +
          std::ranges::count(outputs, Role::kAudio, &RowSpec::role) ==
      0) {
    if (!preview.text.empty()) return preview;
    fail<ConfigError>(
        "A preview shows images, audio or text, and the loader has no Image field, no Audio field "
        "and no tokens.");
  }
  const BatchRows rows(writers, outputs, batch);
  image::Sheet sheet;
  for (std::size_t row = 0; row < std::min<std::size_t>(rows.size(), count); ++row) {
    std::vector<image::Canvas> pictures;
    std::string caption;
    rows.add_to(row, pictures, caption);
    rows.add_clip(row, preview.clips);
    sheet.add(pictures, caption);
    preview.captions.push_back(caption);
  }
  preview.png = sheet.to_png();
  return preview;
}

}  // namespace infeed
