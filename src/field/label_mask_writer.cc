#include <algorithm>

#include "base/fail.h"
#include "base/words.h"
#include "field/mask_writer.h"
#include "field/values.h"
#include "image/labels.h"
#include "image/limits.h"

namespace infeed {
namespace {

// It is a picture, whose planes are the bytes of its labels.
class LabelMaskWriter final : public MaskWriter {
 public:
  LabelMaskWriter(const Table& table, const Mask& field, const Image& image)
      : MaskWriter(field),
        reader_(table, source_of(field),
                {image::PictureOptions::kOwnPlanes, image.exif && !field.drawn_on, image.limits},
                (fill_is_byte() ? "mask" : "wide mask") + recipe(),
                [this](const ColumnView& /*column*/, Datum& value, image::Decoder& decoder)
                    -> const image::ImageHeader& { return decode(value, decoder.open_canvas()); }) {
    staged_kind_ = reader_.staged_kind();
  }

  std::vector<ColumnView> inputs() const override { return {reader_.column()}; }
  std::unique_ptr<FieldScratch> make_scratch() const override {
    return std::make_unique<Labels>(*this);
  }

  void open(std::int64_t record, Cursor& cursor, FieldScratch& scratch) const override {
    reader_.open(record, cursor, PictureReader::Need::kWhole, static_cast<Labels&>(scratch).opened);
  }

  void write(const WriteContext& context, Workspace& workspace) const override {
    auto& labels = static_cast<Labels&>(*context.scratch);
    labels.out = context.out[0];
    reader_.read(context, PictureReader::Need::kWhole, workspace, labels.opened, [] {});
  }

 private:
  class Labels final : public Scratch {
   public:
    explicit Labels(const LabelMaskWriter& writer) : Scratch(writer.field_), writer_(writer) {}

    image::Size size() const override { return opened.picture.size(); }
    bool is_turned_by_own_exif() const override { return opened.picture.applied_orientation() > 1; }

    Tensor moved(const image::Geometry& geometry) override {
      const image::StagedImage pixels = follow(geometry);
      Tensor mask = new_tensor(writer_.field_.dtype, {size().height, size().width});
      image::emit_labels(pixels, mask.dtype, mask.memory.get());
      return mask;
    }

    void replace(const Tensor& mask, image::Size wanted) override {
      Datum array;
      array.hold(mask);
      image::Canvas& canvas = opened.decoder.open_canvas();
      image::draw_labels(writer_.labels_in(array), writer_.field_.fill, canvas);
      opened.picture.open(canvas.image(), writer_.reader_.options());
      check_mask_size(size(), wanted);
    }

    void emit(const image::Geometry& geometry) override {
      image::emit_labels(follow(geometry), writer_.field_.dtype, out);
    }

    OpenedPicture opened;

   private:
    image::StagedImage follow(const image::Geometry& geometry) {
      geometry.apply(opened.picture, image::label_bytes(writer_.field_.fill));
      return opened.picture.pixels();
    }

    const LabelMaskWriter& writer_;
  };

  bool fill_is_byte() const { return field_.fill >= 0 && field_.fill <= 255; }
  const ImageLimits& limits() const { return reader_.options().limits; }

  const image::ImageHeader& decode(Datum& value, image::Canvas& canvas) const {
    const bool is_file = is_encoded(value);
    if (is_file) check_image_bytes(std::ssize(value.bytes), limits().max_bytes);
    if (!is_file) check_not_name(reader_.column(), value, "Mask");
    if (!field_.colours.empty()) {
      if (is_file) image::check_lossless(value.bytes);
      const auto decoder = std::make_unique<image::Decoder>();
      open_image(reader_.column(), value, limits(), *decoder);
      image::draw_labels(image::labels_of_colours(decoder->whole(), field_.colours), field_.fill,
                         canvas);
      return canvas.header();
    }
    if (!is_file) reshape(value);
    if (!is_file && value.dtype == DType::kUint8 && fill_is_byte() && field_.remap.empty()) {
      canvas.set_array(value.bytes, value.shape, limits());
      return canvas.header();
    }
    image::Labels labels = is_file ? image::decode_labels(value.bytes, limits()) : labels_in(value);
    if (!field_.remap.empty()) remap(labels.values);
    image::draw_labels(labels, field_.fill, canvas);
    return canvas.header();
  }

  // Labels come in runs.
  void remap(std::span<std::int32_t> values) const {
    std::pair<int, int> last{0, remapped(0)};
    for (std::int32_t& value : values) {
      if (value != last.first) last = {value, remapped(value)};
      value = last.second;
    }
  }

  void reshape(Datum& value) const {
    value.pack();
    if (value.shape.size() == 3 && (value.shape[2] == 1 || value.shape[0] == 1))
      value.shape.erase(value.shape.begin() + (value.shape[2] == 1 ? 2 : 0));
    if (value.kind == Datum::Kind::kNumbers && value.shape.size() == 2) return;
    fail<MisfitError>(
        "the column '{}' has {}, but Mask takes an encoded image or an array of (height, width). "
        "Name another column, or pass channels=",
        reader_.column().name, value.describe());
  }

  image::Labels labels_in(Datum& array) const {
    reshape(array);
    image::Labels labels{image::checked_size(array.shape[1], array.shape[0], limits()),
                         std::vector<std::int32_t>(array.count())};
    for (std::size_t i = 0; std::int32_t& label : labels.values) {
      const Number number = array.number(i++);
      if (!store_number(number, DType::kInt32, reinterpret_cast<std::uint8_t*>(&label)) ||
          label < -image::kLargestLabel || label > image::kLargestLabel) {
        fail<MisfitError>(
            "the mask has {}, but a label is a whole number of up to {}. For arrays of other "
            "numbers, pass dtype='float32'",
            static_cast<double>(number), with_commas(image::kLargestLabel));
      }
    }
    return labels;
  }

  PictureReader reader_;
};

}  // namespace

std::shared_ptr<CompanionWriter> make_label_mask(const Table& table, const Mask& field,
                                                 const Image& image) {
  return std::make_shared<LabelMaskWriter>(table, field, image);
}

}  // namespace infeed
