#pragma once

#include <simdjson.h>

#include <string_view>
#include <vector>

#include "text/tokenizer.h"

// Reading the parts of a tokenizer.json. What it lacks is a simdjson_error.
namespace infeed::text {

using Json = simdjson::dom::element;

inline bool is_set(Json object, std::string_view key) {
  return object[key].error() == simdjson::SUCCESS && !object[key].is_null();
}

inline bool has(Json object, std::string_view key, std::string_view value) {
  std::string_view found;
  return object[key].get(found) == simdjson::SUCCESS && found == value;
}

inline bool flag_in(Json object, std::string_view key, bool usual = false) {
  return is_set(object, key) ? object[key].get_bool().value() : usual;
}

// The stage under `key`, or all of a sequence of them under `list`.
std::vector<Json> stages_in(Json root, std::string_view key, std::string_view list);

// "BPE", "Unigram" and so on. Early files name none.
std::string_view type_of_model(Json model);

// For a tokenizer that has all else. Throws NeedsPython with the cause.
void set_native_encoder(Json root, Tokenizer& tokenizer);

}  // namespace infeed::text
