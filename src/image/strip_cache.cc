#include "image/strip_cache.h"

#include "base/arithmetic.h"
#include "image/coefficients.h"
#include "image/kernels/strip.h"

namespace infeed::image {
namespace {

std::size_t values_in_strip(const PlaneHeader& plane) {
  return static_cast<std::size_t>(round_up(plane.width, kBlockSide)) * strip_height();
}

}  // namespace

bool StripCache::pays_for(const ImageHeader& header, int views) {
  constexpr std::int64_t kMostPixels = 1 << 20;
  return header.encoding == Encoding::kCoefficients && views >= 4 &&
         std::int64_t{header.width} * header.height <= kMostPixels;
}

void StripCache::reset(const ImageHeader& header) {
  for (int i = 0; i < header.plane_count(); ++i) {
    const int strips = divide_up(header.planes[i].height, strip_height());
    planes_[i].is_made.assign(strips, false);
    planes_[i].columns.reset(strips * values_in_strip(header.planes[i]));
  }
}

const std::int16_t* StripCache::strip(StagedImage image, int plane, int first_row) {
  const PlaneHeader& header = image.header().planes[plane];
  const int number = first_row / strip_height();
  std::int16_t* columns = planes_[plane].columns.data() + number * values_in_strip(header);
  if (!planes_[plane].is_made[number]) {
    planes_[plane].is_made[number] = true;
    strip_from_coefficients(image, plane,
                            {first_row / kBlockSide, divide_up(header.height, kBlockSide), 0,
                             divide_up(header.width, kBlockSide)},
                            columns);
  }
  return columns;
}

}  // namespace infeed::image
