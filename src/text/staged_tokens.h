#pragma once

#include <cstdint>

#include "base/buffer.h"
#include "base/bytes.h"
#include "text/encoding.h"

// The cache entry of an encoding, in words of 16 bits where those hold every id and position, or
// else of 32: the number of changes of the type id; the position and new type id of each; the ids.
// Ids that fill a row were cut, unless the last change is at their end, where it changes nothing.
namespace infeed::text {

inline constexpr int kStagedTokensVersion = 1;

class TokenPacker {
 public:
  TokenPacker(const Tokenizer& tokenizer, int max_length)
      : narrow_(tokenizer.largest_id <= 0xFFFF && max_length <= 0xFFFF), max_length_(max_length) {}

  // It adds to what is there, which must be whole words.
  void pack(const Encoding& encoding, ByteBuffer& entry) const;

  std::size_t length(Bytes entry) const;
  bool is_truncated(Bytes entry) const;

  // Both write `length` values, of 32 or 64 bits.
  template <class Out>
  void unpack_ids(Bytes entry, Out* out) const;
  template <class Out>
  void unpack_type_ids(Bytes entry, Out* out) const;

 private:
  template <class Use>
  auto with_parts(Bytes entry, Use use) const;

  bool narrow_;
  int max_length_;
};

}  // namespace infeed::text
