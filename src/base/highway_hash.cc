#include "base/highway_hash.h"

#include <algorithm>
#include <bit>

namespace infeed {
namespace {

using HashLanes = std::array<std::uint64_t, 4>;

// Two of the four lanes, which mix only with each other until the end.
using LanePair = std::uint64_t __attribute__((vector_size(16)));
using PairBytes = std::uint8_t __attribute__((vector_size(16)));

constexpr std::size_t kPacketBytes = 32;

LanePair swap_halves(LanePair lanes) { return lanes << 32 | lanes >> 32; }

LanePair zipper_merge(LanePair lanes) {
  const auto bytes = std::bit_cast<PairBytes>(lanes);
  return std::bit_cast<LanePair>(
      __builtin_shufflevector(bytes, bytes, 3, 12, 2, 5, 14, 1, 15, 0, 11, 4, 10, 13, 9, 6, 8, 7));
}

struct HalfState {
  HalfState(LanePair key, LanePair first, LanePair second)
      : v0(first ^ key), v1(second ^ swap_halves(key)), mul0(first), mul1(second) {}

  void update(LanePair packet) {
    v1 += mul0 + packet;
    mul0 ^= (v1 & 0xFFFFFFFF) * (v0 >> 32);
    v0 += mul1;
    mul1 ^= (v0 & 0xFFFFFFFF) * (v1 >> 32);
    v0 += zipper_merge(v1);
    v1 += zipper_merge(v0);
  }

  // Before a last packet of fewer bytes.
  void add_length(std::uint64_t length) {
    using Words = std::uint32_t __attribute__((vector_size(16)));
    v0 += length << 32 | length;
    const auto words = std::bit_cast<Words>(v1);
    const auto bits = static_cast<std::uint32_t>(length);
    v1 = std::bit_cast<LanePair>(words << bits | words >> (32 - bits));
  }

  LanePair v0, v1, mul0, mul1;
};

std::array<std::uint8_t, kPacketBytes> last_packet(Bytes rest) {
  std::array<std::uint8_t, kPacketBytes> packet{};
  const Bytes odd = rest.last(rest.size() % 4);
  std::ranges::copy(rest.first(rest.size() - odd.size()), packet.begin());
  if (rest.size() >= 16) {
    std::ranges::copy(rest.last(4), packet.end() - 4);
  } else if (!odd.empty()) {
    std::ranges::copy(std::array{odd.front(), odd[odd.size() / 2], odd.back()}, &packet[16]);
  }
  return packet;
}

}  // namespace

#if defined(__x86_64__)
// Without it a byte shuffle takes dozens of instructions. The image kernels need it too.
__attribute__((target("ssse3"), flatten))
#endif
std::uint64_t highway_hash(Bytes bytes, const HashLanes& key) {
  HalfState low(LanePair{key[0], key[1]}, LanePair{0xDBE6D5D5FE4CCE2F, 0xA4093822299F31D0},
                LanePair{0x3BD39E10CB0EF593, 0xC0ACF169B5F18A8C});
  HalfState high(LanePair{key[2], key[3]}, LanePair{0x13198A2E03707344, 0x243F6A8885A308D3},
                 LanePair{0xBE5466CF34E90C6C, 0x452821E638D01377});
  const auto update = [&](const std::uint8_t* packet) {
    low.update(load<LanePair>(packet));
    high.update(load<LanePair>(packet + 16));
  };
  for (; bytes.size() >= kPacketBytes; bytes = bytes.subspan(kPacketBytes)) update(bytes.data());
  if (!bytes.empty()) {
    low.add_length(bytes.size());
    high.add_length(bytes.size());
    update(last_packet(bytes).data());
  }
  for (int round = 0; round < 4; ++round) {
    const LanePair from_low = swap_halves(low.v0);
    low.update(swap_halves(high.v0));
    high.update(from_low);
  }
  return low.v0[0] + low.v1[0] + low.mul0[0] + low.mul1[0];
}

}  // namespace infeed
