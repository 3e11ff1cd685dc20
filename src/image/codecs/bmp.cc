#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <vector>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "base/words.h"
#include "image/codecs/codecs.h"
#include "image/limits.h"

namespace infeed::image {
namespace {

constexpr std::uint32_t kFileHeaderBytes = 14;
constexpr std::uint32_t kCoreHeaderBytes = 12;
constexpr std::uint32_t kInfoHeaderBytes = 40;
constexpr std::uint32_t kMaskBytes = 12;

enum Compression : std::uint32_t { kPlain, kRunLength8, kRunLength4, kBitFields };

struct InfoHeader {
  std::uint32_t bytes = kInfoHeaderBytes;
  std::int32_t width = 0;
  std::int32_t height = 0;  // Negative where the top row comes first.
  std::uint16_t planes = 1;
  std::uint16_t bits = 0;
  std::uint32_t compression = kPlain;
  std::uint32_t unused[3] = {};
  std::uint32_t colours = 0;
  std::uint32_t important_colours = 0;
};
static_assert(sizeof(InfoHeader) == kInfoHeaderBytes);

class BmpFile {
 public:
  explicit BmpFile(Bytes file) : file_(file) {}

  Bytes part(std::uint64_t offset, std::uint64_t length) const {
    if (offset + length > file_.size()) {
      fail<DataError>("the BMP is truncated: it ends after {}", counted(std::ssize(file_), "byte"));
    }
    return file_.subspan(offset, length);
  }

  template <class T>
  T at(std::uint64_t offset) const {
    return load<T>(part(offset, sizeof(T)).data());
  }

  InfoHeader info() const {
    if (at<std::uint32_t>(kFileHeaderBytes) != kCoreHeaderBytes) {
      return at<InfoHeader>(kFileHeaderBytes);
    }
    return {kCoreHeaderBytes, at<std::uint16_t>(18), at<std::uint16_t>(20), 1,
            at<std::uint16_t>(24)};
  }

 private:
  Bytes file_;
};

// To a byte a pixel. Pixels that the runs pass over keep the first colour.
void expand_runs(const BmpFile& file, std::uint64_t at, bool nibbles, Size size, std::size_t stride,
                 std::uint8_t* out) {
  std::int64_t x = 0;
  std::int64_t y = 0;
  const auto put = [&](int pair, int i) {
    const int index = nibbles ? (pair >> (i % 2 == 0 ? 4 : 0)) & 15 : pair;
    if (x < size.width) out[y * stride + x] = static_cast<std::uint8_t>(index);
    ++x;
  };
  while (y < size.height && (y + 1 < size.height || x < size.width)) {
    const int count = file.at<std::uint8_t>(at++);
    const int value = file.at<std::uint8_t>(at++);
    if (count != 0) {
      for (int i = 0; i < count; ++i) put(value, i);
    } else if (value == 0) {
      x = 0;
      ++y;
    } else if (value == 1) {
      break;
    } else if (value == 2) {
      x += file.at<std::uint8_t>(at++);
      y += file.at<std::uint8_t>(at++);
    } else {
      const Bytes literal = file.part(at, nibbles ? divide_up(value, 2) : value);
      for (int i = 0; i < value; ++i) put(literal[nibbles ? i / 2 : i], i);
      at += round_up(literal.size(), 2);
    }
  }
}

using Rgb = std::array<std::uint8_t, 3>;

// One colour's bits within a pixel of 16, 24 or 32.
class BitField {
 public:
  explicit BitField(std::uint32_t mask)
      : mask_(mask), shift_(std::countr_zero(mask)), bits_(std::popcount(mask)) {
    if (bits_ < 1 || bits_ > 8 || !std::has_single_bit(std::uint64_t{mask >> shift_} + 1))
      fail<DataError>("the BMP is corrupt (a colour's mask is not a run of 1 to 8 bits)");
  }

  // Its bits are repeated, so that the largest value is 255.
  std::uint8_t level_in(std::uint32_t pixel) const {
    std::uint32_t level = (pixel & mask_) >> shift_ << (8 - bits_);
    for (int filled = bits_; filled < 8; filled *= 2) level |= level >> filled;
    return static_cast<std::uint8_t>(level);
  }

