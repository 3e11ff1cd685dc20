#include "image/kernels/unfilter.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels/unfilter.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace infeed::image::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using PixelTag = hn::Full64<std::int16_t>;
using Pixel = hn::Vec<PixelTag>;

// Adds `predict(left, above, above_left)` to each pixel.
template <class Predict>
HWY_INLINE void add_predictions(Bytes row, int pixel_bytes, const std::uint8_t* above,
                                std::uint8_t* out, Predict predict) {
  const PixelTag d;
  const hn::Rebind<std::uint8_t, PixelTag> d8;
  Pixel left = hn::Zero(d);
  Pixel corner = left;
  for (std::size_t at = 0; at < row.size(); at += pixel_bytes) {
    const Pixel up = hn::PromoteTo(d, hn::LoadU(d8, above + at));
    const Pixel difference = hn::PromoteTo(d, hn::LoadU(d8, row.data() + at));
    left = hn::And(difference + predict(left, up, corner), hn::Set(d, 255));
    hn::StoreU(hn::DemoteTo(d8, left), d8, out + at);
    corner = up;
  }
}

// The nearest of the three to left + up - corner, in a form that needs little of `left` at once.
HWY_INLINE Pixel paeth(Pixel left, Pixel up, Pixel corner) {
  const Pixel threshold = corner + corner + corner - up - left;
  const Pixel low = hn::Min(left, up);
  const Pixel high = hn::Max(left, up);
  return hn::IfThenElse(threshold > low, hn::IfThenElse(high > threshold, corner, low), high);
}

}  // namespace

bool unfilter_row(Bytes filtered, int pixel_bytes, const std::uint8_t* HWY_RESTRICT above,
                  std::uint8_t* HWY_RESTRICT out) {
  const Bytes row = filtered.subspan(1);
  switch (filtered[0]) {
    case 0: std::ranges::copy(row, out); break;
    case 1:
      add_predictions(row, pixel_bytes, above, out,
                      [](Pixel left, Pixel, Pixel) HWY_ATTR { return left; });
      break;
    case 2:
      for (std::size_t i = 0; i < row.size(); ++i)
        out[i] = static_cast<std::uint8_t>(row[i] + above[i]);
      break;
    case 3:
      add_predictions(row, pixel_bytes, above, out, [](Pixel left, Pixel up, Pixel) HWY_ATTR {
        return hn::ShiftRight<1>(left + up);
      });
      break;
    case 4:
      add_predictions(row, pixel_bytes, above, out,
                      [](Pixel left, Pixel up, Pixel corner)
                          HWY_ATTR { return paeth(left, up, corner); });
      break;
    default: return false;
  }
  return true;
}

}  // namespace infeed::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infeed::image {

HWY_EXPORT(unfilter_row);

bool unfilter_row(Bytes filtered, int pixel_bytes, const std::uint8_t* above, std::uint8_t* out) {
  return HWY_DYNAMIC_DISPATCH(unfilter_row)(filtered, pixel_bytes, above, out);
}

}  // namespace infeed::image
#endif
