#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "infeed/audio.h"
#include "infeed/tensor.h"
#include "infeed/text_fields.h"
#include "infeed/transforms.h"

namespace infeed {

enum class Layout { kNhwc, kNchw };
enum class ImageMode { kRgb, kGrey };

/// What an image may cost. One past a limit is refused before its memory is taken.
struct ImageLimits {
  std::int64_t max_pixels = 178'956'970;  ///< Where Pillow refuses too.
  std::int64_t max_bytes = std::int64_t{256} << 20;
  int max_scans = 100;  ///< Of a JPEG.
};

/// Pixels from an encoded image (JPEG, PNG, WebP, GIF, BMP, TIFF or Netpbm, chosen by content),
/// from an array of 8-bit levels, or from the file under `root` that the column names.
struct Image {
  std::string column = "image";
  std::vector<transforms::Transform> transforms{};
  /// By default kUint8, or kFloat32 where there is a Normalize. Floats are scaled to 0..1 first.
  std::optional<DType> dtype{};
  Layout layout = Layout::kNhwc;
  ImageMode mode = ImageMode::kRgb;
  bool exif = false;  ///< Turns photos upright before any transform.
  ImageLimits limits{};
  std::optional<std::filesystem::path> root{};
  bool warn_of_exif = true;  ///< Once, of a photo whose rotation is ignored.
  std::string suffix{};      ///< Such as ".jpg", for the names under `root` that lack it.
};

/// A field like `image` for each chain. Image fields of one column share one decoding of a record.
std::vector<Image> views(const Image& image,
                         const std::vector<std::vector<transforms::Transform>>& chains);

/// Whether a mask or boxes were drawn on a photo as it is stored, or as its EXIF data turns it.
enum class DrawnOn { kStored, kUpright };

/// A label image of (height, width), moved just as an Image field's pixels are, by the nearest
/// neighbour. From PNG, GIF or TIFF, whose palette gives its indices, or from an array.
struct Mask {
  std::string column;
  std::string like = "image";   ///< The name of that field, or else its column.
  DType dtype = DType::kInt64;  ///< Or kUint8, kInt16, kInt32 or kFloat32.
  int fill = 0;                 ///< Where padding or a rotation leaves no pixel.
  std::optional<std::filesystem::path> root{};
  std::string suffix{};
  /// It then has a dimension of channels, where the image has its own.
  std::optional<int> channels{};
  std::map<int, int> remap{};  ///< From a stored value to its label. Other values stay.
  /// For a mask in colour, the label of each red, green and blue that it has.
  std::map<std::array<int, 3>, int> colours{};
  std::optional<DrawnOn> drawn_on{};  ///< By default, on the photo as the Image field has it.
};

enum class BoxFormat { kXyxy, kXywh, kCxcywh };

/// An image's boxes, moved with it as in torchvision v2. It gives "boxes" (float32 of (max_boxes,
/// 4)), "labels" (int64, -1 for padding) and "box_mask" (bool). A box that is cropped away is
/// removed, and those past `max_boxes` are counted in the stats.
struct Boxes {
  std::string boxes = "boxes";
  std::optional<std::string> labels = "labels";  ///< Without a column, each label is 0.
  std::string like = "image";
  int max_boxes = 100;
  BoxFormat format = BoxFormat::kXyxy;
  bool normalize = false;  ///< Gives fractions of the image's sides in place of pixels.
  /// The same two of the column.
  BoxFormat source_format = BoxFormat::kXyxy;
  bool source_normalized = false;
  std::optional<std::vector<std::string>> classes{};  ///< As a Label's.
  std::optional<DrawnOn> drawn_on{};  ///< Needed once a photo with boxes is turned upright.
};

/// What leads from an image's pixels back to its photo, as 13 float32: the rows of the matrix for
/// (x, y, 1), the photo's width and height, and the image's.
struct ImageGeometry {
  std::string like = "image";
};

/// The class number, as int64. Whole numbers, as text too, are kept; names map through `classes`.
struct Label {
  std::string column = "label";
  /// Numbers the classes by their index in this list rather than in the data set's own.
  std::optional<std::vector<std::string>> classes{};
  /// A record has any number of classes, in a list or in text with a separator. It then gives
  /// float32 of (classes), with 1 for each of those.
  bool multi = false;
  std::optional<std::string> separator{};
};

/// Numbers from one column, or from several side by side.
struct Array {
  std::vector<std::string> columns;
  /// By default the column's own. Of text, JSON and columns that differ, it is int64 if all the
  /// numbers are whole, and otherwise float32 or, where that would round whole numbers, float64.
  /// A number that it cannot hold is refused.
  std::optional<DType> dtype{};
  /// Reshapes each row's numbers. By default all must have the first one's shape.
  std::optional<std::vector<std::int64_t>> shape{};
  std::optional<std::int64_t> pad_to{};  ///< Fills the first dimension up with `pad_value`.
  std::optional<double> missing{};       ///< Stands for a missing or empty value.
  double pad_value = 0;
};

/// The row's record number, as int64; -1 in a row that does not count. A stream has none.
struct Index {
  /// Numbers the rows of an epoch instead, where records are packed or fill several.
  bool counts_rows = false;
};

/// Whether the row counts, as bool; false for padding and in place of a skipped record.
struct Valid {};

/// The position of the row's part in a Blend, as int64.
struct DatasetIndex {};

/// How many tokens, samples or frames of another field's row are real, as int64.
struct Length {
  std::string like;  ///< The name of that field, or else its column.
};

/// Which of them are real, as bool. Of an image, which of its (height, width) are no padding.
struct PaddingMask {
  std::string like;
};

using Field = std::variant<Image, Mask, Label, Array, Text, Index, Valid, DatasetIndex, CausalLM,
                           Chat, MaskedLM, TokenLabels, AnswerSpan, Length, PaddingMask, Boxes,
                           ImageGeometry, Audio>;

struct NamedField {
  std::string name;
  Field field;
};

}  // namespace infeed
