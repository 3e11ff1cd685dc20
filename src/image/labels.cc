#include "image/labels.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/fail.h"
#include "image/codecs/codecs.h"
#include "image/decoder.h"

namespace infeed::image {
namespace {

template <class Int>
void emit_as(StagedImage image, DType dtype, std::byte* bytes) {
  auto* out = reinterpret_cast<Int*>(bytes);
  const auto [height, width] = image.header().size();
  for (int y = 0; y < height; ++y, out += width) {
    const ChannelRows rows = channel_rows(image, y);
    if (image.header().plane_count() == 1) std::copy_n(rows[0], width, out);
    for (int x = 0; image.header().plane_count() == 3 && x < width; ++x) {
      const int label =
          static_cast<std::int8_t>(rows[2][x]) * 65536 + rows[1][x] * 256 + rows[0][x];
      if (static_cast<int>(static_cast<Int>(label)) != label)
        fail<MisfitError>(
            "the mask has the label {}, which {} cannot hold. Give Mask a wider dtype", label,
            name_of(dtype));
      out[x] = static_cast<Int>(label);
    }
  }
}

}  // namespace

void check_lossless(Bytes file) {
  const auto begins = [&](std::string_view signature) {
    return as_text(file).starts_with(signature);
  };
  if (begins("\x89PNG") || begins("GIF8") || begins("II") || begins("MM")) return;
  if (!has_image_signature(file)) fail<DataError>("the mask is not a PNG, GIF or TIFF image");
  fail<MisfitError>(
      "the mask is not a PNG, GIF or TIFF, and other formats may change its labels. Save it as a "
      "PNG, or read it with an Image field");
}

Labels decode_labels(Bytes file, const ImageLimits& limits) {
  check_lossless(file);
  if (file[0] == 0x89) return png_labels(file, limits);
  return file[0] == 'G' ? gif_labels(file, limits) : tiff_labels(file, limits);
}

Labels labels_of_colours(StagedImage pixels, const std::map<Fill, int>& colours) {
  const ImageHeader& header = pixels.header();
  Labels labels{header.size(), {}, header.orientation, (header.flags & ImageHeader::kTiff) != 0};
  labels.values.reserve(static_cast<std::size_t>(header.height) * header.width);
  auto last = colours.begin();
  for (int y = 0; y < header.height; ++y) {
    const auto [red, green, blue] = channel_rows(pixels, y);
    for (int x = 0; x < header.width; ++x) {
      if (const Fill colour{red[x], green[x], blue[x]}; colour != last->first)
        last = colours.find(colour);
      if (last == colours.end()) {
        fail<AdvisedError>(
            "the mask has the colour ({}, {}, {}), which is not in Mask(remap=...). Add it", red[x],
            green[x], blue[x]);
      }
      labels.values.push_back(last->second);
    }
  }
  return labels;
}

void draw_labels(const Labels& labels, int fill, Canvas& canvas) {
  const auto [lowest, highest] = std::ranges::minmax(labels.values);
  const int planes = std::min(lowest, fill) >= 0 && std::max(highest, fill) <= 255 ? 1 : 3;
  canvas.reset(labels.size, planes);
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(labels.values.data());
  for (int y = 0; y < labels.size.height; ++y)
    canvas.set_row(y, bytes + std::size_t{4} * labels.size.width * y, 4);
  canvas.header().orientation = labels.orientation;
  canvas.header().flags =
      labels.always_upright ? ImageHeader::kTiff | ImageHeader::kBandsChecked : 0;
}

Fill label_bytes(int label) { return {label & 255, label >> 8 & 255, label >> 16 & 255}; }

void emit_labels(StagedImage image, DType dtype, std::byte* out) {
  if (dtype == DType::kUint8) emit_as<std::uint8_t>(image, dtype, out);
  if (dtype == DType::kInt16) emit_as<std::int16_t>(image, dtype, out);
  if (dtype == DType::kInt32) emit_as<std::int32_t>(image, dtype, out);
  if (dtype == DType::kInt64) emit_as<std::int64_t>(image, dtype, out);
  if (dtype == DType::kFloat32) emit_as<float>(image, dtype, out);
}

std::int32_t grey_label(int red, int green, int blue) {
  if (red == green && green == blue) return red;
  fail<MisfitError>(
      "the mask has the colour ({}, {}, {}), which is no label. Save it grey or with a palette, or "
      "give Mask a remap= of its colours",
      red, green, blue);
}

}  // namespace infeed::image
