#pragma once

#include <cstdint>

#include "base/buffer.h"
#include "base/bytes.h"
#include "text/tokenizer.h"

// The cache entry of an encoding, in words of 16 bits where those hold every id and position, or
// else of 32: the number of changes of the type id; the position and new type id of each; the ids.
// Ids that fill a row were cut, unless the last change is at their end, where it changes nothing.
namespace infeed::text {

inline constexpr int kStagedTokensVersion = 1;

class TokenPacker {
 public:
  TokenPacker(const Tokenizer::Facts& facts, int max_length)
      : narrow_(facts.largest_id <= 0xFFFF && max_length <= 0xFFFF),
        pad_id_(facts.pad_id),
        max_length_(max_length) {}

  void pack(const Encoding& encoding, ByteBuffer& decoded) const;

  // Writes `max_length` values, padded on the given side.
  void unpack(Bytes decoded, TextOutput output, std::int64_t* out,
              PaddingSide side = PaddingSide::kRight) const;

  bool is_truncated(Bytes decoded) const;

 private:
  bool narrow_;
  std::int64_t pad_id_;
  int max_length_;
};

}  // namespace infeed::text
