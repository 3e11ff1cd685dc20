#pragma once

#include <optional>

#include "image/picture.h"
#include "image/transforms/step.h"
#include "infeed/fields.h"

namespace infeed::image {

// An Image field's transforms, checked and planned once. Any number of threads may share one.
class Chain {
 public:
  // Throws ConfigError for arguments that cannot work.
  explicit Chain(const Image& field);

  const PictureOptions& picture_options() const { return picture_options_; }
  const OutputFormat& format() const { return format_; }

  // The size of every result, unless that depends on the images.
  std::optional<Size> fixed_size() const { return fixed_size_; }

  bool has_unseen_moves() const { return has_unseen_moves_; }

  void apply(Picture& picture, Random& random) const { steps_(picture, random); }

 private:
  PictureOptions picture_options_;
  OutputFormat format_;
  std::optional<Size> fixed_size_;
  bool has_unseen_moves_ = false;
  Step steps_;
};

// The same field in bytes, which a device turns into the field's own floats by the scale and bias
// of its Chain's format. Throws ConfigError if a transform needs the floats.
Image without_scaling(const Image& field);

}  // namespace infeed::image
