#pragma once

#include <string_view>

#include "dataset/table.h"
#include "image/decoder.h"

// From raw values to what fields need of them. They throw with the cause, for the caller to add the
// record's location.
namespace infeed {

// The column of an Image field, or the files that it names.
ColumnView image_column(const Table& table, const Image& field, std::string_view user = "Image");

// Of a value that should be a picture or a clip: that it is there, and is not text.
void check_not_name(const ColumnView& column, const Datum& value, std::string_view user);

// Opens encoded bytes, or an array of levels.
const image::ImageHeader& open_image(const ColumnView& column, Datum& value,
                                     const ImageLimits& limits, image::Decoder& decoder);

// Valid UTF-8, from text or bytes.
std::string_view text_in(const ColumnView& column, const Datum& value);

// A CSV, or a tar's member, has a list or an object as JSON. Other text stays as it is.
void parse_written_json(Datum& value);

// Null unless it is one, or is one as JSON.
const List* list_in(Datum& value);

bool is_missing(const Datum& value);

// Whether its values are worth staging even if they are a few numbers.
bool takes_a_read(const ColumnView& column);

// Whether it has the bytes of a file, other than an array's.
bool is_encoded(const Datum& value);

}  // namespace infeed
