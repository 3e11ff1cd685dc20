#include <algorithm>
#include <array>
#include <map>

#include "base/words.h"
#include "dataset/folder.h"
#include "dataset/table.h"
#include "field/clip_reader.h"
#include "image/decoder.h"
#include "infeed/inspect.h"

namespace infeed {
namespace {

bool is_label_name(std::string_view name) {
  constexpr std::array<std::string_view, 6> kNames{"labels", "cls",      "class",
                                                   "target", "category", "sentiment"};
  const std::string lower = lower_case(name);
  return lower.ends_with("label") || std::ranges::count(kNames, lower) != 0;
}

bool is_image(const Datum& value, bool under_root) {
  if (under_root)
    return value.kind == Datum::Kind::kText && is_image_name(trimmed(as_text(value.bytes)));
  return (value.kind == Datum::Kind::kBytes && image::has_image_signature(value.bytes)) ||
         (value.kind == Datum::Kind::kNumbers && value.dtype == DType::kUint8 &&
          value.shape.size() >= 2);
}

bool is_audio(const Datum& value, bool under_root) {
  return under_root
             ? value.kind == Datum::Kind::kText && is_audio_name(trimmed(as_text(value.bytes)))
             : is_clip(value);
}

}  // namespace

Roles find_roles(const Dataset& data, Roles given) {
  constexpr int kRecordsLookedAt = 20;
  const Table& table = data.table();
  for (std::optional<std::string>* role : {&given.image, &given.label, &given.text, &given.audio}) {
    if (*role) *role = table.find_column(**role, "The command").name;
  }
  const std::string& first = table.columns()[0].name;
  const bool is_of_clips = first == "audio" && table.summary().medium == Medium::kFiles;
  if (is_of_clips && !given.audio) given.audio = first;
  if (table.summary().medium == Medium::kFiles && !given.image && !is_of_clips)
    given.image = "image";

  std::map<std::string, std::ptrdiff_t> spaces;  // The text is the column with the most words.
  Datum value;
  int looked_at = 0;
  if (table.summary().medium != Medium::kFiles) {
    table.probe([&](std::int64_t record, Cursor& cursor) {
      for (const ColumnView& column : table.columns()) {
        column.read(record, cursor, value);
        if (!given.image && is_image(value, given.root.has_value())) given.image = column.name;
        if (!given.audio && is_audio(value, given.root.has_value())) given.audio = column.name;
        if (value.kind == Datum::Kind::kText)
          spaces[column.name] +=
              std::ranges::count(value.bytes, ' ') + (column.name == "text" ? 1000 : 0);
      }
      return ++looked_at == kRecordsLookedAt;
    });
  }
  for (const ColumnView& column : table.columns()) {
    if (!given.label && is_label_name(column.name)) given.label = column.name;
  }
  for (const auto& taken : {given.image, given.label, given.audio})
    spaces.erase(taken.value_or(""));
  const auto wordiest =
      std::ranges::max_element(spaces, {}, [](const auto& entry) { return entry.second; });
  if (!given.text && wordiest != spaces.end() && wordiest->second > 0) given.text = wordiest->first;
  return given;
}

}  // namespace infeed
