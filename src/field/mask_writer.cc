#include "field/mask_writer.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/fail.h"
#include "base/hash.h"
#include "base/log.h"
#include "field/values.h"
#include "image/labels.h"

namespace infeed {
namespace {

void check_mask_options(const Mask& field) {
  constexpr std::array kTypes{DType::kUint8, DType::kInt16, DType::kInt32, DType::kInt64,
                              DType::kFloat32};
  if (std::ranges::count(kTypes, field.dtype) == 0)
    fail<ConfigError>("Mask's dtype must be uint8, int16, int32, int64 or float32, not {}.",
                      name_of(field.dtype));
  const bool bytes = field.dtype == DType::kUint8;
  const auto check_label = [&](std::string_view name, int label) {
    check_range(name, label, bytes ? 0 : INT16_MIN,
                bytes                          ? 255
                : field.dtype == DType::kInt16 ? INT16_MAX
                                               : image::kLargestLabel);
  };
  check_label("Mask's fill", field.fill);
  for (const auto& [value, label] : field.remap) check_label("Each label of Mask's remap", label);
  for (const auto& [colour, label] : field.colours)
    check_label("Each label of Mask's remap", label);
  check_range("Mask's channels", field.channels.value_or(1), 1, field.colours.empty() ? 4096 : 1);
}

bool holds_images(const Table& table, const Mask& field) {
  const ColumnView column = image_column(table, source_of(field), "Mask");
  Datum first;
  table.probe([&](std::int64_t record, Cursor& cursor) {
    column.read(record, cursor, first);
    return !is_missing(first);
  });
  return is_encoded(first);
}

// By an EXIF orientation, or back.
image::Geometry turning_of(image::Size size, int orientation, bool to_upright) {
  using enum image::Geometry::Flip;
  image::Geometry turning;
  turning.reset(size);
  const int turn = (orientation - 1) % 4;
  if (orientation >= 5 && to_upright) turning.add(kDiagonal);
  if (turn == 1 || turn == 2) turning.add(kHorizontal);
  if (turn == 2 || turn == 3) turning.add(kVertical);
  if (orientation >= 5 && !to_upright) turning.add(kDiagonal);
  return turning;
}

}  // namespace

MaskWriter::MaskWriter(const Mask& field) : field_(field) {
  outputs_ = {{.dtype = field.dtype, .role = Role::kMask}};
}

void MaskWriter::check(const image::ChainTraits& traits) const {
  if (!traits.blends.empty() || traits.crops > 0) {
    fail<ConfigError>(
        "A Mask cannot follow {}, which makes several images of one. Leave one of them out.",
        traits.crops > 0 ? "a FiveCrop or a TenCrop" : traits.blends);
  }
}

// A mistake in the first record is in every record, so it is refused at once.
void MaskWriter::fit_to(const Table& table, const ImageWriter& image) {
  outputs_ = {image.spec_like(field_.dtype, field_.channels)};
  outputs_[0].role = Role::kMask;
  const std::unique_ptr<FieldScratch> scratch = make_scratch();
  const auto opened = std::make_unique<OpenedPicture>();
  std::int64_t first = 0;
  table.probe([&](std::int64_t record, Cursor& cursor) {
    image.reader().open(first = record, cursor, PictureReader::Need::kOneDraw, *opened);
    open(record, cursor, *scratch);
    return true;
  });
  try {
    static_cast<Scratch&>(*scratch).join(opened->picture);
  } catch (const MisfitError& error) {
    fail<ConfigError>("{}: {}.", table.location(first), error.what());
  }
  if (image.traits().moves_unseen.empty()) return;
  log(LogLevel::kAttention,
      "A Mask does not follow what a Lambda does to its image. If the Lambda leaves each pixel "
      "where it is, pass keeps_geometry=True. Otherwise move both in a JointLambda.");
}

void MaskWriter::Scratch::join(image::Picture& image) {
  const bool is_turned = image.applied_orientation() > 1;
  const int orientation = image.header().orientation;
  if (orientation > 1 && drawn_on_ == (is_turned ? DrawnOn::kStored : DrawnOn::kUpright)) {
    const image::Geometry turning = turning_of(size(), orientation, is_turned);
    replace(moved(turning), image.size());
  }
  may_be_misaligned_ = is_turned && !drawn_on_ && !is_turned_by_own_exif();
  check_mask_size(size(), image.size());
  image.geometry().masks().push_back(this);
}

void MaskWriter::Scratch::finish(image::Picture& image, Workspace& workspace) {
  if (may_be_misaligned_) workspace.notices.push_back({Notice::kMaskNotTurned, image.use().record});
  emit(image.geometry());
}

int MaskWriter::remapped(int value) const {
  const auto found = field_.remap.find(value);
  return found != field_.remap.end() ? found->second : value;
}

std::string MaskWriter::recipe() const {
  if (field_.remap.empty() && field_.colours.empty()) return "";
  return fmt::format(" {:x}", hash(fmt::format("{} {}", field_.remap, field_.colours)));
}

void check_mask_size(image::Size mask, image::Size image) {
  if (mask == image) return;
  fail<MisfitError>(
      "the mask is {} high and {} wide, but its image is {} high and {} wide. Give them one size, "
      "or pass Mask(drawn_on=...) if EXIF data turns the photo",
      mask.height, mask.width, image.height, image.width);
}

Image source_of(const Mask& field) {
  return {.column = field.column, .root = field.root, .suffix = field.suffix};
}

std::shared_ptr<CompanionWriter> make_companion(const Table& table, const Mask& field,
                                                const Image& image) {
  check_mask_options(field);
  const bool is_dense = field.channels > 1 || (is_float(field.dtype) && field.colours.empty() &&
                                               !holds_images(table, field));
  return is_dense ? make_dense_mask(table, field, image) : make_label_mask(table, field, image);
}

}  // namespace infeed
