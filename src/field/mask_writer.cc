#include <algorithm>

#include "base/fail.h"
#include "base/log.h"
#include "base/words.h"
#include "dataset/arrays.h"
#include "field/picture_writer.h"
#include "field/values.h"
#include "image/labels.h"
#include "image/limits.h"

namespace infeed {
namespace {

using image::Size;

std::shared_ptr<const ImageWriter> find_image(const Mask& field, const ImageWriters& images) {
  if (const auto named = images.find(field.like); named != images.end()) return named->second;
  const auto reads_it = [&](const auto& entry) {
    return entry.second->column().name == field.like;
  };
  if (std::ranges::count_if(images, reads_it) == 1)
    return std::ranges::find_if(images, reads_it)->second;
  if (images.size() == 1 && field.like == Mask{}.like) return images.begin()->second;
  fail<ConfigError>(
      "Mask is to be like '{}', which names none of the {}, nor the column of just one. Give like= "
      "the name of one.",
      field.like, counted(std::ssize(images), "Image field"));
}

image::PictureOptions options_of(const Mask& field, const ImageWriter& image) {
  constexpr std::array kTypes{DType::kUint8, DType::kInt16, DType::kInt32, DType::kInt64};
  if (std::ranges::count(kTypes, field.dtype) == 0)
    fail<ConfigError>("Mask's dtype must be uint8, int16, int32 or int64, not {}.",
                      name_of(field.dtype));
  const bool bytes = field.dtype == DType::kUint8;
  image::check_range("Mask's fill", field.fill, bytes ? 0 : INT16_MIN,
                     bytes                          ? 255
                     : field.dtype == DType::kInt16 ? INT16_MAX
                                                    : image::kLargestLabel);
  image::PictureOptions options = image.picture_options();
  options.channels = image::PictureOptions::kOwnPlanes;
  return options;
}

void check_same_size(Size mask, Size image) {
  if (mask == image) return;
  fail<MisfitError>(
      "the mask is {} high and {} wide, but its image is {} high and {} wide. Give them one size, "
      "and check Image(exif=...) if they are turned",
      mask.height, mask.width, image.height, image.width);
}

class MaskWriter final : public PictureWriter {
 public:
  MaskWriter(const Table& table, const Mask& field, const std::shared_ptr<const ImageWriter>& image)
      : PictureWriter(table, {.column = field.column, .root = field.root, .warn_of_exif = false},
                      options_of(field, *image)),
        fill_(field.fill) {
    const Size size = image->outputs()[0].picture_size();
    outputs_ = {{.dtype = field.dtype, .shape = {size.height, size.width}, .role = Role::kMask}};
    stage_as(table, fill_is_byte() ? "mask" : "wide mask");
    dependencies_ = {image.get()};
    check_first(table, *image);
    if (!image->has_unseen_moves()) return;
    log(LogLevel::kAttention,
        "A Mask does not follow what a Lambda does to its image. If the Lambda leaves each pixel "
        "where it is, pass keeps_geometry=True. Otherwise make both in one Apply field.");
  }

 private:
  bool fill_is_byte() const { return fill_ >= 0 && fill_ <= 255; }

  const image::ImageHeader& decode(Datum& value, image::Decoder& decoder) const override {
    image::Canvas& canvas = decoder.open_canvas();
    if (value.kind == Datum::Kind::kBytes && !is_npy(value.bytes)) {
      check_image_bytes(std::ssize(value.bytes), options_.limits.max_bytes);
      image::draw_labels(image::decode_labels(value.bytes, options_.limits), fill_, canvas);
      return canvas.header();
    }
    check_not_name(column_, value, "Mask");
    value.pack();
    if (value.shape.size() == 3 && (value.shape[2] == 1 || value.shape[0] == 1))
      value.shape.erase(value.shape.begin() + (value.shape[2] == 1 ? 2 : 0));
    if (value.kind != Datum::Kind::kNumbers || value.shape.size() != 2) {
      fail<MisfitError>(
          "the column '{}' has {}, but Mask takes an encoded image or an array of (height, width). "
          "Name another column, or reshape it",
          column_.name, value.describe());
    }
    value.dtype == DType::kUint8&& fill_is_byte()
        ? void(canvas.set_array(value.bytes, value.shape, options_.limits))
        : image::draw_labels(labels_in(value), fill_, canvas);
    return canvas.header();
  }

  image::Labels labels_in(const Datum& array) const {
    image::Labels labels{image::checked_size(array.shape[1], array.shape[0], options_.limits),
                         std::vector<std::int32_t>(array.count())};
    for (std::size_t i = 0; std::int32_t& label : labels.values) {
      const Number number = array.number(i++);
      if (!store_number(number, DType::kInt32, reinterpret_cast<std::uint8_t*>(&label)) ||
          label < -image::kLargestLabel || label > image::kLargestLabel) {
        fail<MisfitError>(
            "the mask has {}, but a label is a whole number of up to {}. Use an Apply field",
            static_cast<double>(number), with_commas(image::kLargestLabel));
      }
    }
    return labels;
  }

  void draw(const WriteContext& context, image::Picture& picture) const override {
    const image::Geometry& geometry =
        static_cast<PictureScratch&>(*context.dependencies[0]).picture.geometry();
    check_same_size(picture.size(), geometry.source_size());
    geometry.apply(picture, image::label_bytes(fill_));
    image::emit_labels(picture.pixels(), outputs_[0].dtype, context.out[0]);
  }

  // A mistake here is in every record, so it is refused at once.
  void check_first(const Table& table, const ImageWriter& images) const {
    const auto scratch = std::make_unique<PictureScratch>();
    Datum value;
    std::int64_t first = 0;
    Size image;
    table.probe([&](std::int64_t record, Cursor& cursor) {
      images.open(first = record, cursor, value, *scratch);
      image = scratch->picture.size();
      open(record, cursor, value, *scratch);
      return true;
    });
    try {
      check_same_size(scratch->picture.size(), image);
    } catch (const MisfitError& error) {
      fail<ConfigError>("{}: {}.", table.location(first), error.what());
    }
  }

  int fill_;
};

}  // namespace

std::shared_ptr<const FieldWriter> make_writer(const Table& table, const Mask& field,
                                               const ImageWriters& images) {
  return std::make_shared<MaskWriter>(table, field, find_image(field, images));
}

}  // namespace infeed