 private:
  std::uint32_t mask_;
  int shift_;
  int bits_;
};

// What the pixels' numbers mean: a palette's indices, or bit fields.
class BmpColours {
 public:
  BmpColours(const BmpFile& file, const InfoHeader& info) : end_(kFileHeaderBytes + info.bytes) {
    if (info.compression == kBitFields) {
      constexpr std::uint64_t kMasks = kFileHeaderBytes + kInfoHeaderBytes;
      for (const std::uint32_t mask : file.at<std::array<std::uint32_t, 3>>(kMasks))
        fields_.emplace_back(mask);
      end_ = std::max(end_, kMasks + kMaskBytes);
    } else if (info.bits > 8) {
      const int bits = info.bits == 16 ? 5 : 8;
      for (const int position : {2, 1, 0})
        fields_.emplace_back(((1U << bits) - 1) << position * bits);
    } else {
      const std::uint32_t entry_bytes = info.bytes == kCoreHeaderBytes ? 3 : 4;
      const std::uint32_t count =
          info.colours != 0 ? std::min(info.colours, 256U) : 1U << info.bits;
      for (std::uint32_t i = 0; i < count; ++i, end_ += entry_bytes)
        std::ranges::reverse_copy(file.part(end_, 3), palette_[i].begin());
    }
  }

  // Where they end in the file.
  std::uint64_t end() const { return end_; }

  void convert(const std::uint8_t* row, int bits, std::span<Rgb> out) const {
    for (int x = 0; Rgb& colour : out) {
      if (fields_.empty()) {
        colour = palette_[packed_sample(row, x++, bits)];
        continue;
      }
      std::uint32_t pixel = 0;
      for (int shift = 0; shift < bits; shift += 8) pixel |= std::uint32_t{*row++} << shift;
      for (int i = 0; i < 3; ++i) colour[i] = fields_[i].level_in(pixel);
    }
  }

 private:
  std::uint64_t end_;
  std::array<Rgb, 256> palette_{};
  std::vector<BitField> fields_;
};

}  // namespace

void decode_bmp(Bytes file, const ImageLimits& limits, Canvas& canvas) {
  const BmpFile bmp(file);
  const InfoHeader info = bmp.info();
  const Size size = checked_size(info.width, std::abs(std::int64_t{info.height}), limits);
  const bool indexed = info.bits == 1 || info.bits == 4 || info.bits == 8;
  const bool direct = info.bits == 16 || info.bits == 24 || info.bits == 32;
  const bool known = indexed ? info.compression < kBitFields
                             : info.compression == kPlain || info.compression == kBitFields;
  if (info.planes != 1) fail<DataError>("the BMP is corrupt (it has {} planes)", info.planes);
  if (!known || (!indexed && !direct)) {
    fail<DataError>("the BMP has {} bits a pixel and compression {}, which infeed does not read",
                    info.bits, info.compression);
  }

  const BmpColours colours(bmp, info);
  const std::uint64_t first_pixel =
      std::max<std::uint64_t>(bmp.at<std::uint32_t>(10), colours.end());
  const bool has_runs = info.compression == kRunLength8 || info.compression == kRunLength4;
  const int bits = has_runs ? 8 : info.bits;
  const std::size_t row_bytes = divide_up(static_cast<std::size_t>(size.width) * bits, 8);
  const std::size_t stride = round_up(row_bytes, 4);
  std::vector<std::uint8_t> expanded(has_runs ? stride * size.height : 0);
  if (has_runs)
    expand_runs(bmp, first_pixel, info.compression == kRunLength4, size, stride, expanded.data());
  const Bytes rows =
      has_runs ? expanded : bmp.part(first_pixel, stride * (size.height - 1) + row_bytes);

  canvas.reset(size, 3);
  std::vector<Rgb> row(size.width);
  for (int y = 0; y < size.height; ++y) {
    colours.convert(&rows[y * stride], bits, row);
    canvas.set_row(info.height < 0 ? y : size.height - 1 - y,
                   reinterpret_cast<const std::uint8_t*>(row.data()), 3);
  }
}

}  // namespace infeed::image
