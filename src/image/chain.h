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

  // The transforms that give the field's own size give the bucket's instead. Without such, the
  // result is fitted into the bucket.
  Chain(const Image& field, Size bucket);

  // Throws ConfigError if the results have random sizes.
  void check_for_batches() const;

  const PictureOptions& picture_options() const { return picture_options_; }
  const OutputFormat& format() const { return format_; }

  // The size of every result, unless that depends on the images.
  std::optional<Size> fixed_size() const { return spec_.size; }

  // The same, if users' code keeps the size that it is given.
  std::optional<Size> named_size() const {
    return spec_.random_size_by.empty() ? spec_.named_size : std::nullopt;
  }

  const ChainTraits& traits() const { return spec_.traits; }

  // Of one result of that size.
  std::vector<std::int64_t> shape_of(Size size) const;

  void apply(Picture& picture, Random& random) const { steps_(picture, random); }

 private:
  void plan(const Image& field, std::optional<ImageSpec::BucketSize> bucket);

  PictureOptions picture_options_;
  ImageSpec spec_;
  OutputFormat format_;
  Step steps_;
};

// The same field in bytes, which a device turns into the field's own floats by the scale and bias
// of its Chain's format. Throws ConfigError if a transform needs the floats.
Image without_scaling(const Image& field);

}  // namespace infeed::image
