#include "image/jpeg/huffman.h"

#include <algorithm>

#include "base/fail.h"

namespace infeed::image::jpeg {

bool HuffmanTable::assign(const HuffmanSpec& spec) {
  if (spec_ == spec) return false;
  spec_.reset();
  code_count_ = 0;
  for (int length = 1, bits = 0; length <= 16; ++length, bits <<= 1) {
    index_offsets_[length] = code_count_ - bits;
    for (int i = 0; i < spec.counts[length - 1]; ++i, ++code_count_, ++bits) {
      codes_[code_count_] = {static_cast<std::uint8_t>(length), spec.symbols[code_count_]};
      bits_[code_count_] = static_cast<std::uint16_t>(bits);
    }
    limits_[length - 1] = bits << (16 - length);
    // A code of all ones is kept free, for padding.
    if (bits >= 1 << length) fail<DataError>("the JPEG is corrupt: its Huffman table is not valid");
  }
  Code* next = short_codes_.data();
  for (int i = 0; i < code_count_ && codes_[i].length <= kShortBits; ++i)
    next = std::fill_n(next, 1 << (kShortBits - codes_[i].length), codes_[i]);
  std::fill(next, short_codes_.data() + short_codes_.size(), Code{});
  spec_ = spec;
  return true;
}

}  // namespace infeed::image::jpeg
