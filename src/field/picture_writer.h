#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "field/field.h"
#include "image/chain.h"

namespace infeed {

struct PictureScratch final : FieldScratch {
  image::Decoder decoder;
  image::Picture picture;  // After a row, its geometry is what the transforms did in that row.
};

// What images and masks share: the way from a record, through the staging area, to a picture.
class PictureWriter : public FieldWriter {
 public:
  void write(const WriteContext& context, Workspace& workspace) const final;

  std::unique_ptr<FieldScratch> make_scratch() const final {
    return std::make_unique<PictureScratch>();
  }

  // Opens the scratch's picture straight from the source. `value` must outlive that.
  void open(std::int64_t record, Cursor& cursor, Datum& value, PictureScratch& scratch) const;

  const ColumnView& column() const { return column_; }
  std::vector<ColumnView> inputs() const final { return {column_}; }

 protected:
  // Of the field it uses the column and the root.
  PictureWriter(const Table& table, const Image& field, const image::PictureOptions& options);

  // `recipe` names all that shapes it. An array of bytes in memory is as quick to use as any entry.
  void stage_as(const Table& table, const std::string& recipe);

  virtual const image::ImageHeader& decode(Datum& value, image::Decoder& decoder) const = 0;

  virtual void draw(const WriteContext& context, image::Picture& picture) const = 0;

  ColumnView column_;
  image::PictureOptions options_;

 private:
  void open_staged(const WriteContext& context, const Fetched& fetched, Workspace& workspace,
                   PictureScratch& scratch) const;

  std::optional<ColumnView> names_;  // Of the files, if it has a root.
  bool warns_of_exif_;
};

class ImageWriter final : public PictureWriter {
 public:
  // Writers of different `ordinal` draw independent random numbers.
  ImageWriter(const Table& table, const Image& field, int ordinal);

  bool has_unseen_moves() const { return chain_.has_unseen_moves(); }
  const image::PictureOptions& picture_options() const { return options_; }

 private:
  ImageWriter(const Table& table, const Image& field, int ordinal, image::Chain chain);

  const image::ImageHeader& decode(Datum& value, image::Decoder& decoder) const override;
  void draw(const WriteContext& context, image::Picture& picture) const override;
  void transform(std::uint64_t key, image::Picture& picture) const;
  image::Size size_of_first_images(const Table& table) const;

  image::Chain chain_;
  int ordinal_;
  image::Size size_;
};

// By their fields' names.
using ImageWriters = std::map<std::string, std::shared_ptr<const ImageWriter>>;

std::shared_ptr<const FieldWriter> make_writer(const Table& table, const Mask& field,
                                               const ImageWriters& images);

}  // namespace infeed
