#include <algorithm>
#include <cmath>
#include <string_view>
#include <vector>

#include "base/fail.h"
#include "base/words.h"
#include "image/codecs/codecs.h"
#include "image/limits.h"

// PBM, PGM and PPM are a few numbers and then bare samples. No library reads them for us:
// Read here, since libnetpbm keeps its errors in globals.
namespace infeed::image {
namespace {

class NetpbmReader {
 public:
  explicit NetpbmReader(Bytes file) : file_(file) {}

  int byte() {
    if (offset_ == file_.size()) {
      fail<DataError>("the Netpbm image is truncated: it ends after {}",
                      counted(std::ssize(file_), "byte"));
    }
    return file_[offset_++];
  }

  int digit() {
    while (true) {
      const int letter = byte();
      if (letter >= '0' && letter <= '9') return letter - '0';
      check_separator(letter);
    }
  }

  // Takes the one separator after the number too.
  std::int64_t number() {
    constexpr std::int64_t kPastAnyLimit = std::int64_t{1} << 40;
    std::int64_t value = digit();
    while (offset_ < file_.size()) {
      const int letter = byte();
      if (letter < '0' || letter > '9') {
        check_separator(letter);
        break;
      }
      value = std::min(value * 10 + (letter - '0'), kPastAnyLimit);
    }
    return value;
  }

 private:
  void check_separator(int letter) {
    if (letter == '#') {
      while (letter != '\n' && letter != '\r') letter = byte();
    } else if (letter != ' ' && (letter < '\t' || letter > '\r')) {
      fail<DataError>("the Netpbm image is corrupt: byte {} should be part of a number",
                      with_commas(static_cast<std::int64_t>(offset_) - 1));
    }
  }

  Bytes file_;
  std::size_t offset_ = 2;
};

}  // namespace

void decode_netpbm(Bytes file, const ImageLimits& limits, Canvas& canvas) {
  const int kind = file[1] - '1';
  const bool text = kind < 3;
  const bool bitmap = kind % 3 == 0;
  const int channels = kind % 3 == 2 ? 3 : 1;

  NetpbmReader reader(file);
  const std::int64_t width = reader.number();
  const Size size = checked_size(width, reader.number(), limits);
  const std::int64_t maximum = bitmap ? 1 : reader.number();
  if (maximum < 1 || maximum > 65535) {
    fail<DataError>("the Netpbm image is corrupt: its largest value is given as {}", maximum);
  }
  std::vector<std::uint8_t> levels(maximum + 1);
  for (std::int64_t i = 0; i <= maximum; ++i) {
    const double share = static_cast<double>(bitmap ? 1 - i : i) / static_cast<double>(maximum);
    levels[i] = static_cast<std::uint8_t>(std::lrint(share * 255));
  }

  int bits = 0;
  const auto next_sample = [&](std::size_t x) -> std::int64_t {
    if (text) return bitmap ? reader.digit() : reader.number();
    if (bitmap) {
      if (x % 8 == 0) bits = reader.byte();
      return bits >> (7 - x % 8) & 1;
    }
    const int first = reader.byte();
    return maximum > 255 ? first << 8 | reader.byte() : first;
  };
  canvas.reset(size, channels);
  std::vector<std::uint8_t> row(static_cast<std::size_t>(size.width) * channels);
  for (int y = 0; y < size.height; ++y) {
    for (std::size_t x = 0; x < row.size(); ++x) row[x] = levels[std::min(next_sample(x), maximum)];
    canvas.set_row(y, row.data(), channels);
  }
}

}  // namespace infeed::image
