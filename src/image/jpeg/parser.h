#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "base/bytes.h"
#include "image/coefficients.h"
#include "infeed/fields.h"

// The marker segments of a JPEG, by ITU-T T.81, annex B.
namespace infeed::image::jpeg {

inline constexpr int kMostComponents = 4;
inline constexpr int kMostBlocksPerMcu = 10;
inline constexpr std::uint8_t kFirstRestartMarker = 0xD0;

constexpr bool is_restart_marker(std::uint8_t marker) {
  return (marker & 0xF8) == kFirstRestartMarker;
}

struct Component {
  int id = 0;
  int blocks_x = 1;  // In an interleaved MCU.
  int blocks_y = 1;
  int quant_table = 0;
};

enum class Coding { kSequential, kProgressive, kArithmetic };

struct Frame {
  // Everything but the planes' offsets. With four components only the size and orientation hold.
  ImageHeader image;
  Coding coding = Coding::kSequential;
  int component_count = 0;
  std::array<Component, kMostComponents> components{};
  int mcus_x = 0;  // Of an interleaved scan.
  int mcus_y = 0;
};

// A Huffman table as a file gives it.
struct HuffmanSpec {
  std::array<std::uint8_t, 16> counts{};  // Of codes of each length.
  std::array<std::uint8_t, 256> symbols{};

  bool operator==(const HuffmanSpec&) const = default;
};

enum class TableClass { kDc, kAc };

struct ScanComponent {
  int index = 0;  // In the frame.
  int dc_table = 0;
  int ac_table = 0;
};

struct Scan {
  int component_count = 0;
  std::array<ScanComponent, kMostComponents> components{};

  // Of a progressive scan: the zigzag positions that it covers, and their lowest bits that are
  // known before and after it. Zero stands for none before.
  int first = 0;
  int last = 0;
  int bit_before = 0;
  int bit = 0;
};

// Throws DataError for whatever breaks the standard in a way that could change the pixels.
class Parser {
 public:
  // Reads up to the data of the first scan.
  Parser(Bytes file, const ImageLimits& limits);

  // Reads from `offset`, the end of a scan's data, to the data of the next scan, if there is one.
  bool next_scan(std::size_t offset);

  Bytes file() const { return file_; }
  const ImageLimits& limits() const { return limits_; }
  const Frame& frame() const { return frame_; }
  const Scan& scan() const { return scan_; }
  std::size_t scan_offset() const { return offset_; }
  // The MCUs of the scan, and what one of its components gives to each.
  Size mcus() const;
  int mcus_per_interval() const;
  int intervals() const { return divide_up(mcus().height * mcus().width, mcus_per_interval()); }
  Size pixels_per_mcu() const;
  Size blocks_per_mcu(int component_of_scan) const;
  const QuantTable& quant_table(int component) const;
  const HuffmanSpec& huffman_table(TableClass table_class, int slot) const;

 private:
  std::optional<std::uint8_t> next_marker();
  Bytes segment();
  void read_frame(std::uint8_t marker, Bytes segment);
  void read_quant_tables(Bytes segment);
  void read_huffman_tables(Bytes segment);
  void read_application_segment(std::uint8_t marker, Bytes segment);
  void read_scan(Bytes segment);
  void lay_out_planes();

  Bytes file_;
  ImageLimits limits_;
  std::size_t offset_ = 2;
  Frame frame_;
  Scan scan_;
  int restart_interval_ = 0;
  std::array<std::optional<QuantTable>, 4> quant_tables_;
  std::array<std::array<std::optional<HuffmanSpec>, 4>, 2> huffman_tables_;
  bool saw_jfif_ = false;
  bool saw_exif_ = false;
  std::optional<int> adobe_transform_;
};

[[noreturn]] void fail_truncated(Bytes file);

}  // namespace infeed::image::jpeg
