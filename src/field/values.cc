#include "field/values.h"

#include "base/fail.h"
#include "base/utf8.h"
#include "base/words.h"
#include "dataset/arrays.h"
#include "dataset/first_present.h"
#include "dataset/formats/json_parser.h"
#include "dataset/named_files.h"

namespace infeed {
namespace {

// Whole numbers of any width will do, as lists give them.
void narrow_to_levels(const ColumnView& column, Datum& value) {
  if (value.dtype == DType::kUint8) return;
  ByteBuffer levels;
  levels.resize(value.count());
  for (std::size_t i = 0; i < value.count(); ++i) {
    if (is_float(value.dtype) || !store_number(value.number(i), DType::kUint8, levels.data() + i)) {
      fail<MisfitError>(
          "the column '{}' has {}, but Image takes whole levels from 0 to 255. Convert them to "
          "uint8, or use Array",
          column.name, value.describe());
    }
  }
  value.storage = std::move(levels);
  value.bytes = value.storage.view();
  value.dtype = DType::kUint8;
}

}  // namespace

ColumnView image_column(const Table& table, const Image& field, std::string_view user) {
  const ColumnView column = column_for_field(table, field.column, user);
  if (!column.column().classes.empty()) {
    fail<ConfigError>("{} reads pictures, but the column '{}' holds integers. The columns are {}.",
                      user, column.name, quoted_list(table.column_names()));
  }
  if (!field.root && !field.suffix.empty())
    fail<ConfigError>("{}'s suffix is for the names of files. Pass root= with their folder.", user);
  return field.root ? files_named_by(column, *field.root, field.suffix) : column;
}

void check_not_name(const ColumnView& column, const Datum& value, std::string_view user) {
  if (is_missing(value) && column.source().summary().format == "webdataset") {
    fail<AdvisedError>(
        R"(it has no .{} member. For members of several kinds, give {} a column such as "{}")",
        column.name, user, user == "Audio" ? "flac;wav" : "jpg;png");
  }
  if (is_missing(value)) fail<DataError>("the column '{}' has no value", column.name);
  if (value.kind != Datum::Kind::kText) return;
  fail<MisfitError>(
      "the column '{}' has {}. If that names a file, pass {}(root=...) with its folder",
      column.name, value.describe(), user);
}

const image::ImageHeader& open_image(const ColumnView& column, Datum& value,
                                     const ImageLimits& limits, image::Decoder& decoder) {
  if (value.kind == Datum::Kind::kBytes && !is_npy(value.bytes)) {
    check_image_bytes(std::ssize(value.bytes), limits.max_bytes);
    return decoder.open(value.bytes, limits);
  }
  check_not_name(column, value, "Image");
  value.pack();
  if (value.kind == Datum::Kind::kNumbers) {
    narrow_to_levels(column, value);
    image::Canvas& canvas = decoder.open_canvas();
    if (canvas.set_array(value.bytes, value.shape, limits)) return canvas.header();
  }
  fail<MisfitError>(
      "the column '{}' has {}, but Image takes encoded bytes or an array of (height, width, "
      "channels). Name another column, or reshape it",
      column.name, value.describe());
}

std::string_view text_in(const ColumnView& column, const Datum& value) {
  if (value.kind != Datum::Kind::kText && value.kind != Datum::Kind::kBytes) {
    fail<DataError>("the column '{}' has {}, where text belongs", column.name, value.describe());
  }
  const std::string_view text = as_text(value.bytes);
  if (!is_utf8(text))
    fail<DataError>("the column '{}' should be text, but {}", column.name,
                    describe_invalid_utf8(text));
  return text;
}

void parse_written_json(Datum& value) {
  if (value.kind != Datum::Kind::kText && value.kind != Datum::Kind::kBytes) return;
  const std::string_view text = trimmed(as_text(value.bytes));
  if (!text.starts_with('[') && !text.starts_with('{')) return;
  try {
    Datum parsed;
    JsonParser parser;
    parser.read(parser.parse_unpadded(text), parsed);
    value.hold(parsed.to_value());
  } catch (const DataError&) {
    return;
  }
}

const List* list_in(Datum& value) {
  parse_written_json(value);
  if (value.kind == Datum::Kind::kNumbers && value.count() == 0) value.hold(List());
  return value.kind == Datum::Kind::kNested ? std::get_if<List>(value.nested) : nullptr;
}

bool takes_a_read(const ColumnView& column) {
  const Medium medium = column.source().summary().medium;
  return medium == Medium::kShards || medium == Medium::kCode;
}

bool is_encoded(const Datum& value) {
  return value.kind == Datum::Kind::kBytes && !is_npy(value.bytes);
}

bool is_missing(const Datum& value) {
  return value.kind == Datum::Kind::kNull ||
         (value.kind == Datum::Kind::kText && trimmed(as_text(value.bytes)).empty());
}

}  // namespace infeed
