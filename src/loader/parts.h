#pragma once

#include <vector>

#include "field/field.h"
#include "infeed/stream.h"

namespace infeed {

// A data set, or a stream's sample, with the fields that have been checked against it.
struct LoaderPart {
  Dataset data;
  FieldWriters writers;
};

// Throws ConfigError for fields that cannot work, or whose tensors would differ between the parts.
std::vector<LoaderPart> make_parts(const std::vector<Blend::Part>& data,
                                   std::vector<NamedField> fields);

}  // namespace infeed
