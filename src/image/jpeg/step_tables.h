#pragma once

#include <array>
#include <cstdint>

#include "image/jpeg/huffman.h"
#include "image/jpeg/vector_codes.h"

namespace infeed::image::jpeg {

// A DC coefficient is first decoded as its difference plus this. No AC coefficient that strays
// into its place is half as large, so the bias shows that the block began where it should.
inline constexpr int kDcBias = 1 << 14;
inline constexpr int kWidestDc = 13;

// What the next few bits mean: up to five coefficients, or up to four and the end of the block. The
// magnitude of the last may reach past the bits looked up, so it is read from the stream.
struct alignas(8) Step {
  static constexpr int kMostBits = 19;
  static constexpr int kMostKnown = 4;
  static constexpr std::int8_t kEndsBlock = -1;

  std::uint8_t bits = 0;    // Used up. Zero if they must be decoded a symbol at a time.
  std::int8_t advance = 0;  // In bytes of a DenseBlock, or kEndsBlock.
  std::int16_t offset = 0;  // From those bits, as a number, to the last coefficient.
  std::array<std::int8_t, kMostKnown> known{};  // The next positions, as far as the last.
};

// Of AC symbols without a magnitude, only the usual end of a block does.
constexpr bool fits_a_step(Code code, bool is_dc) {
  const int size = code.size(is_dc);
  return size <= (is_dc ? kWidestDc : 10) && code.length + size <= Step::kMostBits &&
         (size != 0 || code.symbol == 0);
}

// The tables of one scan, laid out so that decoding needs no branch to go from block to block. They
// are kept for the next scan, since many cameras and programs always write the same ones.
class StepTables {
 public:
  // So many blocks from the start of an MCU have their selectors.
  static constexpr int kMostBlocksAtOnce = 24;

  // Where vectors decode most of the data, small tables of steps will do, and are quicker to make.
  void assign(const Parser& parser, bool has_vector_reader);

  int blocks_per_mcu() const { return blocks_per_mcu_; }
  int component_of(int block) const { return blocks_[block].component; }
  const HuffmanTable& dc_codes(int block) const { return dc_codes_[blocks_[block].dc_table]; }
  const HuffmanTable& ac_codes(int block) const { return ac_codes_[blocks_[block].ac_table]; }

  // For each coefficient of a run of MCUs, the selector of the table that decodes it.
  const std::uint16_t* selectors() const { return selectors_.data(); }

  // A selector is the index of its table's first step, and its low bits are the table's shift too.
  const Step* steps() const { return steps_.data(); }

  // Unless the components after the first have different tables, or the file is huge.
  bool has_vector_codes() const { return has_vector_codes_; }
  const VectorCodes& vector_codes() const { return vector_codes_; }

 private:
  struct BlockOfMcu {
    int component = -1;  // Of the scan.
    int dc_table = 0;
    int ac_table = 0;

    bool operator==(const BlockOfMcu&) const = default;
  };

  // The last positions of a block take one symbol a step. A full block has no code to end it, so
  // a longer step might run on into the next.
  enum Kind { kDc, kAc, kLastAc };

  static constexpr int kSlots = 4;
  static constexpr int kStepsPerSlot = 256 + 2048 + 256 + 3 * 64;

  int index_bits(Kind kind, int slot) const;
  std::uint16_t selector_of(Kind kind, int slot) const;
  void build(Kind kind, int slot);
  void lay_out_selectors();
  void assign_vector_codes(const Parser& parser);

  std::array<Step, std::size_t{kSlots} * kStepsPerSlot> steps_;
  std::array<std::uint16_t, std::size_t{kMostBlocksAtOnce} * kBlockArea> selectors_{};
  std::array<HuffmanTable, kSlots> dc_codes_;
  std::array<HuffmanTable, kSlots> ac_codes_;
  std::array<BlockOfMcu, kMostBlocksPerMcu> blocks_;
  int blocks_per_mcu_ = 0;
  VectorCodes vector_codes_;
  bool has_vector_reader_ = false;
  bool has_vector_codes_ = false;
};

}  // namespace infeed::image::jpeg
