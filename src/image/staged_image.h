#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "base/bytes.h"
#include "infeed/transforms.h"

namespace infeed::image {

using transforms::Size;

// Changes whenever the bytes of a staged image do. Stage files may hold those of earlier revisions.
inline constexpr int kStagedImageRevision = 1;

enum class Encoding : std::uint8_t {
  kPixels,        // Rows of 8-bit samples; see canvas.h.
  kCoefficients,  // The packed coefficients of a JPEG; see coefficients.h.
};

enum class Colour : std::uint8_t { kGrey, kYCbCr, kRgb };

struct PlaneHeader {
  std::uint64_t offset = 0;  // Of the plane's data, from the start of the image.
  std::int32_t width = 0;    // In samples.
  std::int32_t height = 0;
  std::int32_t step_x = 1;  // Pixels that one sample spans: 2 for the colour of 4:2:0.
  std::int32_t step_y = 1;
};

// A staged image is this header and then its planes, in one run of bytes aligned to 8.
struct ImageHeader {
  static constexpr std::uint8_t kTiff = 1;  // Pillow turns one upright even where nobody asked.
  static constexpr std::uint8_t kBandsChecked = 2;  // Earlier releases took many bands for grey.
  static constexpr std::uint8_t kMorePages = 4;

  std::int32_t width = 0;
  std::int32_t height = 0;
  Encoding encoding = Encoding::kPixels;
  Colour colour = Colour::kGrey;
  std::uint8_t orientation = 1;  // As in EXIF, 1 to 8.
  std::uint8_t flags = 0;
  std::int32_t scans = 0;  // Of a JPEG, so that the limit holds for a staged one too.
  std::array<PlaneHeader, 3> planes{};

  Size size() const { return {height, width}; }
  bool may_be_misread() const { return flags == kTiff && colour == Colour::kGrey; }
  int applied_orientation(bool upright) const {
    return upright || (flags & kTiff) != 0 ? orientation : 1;
  }
  int plane_count() const { return colour == Colour::kGrey ? 1 : 3; }
};

// A staged image that someone else owns.
class StagedImage {
 public:
  explicit StagedImage(Bytes bytes) : bytes_(bytes) {}

  const ImageHeader& header() const { return *reinterpret_cast<const ImageHeader*>(bytes_.data()); }
  Bytes bytes() const { return bytes_; }

 private:
  Bytes bytes_;
};

}  // namespace infeed::image
