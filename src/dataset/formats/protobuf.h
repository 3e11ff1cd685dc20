#pragma once

#include <cstdint>
#include <exception>

#include "base/bytes.h"

// The wire format of protocol buffers, read in place.
namespace infeed::protobuf {

struct Malformed : std::exception {};

enum class WireType { kVarint = 0, kFixed64 = 1, kLengthDelimited = 2, kFixed32 = 5 };

struct Tag {
  unsigned number;
  WireType type;
};

// Each call takes from the front, and throws Malformed rather than pass the end.
class Reader {
 public:
  explicit Reader(Bytes message) : rest_(message) {}

  bool empty() const { return rest_.empty(); }

  Bytes rest() const { return rest_; }

  Bytes take(std::uint64_t size) {
    if (size > rest_.size()) throw Malformed();
    const Bytes taken = rest_.first(size);
    rest_ = rest_.subspan(size);
    return taken;
  }

  std::uint64_t varint() {
    std::uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const std::uint64_t byte = take(1)[0];
      value |= (byte & 0x7F) << shift;
      if (byte < 0x80) return value;
    }
    throw Malformed();
  }

  Tag tag() {
    const std::uint64_t both = varint();
    if (both >> 3 == 0 || both > UINT32_MAX) throw Malformed();
    return {static_cast<unsigned>(both >> 3), static_cast<WireType>(both & 7)};
  }

  Bytes length_delimited() { return take(varint()); }

 private:
  Bytes rest_;
};

}  // namespace infeed::protobuf
