#include "loader/parts.h"

#include "base/fail.h"
#include "dataset/classes.h"
#include "dataset/first_present.h"
#include "stream/stream_impl.h"

namespace infeed {
namespace {

// Each part numbers its own classes.
void merge_classes(const std::vector<Blend::Part>& data, Label& label) {
  std::vector<std::vector<std::string>> own;
  own.reserve(data.size());
  for (const Blend::Part& part : data)
    own.push_back(
        column_for_field(sample_of(part).table(), label.column, "Label").column().classes);
  if (std::ranges::count(own, own[0]) < std::ssize(own)) label.classes = MergedClasses(own).names();
}

void check_alike(const FieldWriter& first, const FieldWriter& other, std::size_t part) {
  for (std::size_t i = 0; i < first.outputs().size(); ++i) {
    const RowSpec& ours = first.outputs()[i];
    const RowSpec& theirs = other.outputs()[i];
    if (ours.dtype == theirs.dtype && ours.shape == theirs.shape) continue;
    fail<ConfigError>(
        "The field that reads '{}' gives {} of the shape {} from part 0 of the blend, but {} of "
        "the "
        "shape {} from part {}. Give it one dtype and one size.",
        first.inputs().at(0).name, name_of(ours.dtype), shape_text(ours.shape),
        name_of(theirs.dtype), shape_text(theirs.shape), part);
  }
}

}  // namespace

std::vector<LoaderPart> make_parts(const std::vector<Blend::Part>& data,
                                   std::vector<NamedField> fields) {
  for (NamedField& named : fields) {
    auto* label = std::get_if<Label>(&named.field);
    if (data.size() > 1 && label != nullptr && !label->classes) merge_classes(data, *label);
  }
  std::vector<LoaderPart> parts;
  for (const Blend::Part& part : data) {
    parts.push_back({sample_of(part), make_writers(sample_of(part).table(), fields)});
    for (std::size_t field = 0; field < fields.size(); ++field)
      check_alike(*parts[0].writers[field], *parts.back().writers[field], parts.size() - 1);
  }
  return parts;
}

}  // namespace infeed
