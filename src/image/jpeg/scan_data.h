#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/buffer.h"
#include "base/bytes.h"

namespace infeed::image::jpeg {

// The data between two markers of a scan.
struct Interval {
  std::int64_t first_bit;
  std::int64_t end_bit;
  std::size_t marker_offset;  // In the file, of the marker that ends it; or else the file's size.
};

// The entropy-coded data of a scan, less its restart markers and the zero that follows each 0xFF.
class ScanData {
 public:
  // Stops after so many intervals, or at a marker that is not the next restart marker.
  void read(Bytes file, std::size_t offset, int most_intervals);

  // kEntropyPadding zeros follow them.
  Bytes bytes() const { return bytes_.view(); }
  std::span<const Interval> intervals() const { return intervals_; }

 private:
  ByteBuffer bytes_;
  std::vector<Interval> intervals_;
};

}  // namespace infeed::image::jpeg
