#include "loader/parts.h"

#include "base/fail.h"
#include "base/parallel.h"
#include "base/random.h"
#include "base/words.h"
#include "dataset/classes.h"
#include "dataset/first_present.h"
#include "packing/entry_file.h"
#include "stream/stream_impl.h"

namespace infeed {
namespace {

// Each part numbers its own classes.
void merge_classes(const std::vector<Blend::Part>& data, const std::string& column,
                   std::string_view user, std::optional<std::vector<std::string>>& classes) {
  if (data.size() == 1 || classes) return;
  std::vector<std::vector<std::string>> own;
  own.reserve(data.size());
  for (const Blend::Part& part : data)
    own.push_back(column_for_field(sample_of(part).table(), column, user).column().classes);
  if (std::ranges::count(own, own[0]) < std::ssize(own)) classes = MergedClasses(own).names();
}

BucketPlan plan_of(const Buckets& buckets, const std::vector<NamedField>& fields) {
  const auto* of_images = std::get_if<std::vector<ImageBucket>>(&buckets);
  BucketPlan plan{of_images == nullptr && !has_audio(fields) &&
                  !std::holds_alternative<std::monostate>(buckets)};
  for (const ImageBucket& bucket : of_images != nullptr ? *of_images : std::vector<ImageBucket>())
    plan.sizes.push_back(bucket.size);
  return plan;
}

void check_alike(const FieldWriter& first, const FieldWriter& other, std::size_t part) {
  for (std::size_t i = 0; i < first.outputs().size(); ++i) {
    const RowSpec& ours = first.outputs()[i];
    const RowSpec& theirs = other.outputs()[i];
    if (ours.role == Role::kLabel && !ours.shape.empty() && ours.classes != theirs.classes)
      fail<ConfigError>(
          "Parts 0 and {} of the blend have different classes. Pass Label(classes=[...]) with all "
          "of them.",
          part);
    if (ours.dtype == theirs.dtype && ours.shape == theirs.shape) continue;
    fail<ConfigError>(
        "The field that reads '{}' gives {} of the shape {} from part 0 of the blend, but {} of "
        "the shape {} from part {}. Give it one dtype and one size.",
        first.inputs().at(0).name, name_of(ours.dtype), shape_text(ours.shape),
        name_of(theirs.dtype), shape_text(theirs.shape), part);
  }
}

void check_beside_packed(const LoaderPart& part, const std::vector<NamedField>& fields) {
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const FieldWriter& writer = *part.writers[i];
    const auto* index = std::get_if<Index>(&fields[i].field);
    if (writer.preparer() == part.preparers[0].get() ||
        (index != nullptr ? index->counts_rows : writer.inputs().empty()))
      continue;
    fail<ConfigError>(
        "A packed row holds several records, so it has no one value for {}. Beside {} there can be "
        "DatasetIndex and Valid. Leave the field out, or pass pack=False.",
        index != nullptr ? "Index"
                         : fmt::format("the field that reads '{}'", writer.inputs()[0].name),
        part.preparers[0]->facts().field);
  }
}

}  // namespace

bool has_audio(const std::vector<NamedField>& fields) {
  return std::ranges::any_of(
      fields, [](const NamedField& named) { return std::holds_alternative<Audio>(named.field); });
}

std::vector<LoaderPart> make_parts(const std::vector<Blend::Part>& data,
                                   std::vector<NamedField> fields, const LoaderOptions& options) {
  for (NamedField& named : fields) {
    if (auto* label = std::get_if<Label>(&named.field))
      merge_classes(data, label->column, "Label", label->classes);
    if (auto* boxes = std::get_if<Boxes>(&named.field); boxes != nullptr && boxes->labels)
      merge_classes(data, *boxes->labels, "Boxes", boxes->classes);
  }
  const BucketPlan buckets = plan_of(options.buckets, fields);
  std::vector<LoaderPart> parts;
  for (const Blend::Part& given : data) {
    LoaderPart& part = parts.emplace_back(
        LoaderPart{sample_of(given), make_writers(sample_of(given).table(), fields, buckets)});
    for (std::size_t field = 0; field < fields.size(); ++field) {
      const auto& writer = part.writers[field];
      check_alike(*parts[0].writers[field], *writer, parts.size() - 1);
      if (writer->preparer() != nullptr) part.preparers.emplace_back(writer, writer->preparer());
    }
    sort_preparers(part.preparers);
    if (part.is_packed()) check_beside_packed(part, fields);
  }
  return parts;
}

void lay_out_rows(std::vector<LoaderPart>& parts, const LoaderOptions& options) {
  const WhileWaiting waiting(options.on_wait ? options.on_wait : [] {});
  for (int number = 0; LoaderPart& part : parts) {
    const std::uint64_t key = make_key(Purpose::kPack, options.seed, number++);
    const Table& table = part.data.table();
    if (part.preparers.empty() || table.summary().streamed) continue;
    std::vector<PreparedField> fields;
    for (const auto& preparer : part.preparers) {
      fields.push_back({preparer, prepare_all(table, *preparer, options.on_error == OnError::kSkip,
                                              options.stage_dir)});
    }
    part.rows = std::make_shared<RowTable>(
        table, std::move(fields),
        RowTable::Options{{0, table.size()}, options.shuffle ? std::optional(key) : std::nullopt});
    if (part.rows->size() > 0) continue;
    const SkippedRecord& first = part.rows->losses()->skipped.at(0).shown;
    fail<DataError>("All {} are skipped, so there is no row. The first is {}: {}.",
                    counted(table.size(), "record"), table.location(first.record), first.cause);
  }
}

}  // namespace infeed
