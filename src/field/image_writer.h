#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "field/picture_reader.h"
#include "image/chain.h"

namespace infeed {

class ImageWriter;

// A mask or boxes, between their writer, which reads them, and their image's, which runs later.
struct CompanionScratch : FieldScratch {
  // Before the image's transforms, and after them. Both throw as a writer does.
  virtual void join(image::Picture& image) = 0;
  virtual void finish(image::Picture& image, Workspace& workspace) = 0;
};

// A field that goes through an image's transforms with it. Its scratch is a CompanionScratch.
class CompanionWriter : public FieldWriter {
 public:
  // As `write`, but straight from the source, and not to be finished.
  virtual void open(std::int64_t record, Cursor& cursor, FieldScratch& scratch) const = 0;

  // Throws ConfigError if it cannot follow such transforms.
  virtual void check(const image::ChainTraits& traits) const = 0;

  // Completes it, once the image's size is known. Throws ConfigError.
  virtual void fit_to(const Table& table, const ImageWriter& image) = 0;
};

struct ImageScratch final : FieldScratch, OpenedPicture {
  image::StripCache own_strips;
  image::StripCache* strips = nullptr;  // Those of the row's photo, if it has enough views.
};

class ImageWriter final : public FieldWriter {
 public:
  struct Options {
    int ordinal = 0;  // Writers that differ in it draw independent random numbers.
    std::vector<std::shared_ptr<CompanionWriter>> companions{};
    const ImageWriter* decoded_by = nullptr;  // An earlier field of the same photos.
    int views = 1;                            // How many fields have those.
    std::span<const image::Size> buckets{};
  };

  ImageWriter(const Table& table, const Image& field, const Options& options);

  const PictureReader& reader() const { return reader_; }
  const image::ChainTraits& traits() const { return chains_[0].traits(); }
  image::Size size() const { return outputs_[0].picture_size(); }

  // Of a picture of its size, which has channels where the image has its own, or none.
  RowSpec spec_like(DType dtype, std::optional<int> channels = {}) const;

  std::vector<ColumnView> inputs() const override { return {reader_.column()}; }
  std::unique_ptr<FieldScratch> make_scratch() const override {
    return std::make_unique<ImageScratch>();
  }
  void write(const WriteContext& context, Workspace& workspace) const override;

 private:
  ImageWriter(const Table& table, const Image& field, const Options& options, image::Chain chain);

  void draw(const WriteContext& context, ImageScratch& scratch, Workspace& workspace) const;
  void transform(const image::Chain& chain, std::uint64_t key,
                 std::span<FieldScratch* const> companions, image::Picture& picture) const;
  image::Size size_of_first_images(const Table& table) const;

  PictureReader reader_;
  std::vector<image::Chain> chains_;  // For each bucket, or just one.
  std::vector<std::shared_ptr<CompanionWriter>> companions_;
  int ordinal_;
  bool decodes_;
  int views_;  // With each crop.
  bool warns_of_exif_;
};

// The writers of the images and of all fields that are like one, and null for each other field.
FieldWriters make_picture_writers(const Table& table, const std::vector<NamedField>& fields,
                                  std::span<const image::Size> buckets);

std::shared_ptr<CompanionWriter> make_companion(const Table& table, const Mask& field,
                                                const Image& image);
std::shared_ptr<CompanionWriter> make_companion(const Table& table, const Boxes& field,
                                                const Image& image);

std::shared_ptr<const FieldWriter> make_follower(const PaddingMask& field,
                                                 const ImageWriter& image);
std::shared_ptr<const FieldWriter> make_follower(const ImageGeometry& field,
                                                 const ImageWriter& image);

}  // namespace infeed
