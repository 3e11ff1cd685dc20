#include "field/boxes_writer.h"

#include <algorithm>

#include "base/fail.h"
#include "base/words.h"
#include "dataset/arrays.h"
#include "dataset/first_present.h"
#include "field/class_numbers.h"
#include "field/image_writer.h"
#include "field/values.h"

namespace infeed {
namespace {

using image::LabelledBox;
using image::Size;

constexpr int kMostBoxes = 1 << 20;

std::vector<ColumnView> box_columns(const Table& table, const Boxes& field) {
  check_range("Boxes' max_boxes", field.max_boxes, 1, kMostBoxes);
  std::vector<ColumnView> columns{column_for_field(table, field.boxes, "Boxes")};
  if (field.labels) columns.push_back(column_for_field(table, *field.labels, "Boxes"));
  return columns;
}

// An entry is a BoxFrame, and then each LabelledBox as the record has it.
class BoxesWriter final : public CompanionWriter {
 public:
  BoxesWriter(const Table& table, const Boxes& field)
      : field_(field),
        columns_(box_columns(table, field)),
        classes_(columns_.back(), field.classes, "Boxes") {
    outputs_ = {{.dtype = DType::kFloat32,
                 .shape = {field.max_boxes, 4},
                 .name = "boxes",
                 .role = Role::kBoxes,
                 .classes = classes_.names()},
                {DType::kInt64, {field.max_boxes}, "labels"},
                {DType::kBool, {field.max_boxes}, "box_mask"}};
    outputs_[0].box_format = field.format;
    outputs_[0].has_fractions = field.normalize;
    if (std::ranges::any_of(columns_, takes_a_read))
      staged_kind_ = {
          columns_,
          fmt::format("boxes 1 {} {}", static_cast<int>(field.source_format), classes_.identity()),
          false};
  }

  std::vector<ColumnView> inputs() const override { return columns_; }
  std::unique_ptr<FieldScratch> make_scratch() const override {
    return std::make_unique<Scratch>(*this);
  }

  void check(const image::ChainTraits& traits) const override {
    const auto refuse = [](std::string_view transform, std::string_view way_out) {
      fail<ConfigError>("{} cannot move Boxes. {}.", transform, way_out);
    };
    if (!traits.moves_unseen.empty()) {
      refuse(traits.moves_unseen,
             "It runs in Python and takes the image alone. If it leaves each pixel where it is, "
             "wrap it as Lambda(fn, keeps_geometry=True). Otherwise use a JointLambda");
    }
    if (traits.crops > 0)
      refuse("A FiveCrop or a TenCrop", "Use Views, with a Boxes field for each");
    if (!traits.blends.empty()) refuse(traits.blends, "It blends several moves, so leave it out");
    if (!traits.mirrors.empty())
      refuse(fmt::format("{} with a reflecting border", traits.mirrors),
             "It shows objects again that have no box, so pad with a constant");
  }

  void fit_to(const Table& /*table*/, const ImageWriter& /*image*/) override {}

  void open(std::int64_t record, Cursor& cursor, FieldScratch& given) const override {
    auto& scratch = static_cast<Scratch&>(given);
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const ColumnView& column = columns_[i];
      column.source().read(
          {.record = column.rows.stored(record), .column = column.index, .takes_fractions = true},
          cursor, scratch.values[i]);
    }
    make_entry(scratch.values, scratch.labels, scratch.entry);
    scratch.load_entry(scratch.entry.view());
  }

  void write(const WriteContext& context, Workspace& workspace) const override {
    auto& scratch = static_cast<Scratch&>(*context.scratch);
    scratch.out = context.out;
    scratch.counted_record = context.valid ? std::optional(context.record()) : std::nullopt;
    if (context.staged == nullptr) return open(context.record(), workspace.cursor, scratch);
    const auto make = [&](std::span<Datum> values, ByteBuffer& entry) {
      make_entry(values, scratch.labels, entry);
    };
    scratch.load_entry(context.staged->small_entry(context.record(), workspace, make));
  }

