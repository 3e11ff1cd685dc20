#pragma once

#include <optional>

#include "image/canvas.h"
#include "image/jpeg/baseline.h"
#include "image/jpeg/coefficient_packer.h"
#include "image/jpeg/parser.h"
#include "image/jpeg/progressive.h"
#include "image/staged_image.h"
#include "infeed/fields.h"

namespace infeed::image {

// Whether a file begins as an image that Decoder reads.
bool has_image_signature(Bytes file);

// As a Picture would have it.
Size size_when_opened(const ImageHeader& header, bool upright);

// Turns an encoded image, of the format that its first bytes name, into a staged one.
// One thread at a time. Throws DataError with the cause, for the caller to add the file.
class Decoder {
 public:
  // Reads as little as tells the header. `file` must last until the image has been decoded.
  const ImageHeader& open(Bytes file, const ImageLimits& limits);

  // The same, of what `indexed` once gave.
  const ImageHeader& open_indexed(Bytes entry, const ImageLimits& limits);

  // For the caller to fill, with an image that needs no decoding here.
  Canvas& open_canvas();

  // Each may be called once after `open`. What they give lasts until the next `open`.
  StagedImage whole();
  // Only those pixels may be drawn. It may stop early, and then does not see damage further down.
  StagedImage part(const Box& pixels);

  // After `open` and `whole`, of the JPEGs that can be indexed.
  std::optional<jpeg::IndexedJpeg> indexed() const;

 private:
  StagedImage decode(const Box& pixels, jpeg::Packing packing);

  std::optional<jpeg::Parser> jpeg_;  // Set if the image goes to packed coefficients.
  std::optional<jpeg::IndexedJpeg> indexed_;
  jpeg::BaselineDecoder baseline_;
  jpeg::ProgressiveDecoder progressive_;
  jpeg::CoefficientPacker packer_;
  Canvas pixels_;
};

}  // namespace infeed::image
