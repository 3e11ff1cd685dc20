#pragma once

#include <nlohmann/json.hpp>

namespace infeed::cli {

using Json = nlohmann::ordered_json;

// Of pairs whose names differ, in their order.
template <class Pairs>
Json object_of(const Pairs& pairs) {
  Json::object_t members;
  for (const auto& [name, value] : pairs) members.Container::emplace_back(name, value);
  return members;
}

// On one line. A byte of a file's name that is not UTF-8 becomes the lone surrogate that Python's
// os.fsdecode makes of it.
void print_json(const Json& json);

}  // namespace infeed::cli
