#include "image/jpeg/step_tables.h"

#include <algorithm>
#include <utility>

namespace infeed::image::jpeg {
namespace {

// Fills a table with steps of at most `most_known` positions before their last symbol.
struct StepFiller {
  // Those whose index begins with `prefix`. That holds the coefficients of `before` whole, and
  // leaves `spare` bits. NOLINTNEXTLINE(misc-no-recursion): `most_known` deep.
  void add_symbol(const Step& before, int prefix, int spare) const {
    for (std::size_t i = 0; i < table.codes().size() && table.codes()[i].length <= spare; ++i) {
      const Code code = table.codes()[i];
      const int size = code.size(is_dc);
      const int left = spare - code.length;
      const int bits = before.bits + code.length + size;
      // The index must have the first bit of the magnitude, which is its sign.
      if (!fits_a_step(code, is_dc) || bits > Step::kMostBits || (size > 0 && left == 0)) continue;
      const int path = prefix << code.length | table.bits_of(i);
      const int position = before.advance / 2 + code.run();
      const bool ends = !is_dc && code.symbol == 0;
      Step step{static_cast<std::uint8_t>(bits),
                static_cast<std::int8_t>(ends ? Step::kEndsBlock : 2 * (position + 1)),
                static_cast<std::int16_t>((is_dc ? kDcBias : 0) - (path << size)), before.known};
      Step* const first = steps + (path << left);
      const int negatives = size == 0 ? 0 : 1 << (left - 1);
      std::fill(first + negatives, first + (1 << left), step);
      step.offset = static_cast<std::int16_t>(step.offset - ((1 << size) - 1));
      std::fill_n(first, negatives, step);

      if (size == 0 || size > 7 || position >= most_known || left - size < 2) continue;
      for (int magnitude = 0; magnitude < 1 << size; ++magnitude) {
        step.known[position] = static_cast<std::int8_t>(
            signed_value(static_cast<std::uint64_t>(magnitude) << (64 - size), size));
        add_symbol(step, path << size | magnitude, left - size);
      }
    }
  }

  const HuffmanTable& table;
  bool is_dc;
  int most_known;
  Step* steps;
};

}  // namespace

int StepTables::index_bits(Kind kind, int slot) const {
  return kind != kAc ? 8 : (has_vector_reader_ ? 9 : 11) - (slot == 0 ? 0 : 1);
}

std::uint16_t StepTables::selector_of(Kind kind, int slot) const {
  constexpr std::array kStarts{0, 256 + 64, 256 + 2048 + 2 * 64};
  return static_cast<std::uint16_t>(slot * kStepsPerSlot + kStarts[kind] + 64 -
                                    index_bits(kind, slot));
}

void StepTables::build(Kind kind, int slot) {
  Step* const steps = &steps_[selector_of(kind, slot)];
  std::fill_n(steps, 1 << index_bits(kind, slot), Step{});
  StepFiller{kind == kDc ? dc_codes_[slot] : ac_codes_[slot], kind == kDc,
             kind == kAc ? Step::kMostKnown : 0, steps}
      .add_symbol({}, 0, index_bits(kind, slot));
}

void StepTables::assign(const Parser& parser, bool has_vector_reader) {
  if (std::exchange(has_vector_reader_, has_vector_reader) != has_vector_reader) {
    ac_codes_ = {};
    blocks_ = {};
  }
  decltype(blocks_) blocks;
  int count = 0;
  for (int i = 0; i < parser.scan().component_count; ++i) {
    const auto [index, dc, ac] = parser.scan().components[i];
    if (dc_codes_[dc].assign(parser.huffman_table(TableClass::kDc, dc))) build(kDc, dc);
    if (ac_codes_[ac].assign(parser.huffman_table(TableClass::kAc, ac))) {
      build(kAc, ac);
      build(kLastAc, ac);
    }
    const Size size = parser.blocks_per_mcu(i);
    for (int block = 0; block < size.height * size.width; ++block) blocks[count++] = {i, dc, ac};
  }
  blocks_per_mcu_ = count;
  if (std::exchange(blocks_, blocks) != blocks) lay_out_selectors();
  has_vector_codes_ = false;
  if (has_vector_reader) assign_vector_codes(parser);
}

void StepTables::assign_vector_codes(const Parser& parser) {
  const BlockOfMcu& last = blocks_[blocks_per_mcu_ - 1];
  const auto [height, width] = parser.blocks_per_mcu(0);
  const BlockOfMcu& second = blocks_[height * width % blocks_per_mcu_];
  has_vector_codes_ = second.dc_table == last.dc_table && second.ac_table == last.ac_table &&
                      parser.file().size() <= VectorCodes::kMostFileBytes;
  vector_codes_.assign(false, dc_codes(0), ac_codes(0));
  vector_codes_.assign(true, dc_codes_[last.dc_table], ac_codes_[last.ac_table]);
  vector_codes_.mcu_values = blocks_per_mcu_ * kBlockArea;
  vector_codes_.chroma_values = (blocks_per_mcu_ - height * width) * kBlockArea;
}

void StepTables::lay_out_selectors() {
  for (int block = 0; block < std::ssize(selectors_) / kBlockArea; ++block) {
    const BlockOfMcu& tables = blocks_[block % blocks_per_mcu_];
    std::uint16_t* next = &selectors_[static_cast<std::size_t>(block) * kBlockArea];
    *next++ = selector_of(kDc, tables.dc_table);
    next = std::fill_n(next, kBlockArea - 1 - Step::kMostKnown, selector_of(kAc, tables.ac_table));
    std::fill_n(next, Step::kMostKnown, selector_of(kLastAc, tables.ac_table));
  }
}

}  // namespace infeed::image::jpeg
