#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

namespace infeed {

static_assert(std::endian::native == std::endian::little, "cache entries are little-endian");

using Bytes = std::span<const std::uint8_t>;

template <class T>
T load(const std::uint8_t* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
void store(const T& value, std::uint8_t* to) {
  std::memcpy(to, &value, sizeof value);
}

inline int load_big_endian16(const std::uint8_t* from) { return from[0] << 8 | from[1]; }

inline std::uint32_t load_big_endian32(const std::uint8_t* from) {
  return __builtin_bswap32(load<std::uint32_t>(from));
}

inline std::uint64_t load_big_endian64(const std::uint8_t* from) {
  return __builtin_bswap64(load<std::uint64_t>(from));
}

inline std::string_view as_text(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline Bytes as_bytes(std::string_view text) {
  return {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()};
}

template <class T>
Bytes bytes_of(const T& value) {
  return {reinterpret_cast<const std::uint8_t*>(&value), sizeof value};
}

}  // namespace infeed
