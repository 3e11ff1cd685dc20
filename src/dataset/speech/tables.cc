// The manifests that are tables of another format: NeMo's, Lhotse's and Common Voice's.

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/fail.h"
#include "base/random.h"
#include "base/words.h"
#include "dataset/formats/csv_row.h"
#include "dataset/scan.h"
#include "dataset/sharded.h"
#include "dataset/speech/manifest.h"

namespace infeed {
namespace {

// Each of these gives nothing for what is missing.
std::span<const Value> items_of(const Value* list) {
  const List* items = std::get_if<List>(list);
  return items != nullptr ? std::span(*items) : std::span<const Value>();
}

std::optional<std::string> text_of(const Value* value) {
  if (const auto* number = std::get_if<std::int64_t>(value)) return std::to_string(*number);
  const auto* text = std::get_if<std::string>(value);
  return text != nullptr ? std::optional(*text) : std::nullopt;
}

// One, or a list. What is no number gives NaN.
std::vector<double> numbers_of(const Value* value) {
  if (value == nullptr) return {};
  if (const auto* text = std::get_if<std::string>(value))
    return {static_cast<double>(parse_number(*text).value_or(NAN))};
  Datum datum;
  datum.view(*value);
  datum.pack();
  if (datum.kind != Datum::Kind::kNumbers) return {NAN};
  std::vector<double> numbers(datum.count());
  for (std::size_t i = 0; i < numbers.size(); ++i)
    numbers[i] = static_cast<double>(datum.number(i));
  return numbers;
}

std::optional<double> number_of(const Value* value) {
  const std::vector<double> numbers = numbers_of(value);
  return numbers.empty() ? std::nullopt : std::optional(numbers[0]);
}

void read_nemo(const Value* row, ListedClip& clip) {
  clip.name = text_of(member_of(row, "audio_filepath")).value_or("");
  clip.stretch = {number_of(member_of(row, "offset")).value_or(0),
                  number_of(member_of(row, "duration"))};
  clip.stretch.lacks_offset = member_of(row, "offset") == nullptr;
  if (const Value* selector = member_of(row, "channel_selector");
      selector != nullptr && text_of(selector) != "average") {
    const std::vector<double> numbers = numbers_of(selector);
    clip.stretch.channel =
        numbers.size() == 1 && std::abs(numbers[0]) < 1000 ? static_cast<int>(numbers[0]) : -1;
  }
  if (clip.stretch.duration == 0) clip.stretch.duration.reset();  // To NeMo that means all.
  clip.text = text_of(member_of(row, "text"));
  clip.speaker = text_of(member_of(row, "speaker"));
}

void read_common_voice(const Value* row, ListedClip& clip) {
  clip.name = text_of(member_of(row, "path")).value_or("");
  if (!clip.name.empty() && clip.name.find('.') == std::string::npos)
    clip.name += ".mp3";  // Its first release.
  if (const std::string sentence = text_of(member_of(row, "sentence")).value_or("");
      !sentence.empty())
    clip.text = without_added_quotes(sentence, '\t');
  clip.speaker = text_of(member_of(row, "client_id"));
}

void read_lhotse_source(const Value* cut, ListedClip& clip) {
  const Value* recording = member_of(cut, "recording");
  for (const Value& transform : items_of(member_of(recording, "transforms"))) {
    const std::string name = text_of(member_of(&transform, "name")).value_or("");
    if (name != "Resample")
      fail<DataError>("its recording has the transform {}. Leave that to Audio's transforms",
                      excerpt(name));
  }
  const std::vector<double> wanted = numbers_of(member_of(cut, "channel"));
  for (const Value& source : items_of(member_of(recording, "sources"))) {
    const std::vector<double> own = numbers_of(member_of(&source, "channels"));
    const auto found = wanted.size() == 1 ? std::ranges::find(own, wanted[0]) : own.end();
    if (found == own.end() && own != wanted) continue;
    const std::optional<std::string> type = text_of(member_of(&source, "type"));
    if (type != "file" && type != "url")
      fail<DataError>("its recording is of the type {}. Save it as a file",
                      excerpt(type.value_or("")));
    clip.name = text_of(member_of(&source, "source")).value_or("");
    if (wanted.size() == 1) clip.stretch.channel = static_cast<int>(found - own.begin());
    return;
  }
  fail<DataError>("no one file of its recording has its channels. Save the cut's audio as a file");
}

void read_lhotse(const Value* cut, ListedClip& clip) {
  constexpr double kSlack = 0.05;
  const std::string type = text_of(member_of(cut, "type")).value_or("MonoCut");
  if (type != "MonoCut" && type != "MultiCut" && type != "Cut")
    fail<DataError>("it is a {}, which infeed does not read. Save its audio as a file",
                    excerpt(type));
  clip.stretch = {number_of(member_of(cut, "start")).value_or(0),
                  number_of(member_of(cut, "duration"))};
  read_lhotse_source(cut, clip);
  std::multimap<double, std::string> texts;  // By their starts.
  std::set<std::optional<std::string>> speakers;
  for (const Value& supervision : items_of(member_of(cut, "supervisions"))) {
    const std::optional<std::string> text = text_of(member_of(&supervision, "text"));
    speakers.insert(text_of(member_of(&supervision, "speaker")));
    if (!text) continue;
    const double start = number_of(member_of(&supervision, "start")).value_or(0);
    const double end = start + number_of(member_of(&supervision, "duration")).value_or(0);
    if (!(start >= -kSlack) || end > clip.stretch.duration.value_or(end) + kSlack)
      fail<DataError>(
          "it has only a part of the sound of a supervision. Use Lhotse's trim_to_supervisions()");
    texts.emplace(start, *text);
  }
  for (const auto& [start, text] : texts)
    clip.text = clip.text ? fmt::format("{} {}", *clip.text, text) : text;
  if (speakers.size() == 1) clip.speaker = *speakers.begin();
}

struct TableLayout {
  Format format;
  const char* required;
  const char* advice;
  std::vector<std::string_view> read;  // The columns that `read_row` looks at.
  void (*read_row)(const Value* row, ListedClip& clip);
};

void parse_rows(const Table& table, const TableLayout& layout, const Manifest::Add& add) {
  Cursor cursor;
  Datum cell;
  const auto add_row = [&](std::int64_t record, const Datum& /*value*/) {
    ListedClip clip{table.rows().source->location(record)};
    try {
      Object members;
      for (const ColumnView& column : table.columns()) {
        if (std::ranges::count(layout.read, column.name) == 0) continue;
        column.read(record, cursor, cell);
        members.push_back({column.name, cell.to_value()});
      }
      const Value row = std::move(members);
      layout.read_row(&row, clip);
    } catch (const DataError& error) {
      clip.fault = error.what();
    }
    add(clip);
  };
  for_each_value(table, table.columns()[0], add_row, BadValues::kAsMissing);
}

Manifest find_table(Files files, OpenOptions options, const TableLayout& layout) {
  std::uint64_t version = 0;
  for (std::size_t i = 0; i < files.paths.size(); ++i) {
    if (files.is_folder(i)) fail<ConfigError>("{} is a folder. {}.", files.paths[i], layout.advice);
    version = make_key(version, files.open(i, FileShard::Keep::kClosed)->version());
    if (!options.root && folder_of(files.paths[i]) != folder_of(files.paths[0]))
      fail<ConfigError>("{} lie in different folders. Pass root=, or open each and concat() them.",
                        files.describe());
  }
  files.format = layout.format;
  if (layout.format == Format::kTsv) options.csv = {.header = true, .quoting = false};
  const Table table(open_shards(files, options));
  const std::vector<std::string> names = table.column_names();
  if (std::ranges::count(names, layout.required) == 0)
    fail<ConfigError>("{} has no '{}', only {}. {}, or pass another format.", files.describe(),
                      layout.required, quoted_list(names), layout.advice);
  Manifest manifest{folder_of(files.paths[0]), true, version,
                    std::bind_front(parse_rows, table, layout), table.columns()};
  std::erase_if(manifest.further_columns, [&](const ColumnView& column) {
    return std::ranges::count(layout.read, column.name) > 0;
  });
  return manifest;
}

}  // namespace

std::string without_added_quotes(std::string_view cell, char delimiter) {
  std::vector<csv::Cell> cells;
  if (csv::split_row(cell, {.delimiter = delimiter}, cells).fault != csv::Fault::kNone ||
      !cells[0].escaped)
    return std::string(cell);
  std::string original;
  cells[0].unescape(original);
  return original;
}

Manifest find_nemo(const Files& files, const OpenOptions& options) {
  return find_table(
      files, options,
      {Format::kJsonLines,
       "audio_filepath",
       "Open a manifest of NeMo's",
       {"audio_filepath", "offset", "duration", "text", "speaker", "channel_selector"},
       read_nemo});
}

Manifest find_lhotse(const Files& files, const OpenOptions& options) {
  return find_table(files, options,
                    {Format::kJsonLines,
                     "type",
                     "Open a manifest of cuts, as CutSet.to_file() writes it",
                     {"type", "start", "duration", "channel", "recording", "supervisions"},
                     read_lhotse});
}

Manifest find_common_voice(const Files& files, const OpenOptions& options) {
  Manifest manifest = find_table(files, options,
                                 {Format::kTsv,
                                  "path",
                                  "Open one split of Common Voice, such as its train.tsv",
                                  {"path", "sentence", "client_id"},
                                  read_common_voice});
  manifest.root += "/clips";
  manifest.may_start_here = false;
  return manifest;
}

}  // namespace infeed
