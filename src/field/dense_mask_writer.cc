#include <algorithm>

#include "base/fail.h"
#include "field/mask_writer.h"
#include "field/values.h"
#include "image/labels.h"
#include "image/limits.h"
#include "image/pixel_sources.h"

namespace infeed {
namespace {

using image::Size;

// An entry is the mask's Size, and then its values in the field's type, with the channels last.
class DenseMaskWriter final : public MaskWriter {
 public:
  DenseMaskWriter(const Table& table, const Mask& field, const Image& image)
      : MaskWriter(field),
        column_(image_column(table, source_of(field), "Mask")),
        channels_(field.channels.value_or(1)),
        options_{3, image.exif && !field.drawn_on, image.limits} {
    if (column_.source().summary().medium == Medium::kMemory) return;
    staged_kind_ = {{column_},
                    fmt::format("dense mask 1 {} {} {}{}", name_of(field.dtype), channels_,
                                options_.upright, recipe())};
  }

  std::vector<ColumnView> inputs() const override { return {column_}; }
  std::unique_ptr<FieldScratch> make_scratch() const override {
    return std::make_unique<Values>(*this);
  }

  void open(std::int64_t record, Cursor& cursor, FieldScratch& scratch) const override {
    auto& values = static_cast<Values&>(scratch);
    column_.read(record, cursor, values.read, options_.limits.max_bytes);
    make_entry(values.read, values.own);
    values.entry = values.own.view();
  }

  void write(const WriteContext& context, Workspace& workspace) const override {
    auto& values = static_cast<Values&>(*context.scratch);
    values.out = context.out[0];
    if (context.staged == nullptr) return open(context.record(), workspace.cursor, values);
    values.entry = context.staged->small_entry(
        context.record(), workspace,
        [&](std::span<Datum> read, ByteBuffer& made) { make_entry(read[0], made); });
    if (values.entry.data() == workspace.decoded.data()) std::swap(workspace.decoded, values.own);
  }

 private:
  class Values final : public Scratch {
   public:
    explicit Values(const DenseMaskWriter& writer) : Scratch(writer.field_), writer_(writer) {}

    Size size() const override { return load<Size>(entry.data()); }

    Tensor moved(const image::Geometry& geometry) override {
      const Size moved_size = sources_.trace(geometry);
      Tensor mask = new_tensor(writer_.field_.dtype,
                               {moved_size.height, moved_size.width, writer_.channels_});
      if (writer_.channels_ == 1) mask.shape.pop_back();
      gather(Layout::kNhwc, mask.memory.get());
      return mask;
    }

    void replace(const Tensor& mask, Size wanted) override {
      read.hold(mask);
      writer_.convert(read, false, own);
      entry = own.view();
      check_mask_size(size(), wanted);
    }

    void emit(const image::Geometry& geometry) override {
      sources_.trace(geometry);
      gather(writer_.outputs_[0].format.layout, out);
    }

    Datum read;
    ByteBuffer own;
    Bytes entry;

   private:
    void gather(Layout layout, std::byte* to) const {
      const DType dtype = writer_.field_.dtype;
      std::array<std::uint8_t, 8> fill{};
      store_number(writer_.field_.fill, dtype, fill.data());
      sources_.gather(entry.subspan(sizeof(Size)), writer_.channels_,
                      std::span(fill).first(size_of(dtype)), layout, to);
    }

    const DenseMaskWriter& writer_;
    image::PixelSources sources_;
  };

  void make_entry(Datum& value, ByteBuffer& entry) const {
    if (is_encoded(value)) decode(value);
    check_not_name(column_, value, "Mask");
    convert(value, !field_.remap.empty(), entry);
  }

  // To an array of red, green and blue.
  void decode(Datum& value) const {
    image::check_lossless(value.bytes);
    if (channels_ != 3)
      fail<MisfitError>(
          "the mask is an image, which has 3 channels and not {}. Save it as a .npy array",
          channels_);
    const auto opened = std::make_unique<OpenedPicture>();
    image::Picture& picture = opened->picture;
    picture.open(opened->decoder, open_image(column_, value, options_.limits, opened->decoder),
                 options_);
    const Tensor levels =
        new_tensor(DType::kUint8, {picture.size().height, picture.size().width, 3});
    picture.write({}, levels.memory.get());
    value.hold(levels);
  }

  void convert(Datum& array, bool remaps, ByteBuffer& entry) const {
    array.pack();
    std::vector<std::int64_t> shape = array.shape;
    if (shape.size() == 2) shape.push_back(1);
    const bool is_planar = shape.size() == 3 && shape[2] != channels_;
    if (is_planar) std::rotate(shape.begin(), shape.begin() + 1, shape.end());
    if (array.kind != Datum::Kind::kNumbers || shape.size() != 3 || shape[2] != channels_) {
      fail<MisfitError>(
          "the column '{}' has {}, but the Mask takes an array of (height, width, {}). Correct "
          "channels=, or reshape it",
          column_.name, array.describe(), channels_);
    }
    const Size size = image::checked_size(shape[1], shape[0], options_.limits);
    const std::size_t bytes = size_of(field_.dtype);
    std::uint8_t* out = entry.reset(sizeof size + array.count() * bytes).data() + sizeof size;
    store(size, entry.data());
    if (array.dtype == field_.dtype && !is_planar && !remaps)
      return void(std::ranges::copy(array.bytes, out));
    const std::size_t pixels = array.count() / channels_;
    for (std::size_t i = 0; i < array.count(); ++i, out += bytes) {
      Number number = array.number(is_planar ? i % channels_ * pixels + i / channels_ : i);
      if (int whole = 0;
          remaps && store_number(number, DType::kInt32, reinterpret_cast<std::uint8_t*>(&whole)))
        number = remapped(whole);
      if (!store_number(number, field_.dtype, out)) {
        fail<MisfitError>("the mask has {}, which {} cannot hold. Give Mask another dtype",
                          static_cast<double>(number), name_of(field_.dtype));
      }
    }
  }

  ColumnView column_;
  int channels_;
  image::PictureOptions options_;
};

}  // namespace

std::shared_ptr<CompanionWriter> make_dense_mask(const Table& table, const Mask& field,
                                                 const Image& image) {
  return std::make_shared<DenseMaskWriter>(table, field, image);
}

}  // namespace infeed
