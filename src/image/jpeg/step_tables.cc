#include "image/jpeg/step_tables.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace infeed::image::jpeg {
namespace {

constexpr int kWidestAcStep = 10;

// The steps that are one symbol each.
void fill_with_symbols(const HuffmanTable& table, bool is_dc, int index_bits, Step* steps) {
  std::fill_n(steps, 1 << index_bits, Step{});
  for (std::size_t i = 0; i < table.codes().size(); ++i) {
    const auto [length, symbol] = table.codes()[i];
    if (length > index_bits) break;
    const int size = is_dc ? symbol : symbol & 15;
    const int spare = index_bits - length;
    const bool fits = size <= (is_dc ? kWidestDc : kWidestAcStep) &&
                      length + size <= Step::kMostBits && (size == 0 ? symbol == 0 : spare > 0);
    if (!fits) continue;
    const int advance = is_dc ? 2 : symbol == 0 ? Step::kEndsBlock : 2 * (symbol / 16 + 1);
    const int offset = (is_dc ? kDcBias : 0) - (table.bits_of(i) << size);
    Step step{static_cast<std::uint8_t>(length + size), static_cast<std::int8_t>(advance),
              static_cast<std::int16_t>(offset)};
    Step* const first = steps + (table.bits_of(i) << spare);
    const int negatives = size == 0 ? 0 : 1 << (spare - 1);
    std::fill(first + negatives, first + (1 << spare), step);
    step.offset = static_cast<std::int16_t>(offset - ((1 << size) - 1));
    std::fill_n(first, negatives, step);
  }
}

// Lengthens the steps whose index begins with `prefix`. That holds the whole coefficients of
// `before`, and leaves `spare` bits.
// NOLINTNEXTLINE(misc-no-recursion): Step::kMostKnown deep.
void add_symbol(const HuffmanTable& table, const Step& before, int prefix, int spare, Step* steps) {
  for (std::size_t i = 0; i < table.codes().size(); ++i) {
    const auto [length, symbol] = table.codes()[i];
    if (length > spare) break;
    const int size = symbol & 15;
    const int left = spare - length;
    const int bits = before.bits + length + size;
    if (size > kWidestAcStep || bits > Step::kMostBits || (size == 0 ? symbol != 0 : left == 0))
      continue;
    const int code = prefix << length | table.bits_of(i);
    const int position = before.advance / 2 + symbol / 16;
    Step step{static_cast<std::uint8_t>(bits),
              static_cast<std::int8_t>(symbol == 0 ? Step::kEndsBlock : 2 * (position + 1)),
              static_cast<std::int16_t>(-(code << size)), before.known};
    Step* const first = steps + (code << left);
    const int negatives = size == 0 ? 0 : 1 << (left - 1);
    std::fill(first + negatives, first + (1 << left), step);
    step.offset = static_cast<std::int16_t>(step.offset - ((1 << size) - 1));
    std::fill_n(first, negatives, step);

    if (size == 0 || size > 7 || position >= Step::kMostKnown || left - size < 2) continue;
    for (int magnitude = 0; magnitude < 1 << size; ++magnitude) {
      step.known[position] = static_cast<std::int8_t>(extend(magnitude, size));
      add_symbol(table, step, code << size | magnitude, left - size, steps);
    }
  }
}

}  // namespace

std::uint16_t StepTables::selector_of(Kind kind, int slot) {
  constexpr std::array kStarts{0, 256 + 64, 256 + 2048 + 2 * 64};
  return static_cast<std::uint16_t>(slot * kStepsPerSlot + kStarts[kind] + 64 -
                                    index_bits(kind, slot));
}

void StepTables::build(Kind kind, int slot) {
  Step* const steps = &steps_[selector_of(kind, slot)];
  const int bits = index_bits(kind, slot);
  fill_with_symbols(kind == kDc ? dc_codes_[slot] : ac_codes_[slot], kind == kDc, bits, steps);
  if (kind == kAc) add_symbol(ac_codes_[slot], {}, 0, bits, steps);
}

void StepTables::assign(const Parser& parser) {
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
