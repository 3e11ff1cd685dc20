#pragma once

#include <cstdint>
#include <string_view>

namespace infeed {

// What a row had that may not be what the program meant. A loader warns once of each kind.
enum class Notice {
  kTruncated,
  kRotationIgnored,
  kMaskNotTurned,
  kMorePages,
  kDecimalComma,
  kRounded,
  kNoLoss,
  kClampedBoxes,
  kEmptyBoxes,
  kExcessBoxes,
  kClipTruncated,
  kOverstatedDuration,
  kUnderstatedDuration
};

struct RecordNotice {
  Notice notice;
  std::int64_t record;
  std::int64_t count = 1;
  int part = 0;  // Of a blend.
};

// The cause and the way out, to follow the record's location.
std::string_view describe(Notice notice);

}  // namespace infeed
