#pragma once

#include <optional>
#include <string_view>

#include "dataset/datum.h"

// Arrays that a record holds as bytes or as text.
namespace infeed {

bool is_npy(Bytes bytes);

// Changes such bytes to their numbers. Throws DataError with the cause.
void read_npy(Datum& value);

// Of text such as "[1, 2]", "(1, 2)" or "[[1. 2.] [3. 4.]]", as JSON, Python and NumPy print them.
std::optional<Value> parse_number_list(std::string_view text);

// An int64 if it is whole and written without a fraction, and otherwise a double.
Value value_of_number(Number number, std::string_view written);

}  // namespace infeed
