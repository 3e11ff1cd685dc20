#include "image/jpeg/vector_codes.h"

#include "image/jpeg/step_tables.h"

namespace infeed::image::jpeg {
namespace {

// Of the code that has `ones` ones, a zero, and then the inverse of the index's mantissa.
std::uint16_t entry_of(const HuffmanTable& codes, bool is_dc, int ones, int mantissa,
                       int mantissa_bits) {
  const int known = ones + 1 + mantissa_bits;
  const Code code =
      codes.decode(~(std::uint64_t{(1U << mantissa_bits) | mantissa} << (64 - known)));
  if (!code.is_valid() || code.length > known ||
      !(fits_a_step(code, is_dc) || (!is_dc && code.is_sixteen_zeros())))
    return 0;
  const int size = code.size(is_dc);
  const int advance = is_dc ? 1 : code.symbol == 0 ? kBlockArea : code.run() + 1;
  return static_cast<std::uint16_t>(advance << VectorCodes::kAdvanceShift |
                                    size << VectorCodes::kSizeShift | (code.length + size));
}

}  // namespace

void VectorCodes::assign(bool is_chroma, const HuffmanTable& dc_codes,
                         const HuffmanTable& ac_codes) {
  for (int ones = 0; ones < 16; ++ones) {
    const int exponent = (127 + 31 - ones) % 8;
    for (int mantissa = 0; mantissa < 8; ++mantissa)
      ac[is_chroma ? 1 : 0][ones / 8][exponent * 8 + mantissa] =
          entry_of(ac_codes, false, ones, mantissa, 3);
    for (int mantissa = 0; mantissa < 4 && ones < 8; ++mantissa)
      dc[exponent * 4 + mantissa][is_chroma ? 1 : 0] = entry_of(dc_codes, true, ones, mantissa, 2);
  }
}

}  // namespace infeed::image::jpeg
