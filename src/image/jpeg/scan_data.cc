#include "image/jpeg/scan_data.h"

#include <algorithm>

#include "image/jpeg/entropy.h"
#include "image/jpeg/parser.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/jpeg/scan_data.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace infeed::image::jpeg::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Copies up to the next marker, and leaves `rest` there, or empty. Gives the end of the copy.
std::uint8_t* unstuff(Bytes& rest, std::uint8_t* out) {
  const hn::ScalableTag<std::uint8_t> d;
  constexpr std::ptrdiff_t kLanes = hn::MaxLanes(d);
  const std::uint8_t* in = rest.data();
  const std::uint8_t* const end = in + rest.size();
  while (true) {
    for (; end - in >= kLanes; in += kLanes, out += kLanes) {
      const auto bytes = hn::LoadU(d, in);
      hn::StoreU(bytes, d, out);
      if (const auto found = hn::FindFirstTrue(d, bytes == hn::Set(d, 0xFF)); found >= 0) {
        in += found;
        out += found;
        break;
      }
    }
    while (in < end && *in != 0xFF) *out++ = *in++;
    while (end - in > 1 && in[1] == 0xFF) ++in;
    if (end - in <= 1 || in[1] != 0) break;
    *out++ = 0xFF;
    in += 2;
  }
  rest = {end - in <= 1 ? end : in, end};
  return out;
}

}  // namespace infeed::image::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infeed::image::jpeg {

HWY_EXPORT(unstuff);

void ScanData::read(Bytes file, std::size_t offset, int most_intervals) {
  Bytes rest = file.subspan(offset);
  std::uint8_t* const begin = bytes_.reset(rest.size() + kEntropyPadding).data();
  std::uint8_t* out = begin;
  intervals_.clear();
  for (int index = 0;; ++index, rest = rest.subspan(2)) {
    const std::int64_t first_bit = 8 * (out - begin);
    out = HWY_DYNAMIC_DISPATCH(unstuff)(rest, out);
    intervals_.push_back({first_bit, 8 * (out - begin), file.size() - rest.size()});
    if (index + 1 == most_intervals || rest.empty() || rest[1] != kFirstRestartMarker + index % 8)
      break;
  }
  std::fill_n(out, kEntropyPadding, 0);
  bytes_.resize(out - begin);
}

}  // namespace infeed::image::jpeg
#endif
