#pragma once

#include <vector>

#include "field/field.h"
#include "infeed/loader.h"
#include "packing/row_table.h"

namespace infeed {

// A data set, or a stream's sample, with the fields that have been checked against it.
struct LoaderPart {
  Dataset data;
  FieldWriters writers;
  Preparers preparers{};                   // Of those, with the one that decides the rows first.
  std::shared_ptr<const RowTable> rows{};  // Of a data set that has some.

  bool is_packed() const { return !preparers.empty() && preparers[0]->facts().rule.is_packed(); }
};

// Then its buckets go by seconds.
bool has_audio(const std::vector<NamedField>& fields);

// Throws ConfigError for fields that cannot work, or whose tensors would differ between the parts.
std::vector<LoaderPart> make_parts(const std::vector<Blend::Part>& data,
                                   std::vector<NamedField> fields, const LoaderOptions& options);

// Has the preparers of the data sets read them whole, and lays out their rows. Throws as they do.
void lay_out_rows(std::vector<LoaderPart>& parts, const LoaderOptions& options);

}  // namespace infeed