 private:
  struct Scratch final : CompanionScratch {
    explicit Scratch(const BoxesWriter& writer) : field(writer.field_) {}

    void load_entry(Bytes bytes) {
      frame = load<BoxFrame>(bytes.data());
      boxes.clear();
      for (bytes = bytes.subspan(sizeof frame); !bytes.empty();
           bytes = bytes.subspan(sizeof(LabelledBox)))
        boxes.push_back(load<LabelledBox>(bytes.data()));
    }

    void join(image::Picture& image) override {
      const image::ImageHeader& header = image.header();
      const bool is_turned = image.applied_orientation() > 1;
      if (is_turned && !field.drawn_on && !boxes.empty()) {
        fail<MisfitError>(
            "the photo is turned upright by its EXIF data, and its boxes may have been drawn "
            "before or after that. Pass Boxes(drawn_on='stored') or 'upright'");
      }
      const bool are_upright = field.drawn_on ? field.drawn_on == DrawnOn::kUpright : is_turned;
      if (!boxes.empty() || !is_turned)
        to_pixels(are_upright ? image::size_when_opened(header, true) : header.size());
      if (is_turned && !are_upright) image::turn_upright(boxes, header.size(), header.orientation);
      if (!is_turned && are_upright)
        image::turn_as_stored(boxes, header.size(), header.orientation);
      image.geometry().boxes().push_back(&boxes);
    }

    void to_pixels(Size size) {
      if (frame.width > 0 && !frame.scales && Size{frame.height, frame.width} != size) {
        const bool is_across = Size{frame.width, frame.height} == size;
        fail<AdvisedError>(
            "its annotation says that the photo is {} wide and {} high, but it is {} wide and {} "
            "high. {}",
            frame.width, frame.height, size.width, size.height,
            is_across ? "If EXIF data turns it, correct Boxes(drawn_on=...)"
                      : "Correct the annotation");
      }
      if (field.source_normalized && frame.width > 0)
        fail<MisfitError>("the data set's boxes are in pixels. Leave Boxes' source_normalized out");
      const Size own = frame.scales              ? Size{frame.height, frame.width}
                       : field.source_normalized ? Size{1, 1}
                                                 : size;
      const double across = 1.0 * size.width / own.width;
      const double down = 1.0 * size.height / own.height;
      for (int number = 0; LabelledBox& box : boxes) {
        if (const auto fault = frame.width == 0 ? image::fault_of(box, own, field.source_normalized)
                                                : std::nullopt)
          fail<AdvisedError>(
              "its box {} {}. Correct it, or Boxes' source_format and source_normalized", number,
              *fault);
        box = {box.left * across, box.top * down, box.right * across, box.bottom * down, box.label};
        ++number;
      }
      const image::BoxRepairs repairs = image::repair(boxes, size);
      frame.clamped += repairs.clamped;
      frame.dropped += repairs.dropped;
    }

    void finish(image::Picture& image, Workspace& workspace) override {
      const std::int64_t kept = std::min<std::int64_t>(std::ssize(boxes), field.max_boxes);
      const std::span corners(reinterpret_cast<float*>(out[0]), std::size_t{4} * field.max_boxes);
      const std::span numbers(reinterpret_cast<std::int64_t*>(out[1]), field.max_boxes);
      const std::span mask(reinterpret_cast<bool*>(out[2]), field.max_boxes);
      const Size unit = field.normalize ? image.size() : Size{1, 1};
      std::ranges::fill(corners, 0);
      std::ranges::fill(numbers, -1);
      std::ranges::fill(mask, false);
      for (std::int64_t i = 0; i < kept; ++i) {
        const BoxNumbers sides = numbers_from(boxes[i], field.format);
        for (int k = 0; k < 4; ++k)
          corners[4 * i + k] =
              static_cast<float>(sides[k] / (k % 2 == 0 ? unit.width : unit.height));
        numbers[i] = boxes[i].label;
        mask[i] = true;
      }
      const auto note = [&](Notice notice, std::int64_t count) {
        if (count > 0 && counted_record)
          workspace.notices.push_back({notice, *counted_record, count});
      };
      note(Notice::kClampedBoxes, frame.clamped);
      note(Notice::kEmptyBoxes, frame.dropped);
      note(Notice::kExcessBoxes, std::ssize(boxes) - kept);
    }

