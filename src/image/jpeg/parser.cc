#include "image/jpeg/parser.h"

#include <algorithm>
#include <numeric>
#include <string_view>

#include "base/fail.h"
#include "base/words.h"
#include "image/exif.h"
#include "image/jpeg/libjpeg.h"
#include "image/limits.h"

namespace infeed::image::jpeg {
namespace {

using std::string_view_literals::operator""sv;

enum Marker : std::uint8_t {
  kTemporary = 0x01,
  kBaseline = 0xC0,
  kExtended = 0xC1,
  kProgressive = 0xC2,
  kHuffmanTables = 0xC4,
  kArithmetic = 0xC9,
  kArithmeticProgressive = 0xCA,
  kArithmeticConditioning = 0xCC,
  kLastFrameKind = 0xCF,
  kStartOfImage = 0xD8,
  kEndOfImage = 0xD9,
  kStartOfScan = 0xDA,
  kQuantTables = 0xDB,
  kLineCount = 0xDC,
  kRestartInterval = 0xDD,
  kJfif = 0xE0,
  kExif = 0xE1,
  kAdobe = 0xEE,
  kLastApplication = 0xEF,
  kComment = 0xFE,
};

void require(bool valid, std::string_view part) {
  if (!valid) fail<DataError>("the JPEG is corrupt: its {} is not valid", part);
}

}  // namespace

void fail_truncated(Bytes file) {
  fail<DataError>("the JPEG is truncated: it ends after {}, before its last row",
                  counted(std::ssize(file), "byte"));
}

Parser::Parser(Bytes file, const ImageLimits& limits) : file_(file), limits_(limits) {
  if (!next_scan(offset_)) fail_truncated(file_);
  if (frame_.component_count != kMostComponents) lay_out_planes();
}

bool Parser::next_scan(std::size_t offset) {
  offset_ = offset;
  while (const std::optional<std::uint8_t> found = next_marker()) {
    const std::uint8_t marker = *found;
    if (marker == kEndOfImage) break;
    if (marker == kTemporary || is_restart_marker(marker)) continue;
    if (marker == kStartOfScan) {
      read_scan(segment());
      return true;
    }
    if (marker == kHuffmanTables) {
      read_huffman_tables(segment());
    } else if (marker == kQuantTables) {
      read_quant_tables(segment());
    } else if (marker == kRestartInterval) {
      const Bytes interval = segment();
      require(interval.size() == 2, "restart interval");
      restart_interval_ = load_big_endian16(interval.data());
    } else if (marker == kComment || marker == kLineCount || marker == kArithmeticConditioning) {
      segment();
    } else if (marker >= kJfif && marker <= kLastApplication) {
      read_application_segment(marker, segment());
    } else if (marker >= kBaseline && marker <= kLastFrameKind) {
      read_frame(marker, segment());
    } else {
      fail<DataError>("the JPEG is corrupt: it has a stray marker 0xFF{:02X} at byte {}", marker,
                      with_commas(static_cast<std::int64_t>(offset_) - 2));
    }
  }
  return false;
}

// Junk between segments is common and harmless, so it is passed over.
std::optional<std::uint8_t> Parser::next_marker() {
  for (; offset_ + 1 < file_.size(); ++offset_) {
    const std::uint8_t marker = file_[offset_ + 1];
    if (file_[offset_] == 0xFF && marker != 0xFF && marker != 0) {
      offset_ += 2;
      return marker;
    }
  }
  return std::nullopt;
}

Bytes Parser::segment() {
  if (offset_ + 2 > file_.size()) fail_truncated(file_);
  const std::size_t length = std::max(load_big_endian16(&file_[offset_]), 2);
  if (offset_ + length > file_.size()) fail_truncated(file_);
  const Bytes payload = file_.subspan(offset_ + 2, length - 2);
  offset_ += length;
  return payload;
}

void Parser::read_frame(std::uint8_t marker, Bytes segment) {
  if (marker == kProgressive) {
    frame_.coding = Coding::kProgressive;
  } else if (marker == kArithmetic || marker == kArithmeticProgressive) {
    frame_.coding = Coding::kArithmetic;
  } else if (marker != kBaseline && marker != kExtended) {
    fail<DataError>(
        "the JPEG is lossless or hierarchical (marker 0xFF{:02X}), which infeed "
        "does not read",
        marker);
  }
  require(frame_.component_count == 0 && segment.size() >= 6, "frame header");
  if (segment[0] != 8) {
    fail<DataError>("the JPEG has {}-bit samples, and infeed reads only 8-bit JPEGs", segment[0]);
  }
  const Size size =
      checked_size(load_big_endian16(&segment[3]), load_big_endian16(&segment[1]), limits_);
  frame_.image.width = size.width;
  frame_.image.height = size.height;

  const int count = segment[5];
  if (count != 1 && count != 3 && count != 4) {
    fail<DataError>("the JPEG has {} components, and infeed reads those with 1, 3 or 4", count);
  }
  require(std::ssize(segment) == 6 + 3 * count, "frame header");
  frame_.component_count = count;
  for (int i = 0; i < count; ++i) {
    const Bytes fields = segment.subspan(6 + 3 * i);
    Component& component = frame_.components[i];
    component = {fields[0], fields[1] >> 4, fields[1] & 15, fields[2]};
    require(component.blocks_x >= 1 && component.blocks_x <= 4 && component.blocks_y >= 1 &&
                component.blocks_y <= 4 && component.quant_table < 4,
            "frame header");
  }
}

void Parser::read_quant_tables(Bytes segment) {
  while (!segment.empty()) {
    const std::size_t entry_bytes = segment[0] >> 4 == 0 ? 1 : 2;
    const std::size_t slot = segment[0] & 15;
    const std::size_t length = 1 + entry_bytes * kBlockArea;
    require(slot < quant_tables_.size() && segment.size() >= length, "quantization table");
    QuantTable& table = quant_tables_[slot].emplace();
    for (std::size_t i = 0; i < kBlockArea; ++i) {
      const std::uint8_t* entry = &segment[1 + i * entry_bytes];
      table[kZigzagPositions[i]] =
          static_cast<std::uint16_t>(entry_bytes == 1 ? *entry : load_big_endian16(entry));
    }
    segment = segment.subspan(length);
  }
}

void Parser::read_huffman_tables(Bytes segment) {
  constexpr std::size_t kHeadBytes = 17;
  while (!segment.empty()) {
    const std::size_t table_class = segment[0] >> 4;
    const std::size_t slot = segment[0] & 15;
    require(table_class < 2 && slot < 4 && segment.size() >= kHeadBytes, "Huffman table");
    HuffmanSpec& spec = huffman_tables_[table_class][slot].emplace();
    std::copy_n(&segment[1], spec.counts.size(), spec.counts.begin());
    const auto total = std::accumulate(spec.counts.begin(), spec.counts.end(), std::size_t{0});
    require(total <= spec.symbols.size() && segment.size() >= kHeadBytes + total, "Huffman table");
    std::copy_n(segment.begin() + kHeadBytes, total, spec.symbols.begin());
    segment = segment.subspan(kHeadBytes + total);
  }
}

void Parser::read_application_segment(std::uint8_t marker, Bytes segment) {
  const std::string_view text = as_text(segment);
  if (marker == kJfif && text.size() >= 14 && text.starts_with("JFIF\0"sv)) {
    saw_jfif_ = true;
  } else if (marker == kAdobe && text.size() >= 12 && text.starts_with("Adobe")) {
    adobe_transform_ = segment[11];
  } else if (marker == kExif && !saw_exif_ && text.starts_with("Exif\0\0"sv)) {
    saw_exif_ = true;
    frame_.image.orientation = exif_orientation(segment);
  }
}

void Parser::read_scan(Bytes segment) {
  check_scans(++frame_.image.scans, limits_);
  const int count = segment.empty() ? 0 : segment[0];
  require(count >= 1 && count <= frame_.component_count && std::ssize(segment) == 4 + 2 * count,
          "scan header");
  scan_.component_count = count;
  std::array<bool, kMostComponents> taken{};  // Some encoders give every component the same id.
  int blocks = 0;
  for (int i = 0; i < count; ++i) {
    const int id = segment[1 + 2 * i];
    const int tables = segment[2 + 2 * i];
    int index = 0;
    while (index < frame_.component_count && (frame_.components[index].id != id || taken[index])) {
      ++index;
    }
    require(index < frame_.component_count && tables >> 4 < 4 && (tables & 15) < 4, "scan header");
    taken[index] = true;
    scan_.components[i] = {index, tables >> 4, tables & 15};
    blocks += frame_.components[index].blocks_x * frame_.components[index].blocks_y;
  }
  require(count == 1 || blocks <= kMostBlocksPerMcu, "scan header");
  const Bytes band = segment.last(3);
  scan_.first = band[0];
  scan_.last = band[1];
  scan_.bit_before = band[2] >> 4;
  scan_.bit = band[2] & 15;
}

void Parser::lay_out_planes() {
  ImageHeader& image = frame_.image;
  const std::span components = std::span(frame_.components).first(frame_.component_count);
  const int most_x = std::ranges::max(components, {}, &Component::blocks_x).blocks_x;
  const int most_y = std::ranges::max(components, {}, &Component::blocks_y).blocks_y;
  frame_.mcus_x = divide_up(image.width, most_x * kBlockSide);
  frame_.mcus_y = divide_up(image.height, most_y * kBlockSide);
  for (std::size_t i = 0; i < components.size(); ++i) {
    if (most_x % components[i].blocks_x != 0 || most_y % components[i].blocks_y != 0) {
      fail<DataError>(
          "the JPEG's components are sampled at fractional ratios, which infeed does "
          "not read");
    }
    PlaneHeader& plane = image.planes[i];
    plane.step_x = most_x / components[i].blocks_x;
    plane.step_y = most_y / components[i].blocks_y;
    plane.width = divide_up(image.width, plane.step_x);
    plane.height = divide_up(image.height, plane.step_y);
  }

  // The standard leaves the colour space open; this is libjpeg's guess.
  image.encoding = Encoding::kCoefficients;
  if (components.size() == 1) return;
  const bool named_rgb =
      components[0].id == 'R' && components[1].id == 'G' && components[2].id == 'B';
  const bool rgb = !saw_jfif_ && (adobe_transform_ ? *adobe_transform_ == 0 : named_rgb);
  image.colour = rgb ? Colour::kRgb : Colour::kYCbCr;
}

Size Parser::mcus() const {
  if (scan_.component_count > 1) return {frame_.mcus_y, frame_.mcus_x};
  const PlaneHeader& plane = frame_.image.planes[scan_.components[0].index];
  return {blocks_in(plane.height), blocks_in(plane.width)};
}

int Parser::mcus_per_interval() const {
  const int all = mcus().height * mcus().width;
  return restart_interval_ > 0 ? std::min(restart_interval_, all) : all;
}

Size Parser::pixels_per_mcu() const {
  const PlaneHeader& plane = frame_.image.planes[scan_.components[0].index];
  const auto [height, width] = blocks_per_mcu(0);
  return {height * plane.step_y * kBlockSide, width * plane.step_x * kBlockSide};
}

Size Parser::blocks_per_mcu(int component_of_scan) const {
  if (scan_.component_count == 1) return {1, 1};
  const Component& component = frame_.components[scan_.components[component_of_scan].index];
  return {component.blocks_y, component.blocks_x};
}

const QuantTable& Parser::quant_table(int component) const {
  const auto& table = quant_tables_[frame_.components[component].quant_table];
  if (!table) fail<DataError>("the JPEG is corrupt: a quantization table is missing");
  return *table;
}

const HuffmanSpec& Parser::huffman_table(TableClass table_class, int slot) const {
  const auto& table = huffman_tables_[static_cast<int>(table_class)][slot];
  if (table) return *table;
  // Motion JPEG frames leave their tables out, and mean the standard's examples.
  if (slot > 1) fail<DataError>("the JPEG is corrupt: a Huffman table is missing");
  return standard_huffman_table(table_class, slot);
}

}  // namespace infeed::image::jpeg
