#include <algorithm>

#include "base/fail.h"
#include "field/image_writer.h"

namespace infeed {
namespace {

// Of what an image's transforms have done in the row.
class GeometryWriter : public FieldWriter {
 protected:
  GeometryWriter(std::string_view name, const ImageWriter& image) {
    const image::ChainTraits& traits = image.traits();
    if (!traits.moves_unseen.empty() || traits.has_joint_code) {
      fail<ConfigError>(
          "{} cannot tell what Python does to its image ({}). If that leaves each pixel where it "
          "is, wrap it as Lambda(fn, keeps_geometry=True).",
          name, traits.has_joint_code ? "a step that moves its masks too" : traits.moves_unseen);
    }
    if (traits.crops > 0)
      fail<ConfigError>("{} cannot follow a FiveCrop or a TenCrop. Leave one out.", name);
    dependencies_ = {&image};
  }

  static image::Picture& image_in(const WriteContext& context) {
    return static_cast<ImageScratch&>(*context.dependencies[0]).picture;
  }
};

class PixelMaskWriter final : public GeometryWriter {
 public:
  explicit PixelMaskWriter(const ImageWriter& image) : GeometryWriter("PaddingMask", image) {
    outputs_ = {image.spec_like(DType::kBool)};
  }

  std::unique_ptr<FieldScratch> make_scratch() const override {
    return std::make_unique<Scratch>();
  }

  void write(const WriteContext& context, Workspace& /*workspace*/) const override {
    auto& scratch = static_cast<Scratch&>(*context.scratch);
    image_in(context).geometry().draw_coverage(scratch.canvas, scratch.picture);
    scratch.picture.write({.channels = 1}, context.out[0]);
  }

 private:
  struct Scratch final : FieldScratch {
    image::Canvas canvas;
    image::Picture picture;
  };
};

class WayBackWriter final : public GeometryWriter {
 public:
  explicit WayBackWriter(const ImageWriter& image) : GeometryWriter("ImageGeometry", image) {
    outputs_ = {{DType::kFloat32, {13}}};
  }

  void write(const WriteContext& context, Workspace& /*workspace*/) const override {
    image::Picture& image = image_in(context);
    auto* out = reinterpret_cast<float*>(context.out[0]);
    for (const double entry : image.geometry().to_source()) *out++ = static_cast<float>(entry);
    for (const image::Size size : {image.geometry().source_size(), image.size()}) {
      for (const int side : {size.width, size.height}) *out++ = static_cast<float>(side);
    }
  }
};

}  // namespace

std::shared_ptr<const FieldWriter> make_follower(const PaddingMask& /*field*/,
                                                 const ImageWriter& image) {
  return std::make_shared<PixelMaskWriter>(image);
}

std::shared_ptr<const FieldWriter> make_follower(const ImageGeometry& /*field*/,
                                                 const ImageWriter& image) {
  return std::make_shared<WayBackWriter>(image);
}

}  // namespace infeed
