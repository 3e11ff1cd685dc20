#pragma once

#include <simdjson.h>

#include <optional>

#include "dataset/formats/formats.h"

namespace infeed {

// The rows of one JSON object that pandas' to_json() wrote, with orient "columns", "index", "split"
// or "table". Each is printed into the notes, as an object or as an array with a value for each
// column.
std::optional<IndexDraft> pandas_rows(simdjson::dom::object document);

// Whether an object that is none of those may still be meant as a whole table.
bool may_hold_records(simdjson::dom::object document);

}  // namespace infeed