    const Boxes& field;
    std::array<Datum, 2> values;
    std::vector<std::int64_t> labels;
    ByteBuffer entry;
    BoxFrame frame;
    image::BoxList boxes;
    std::span<std::byte* const> out;
    std::optional<std::int64_t> counted_record;  // None for padding.
  };

  // Gives how many there are.
  std::size_t pack_boxes(Datum& value) const {
    if (is_missing(value)) return 0;
    if (value.kind == Datum::Kind::kText || is_encoded(value)) {
      if (auto parsed = parse_number_list(as_text(value.bytes))) value.hold(std::move(*parsed));
    }
    value.pack();
    const bool is_numbers = value.kind == Datum::Kind::kNumbers;
    if (is_numbers && value.shape.empty() && std::isnan(value.number(0)))
      return 0;  // An empty cell, to pandas.
    if (is_numbers && value.count() % 4 == 0 &&
        (value.shape.size() == 1 || value.count() == 0 || value.shape.back() == 4))
      return value.count() / 4;
    fail<DataError>("the column '{}' has {}, where a list of boxes of four numbers belongs",
                    columns_[0].name, value.describe());
  }

  void make_entry(std::span<Datum> values, std::vector<std::int64_t>& labels,
                  ByteBuffer& entry) const {
    const BoxFrame frame = values[0].frame;
    if (frame.width > 0 && field_.source_format != BoxFormat::kXyxy)
      fail<MisfitError>("the data set's boxes are xyxy. Leave Boxes' source_format out");
    const std::size_t count = pack_boxes(values[0]);
    field_.labels ? classes_.numbers_of(values[1], std::nullopt, labels) : labels.assign(count, 0);
    if (labels.size() != count)
      fail<DataError>("it has {} for {} boxes", counted(std::ssize(labels), "label"), count);
    entry.clear();
    entry.append(bytes_of(frame));
    for (std::size_t i = 0; i < count; ++i) {
      BoxNumbers numbers{};
      for (std::size_t k = 0; k < 4; ++k)
        numbers[k] = static_cast<double>(values[0].number(4 * i + k));
      LabelledBox box = box_from(numbers, field_.source_format);
      box.label = labels[i];
      const std::int64_t known = std::ssize(classes_.names());
      if (box.label < 0 || (known > 0 && field_.labels && box.label >= known))
        fail<DataError>("its box {} has the label {}, which is none of the classes", i, box.label);
      entry.append(bytes_of(box));
    }
  }

  Boxes field_;
  std::vector<ColumnView> columns_;
  ClassNumbers classes_;
};

}  // namespace

LabelledBox box_from(const BoxNumbers& numbers, BoxFormat format) {
  const auto [a, b, c, d] = numbers;
  if (format == BoxFormat::kXywh) return {a, b, a + c, b + d};
  return format == BoxFormat::kXyxy ? LabelledBox{a, b, c, d}
                                    : LabelledBox{a - c / 2, b - d / 2, a + c / 2, b + d / 2};
}

BoxNumbers numbers_from(const LabelledBox& box, BoxFormat format) {
  if (format == BoxFormat::kXyxy) return {box.left, box.top, box.right, box.bottom};
  if (format == BoxFormat::kXywh) return {box.left, box.top, box.width(), box.height()};
  return {(box.left + box.right) / 2, (box.top + box.bottom) / 2, box.width(), box.height()};
}

std::shared_ptr<CompanionWriter> make_companion(const Table& table, const Boxes& field,
                                                const Image& /*image*/) {
  return std::make_shared<BoxesWriter>(table, field);
}

}  // namespace infeed
