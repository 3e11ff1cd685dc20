#pragma once

#include <simdjson.h>

#include <string>
#include <string_view>

#include "dataset/datum.h"

namespace infeed {

// Reads JSON as Python's json module writes it: with NaN, Infinity, integers of any size, and
// halves of surrogate pairs. It turns those into strings that simdjson takes, and `read` turns them
// back.
class JsonParser {
 public:
  JsonParser();

  // Of text that is padded as a Window's views are. It lasts until the next call. Throws DataError.
  simdjson::dom::element parse(std::string_view text);

  simdjson::dom::element parse_unpadded(std::string_view text);

  // Of what a parser gave, and simdjson then printed.
  simdjson::dom::element parse_printed(std::string_view text);

  // Of an element of what was parsed last. Throws DataError for half a surrogate pair.
  void read(simdjson::dom::element element, Datum& out) const;

 private:
  Value value_of(simdjson::dom::element element) const;

  simdjson::dom::parser parser_;
  std::string rewritten_;
  bool has_marks_ = false;
};

// The length of the JSON value that `text` begins with, up to the comma or bracket after it; or
// npos if `text` ends first. It checks nothing.
std::size_t length_of_array_item(std::string_view text);

}  // namespace infeed
