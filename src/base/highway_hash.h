#pragma once

#include <array>
#include <cstdint>

#include "base/bytes.h"

namespace infeed {

// The 64-bit HighwayHash (Alakuijala, Cox and Wassenberg, 2016), which Riegeli files are checked
// by.
std::uint64_t highway_hash(Bytes bytes, const std::array<std::uint64_t, 4>& key);

}  // namespace infeed
