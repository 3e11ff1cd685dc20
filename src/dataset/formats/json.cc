// JSON objects: one a line, in one array, or as pandas lays out a table. The columns are the keys
// of all of them.
//
// The notes are a TextStyle, a JsonLayout, and the rows of such a table.

#include "base/fail.h"
#include "base/utf8.h"
#include "base/words.h"
#include "dataset/formats/column_set.h"
#include "dataset/formats/encoding.h"
#include "dataset/formats/json_parser.h"
#include "dataset/formats/json_table.h"
#include "dataset/formats/lines.h"
#include "dataset/formats/named_values.h"

namespace infeed {
namespace {

namespace dom = simdjson::dom;

enum class JsonLayout : char { kLines, kArray, kTable };

constexpr std::size_t kJsonRowsOffset = sizeof(TextStyle) + sizeof(JsonLayout);

JsonLayout json_layout(Bytes notes) { return static_cast<JsonLayout>(notes[sizeof(TextStyle)]); }

dom::object as_object(dom::element root, std::string_view text) {
  if (!root.is_object()) fail<DataError>("{} is not a JSON object", excerpt(trimmed(text)));
  return root.get_object().value();
}

class JsonReader final : public LineReader {
 public:
  void load(const Located& record) override {
    members_.clear();
    const JsonLayout layout = json_layout(record.notes);
    const std::string_view text = text_of(record, layout);
    const dom::element root =
        layout == JsonLayout::kTable ? parser_.parse_printed(text) : parser_.parse(text);
    if (layout == JsonLayout::kTable && root.is_array()) {
      for (std::size_t column = 0; const dom::element cell : dom::array(root))
        members_.add(record.columns[column++], cell);
    } else {
      for (const auto [key, element] : as_object(root, text)) members_.add(key, element);
    }
  }

  void get(const Located& record, const Wanted& wanted, Datum& out) override {
    const dom::element* const element = members_.find(record.columns[wanted.column]);
    element != nullptr ? parser_.read(*element, out) : out.set_null();
  }

 private:
  std::string_view text_of(const Located& record, JsonLayout layout) {
    if (layout == JsonLayout::kLines) return read_line(record);
    if (layout == JsonLayout::kTable)
      return as_text(
          record.notes.subspan(kJsonRowsOffset + record.start, record.end - record.start));
    const std::string_view item = read_text(record);
    return item.substr(0, item.find_last_not_of(", \t\r\n") + 1);
  }

  JsonParser parser_;
  NamedValues<dom::element> members_;
};

// Gathers the records' keys.
class KeyFinder {
 public:
  // The file may turn out to be in Windows-1252.
  dom::element parse(std::string_view text, bool known_utf8) {
    if (known_utf8 || is_utf8(text)) return parser_.parse(text);
    std::string converted;
    append_windows_1252(text, converted);
    const std::size_t size = converted.size();
    return parser_.parse(
        std::string_view(converted.append(Window::kPadding, '\0')).substr(0, size));
  }

  void add(dom::object record) {
    for (const auto [key, element] : record) columns_.add(key);
  }

  const std::vector<std::string>& keys() const { return columns_.names(); }

 private:
  JsonParser parser_;
  ColumnSet columns_;
};

class Json final : public LineFormat {
 public:
  using LineFormat::LineFormat;

  IndexDraft index(Window& window) const override {
    Pass pass(window);
    const std::int64_t start = pass.at;
    if (skip_space(pass) == '[') {
      ++pass.at;
      return finished(pass, JsonLayout::kArray, index_array(pass));
    }
    pass.at = start;
    std::string_view line;
    while (pass.at < window.size() && trimmed(line = next_line(pass)).empty())
      pass.at += std::ssize(line);
    if (trimmed(line) == "{") return index_document(pass);

    IndexDraft draft = index_lines(pass);
    if (draft.starts.size() == 1 && !draft.columns.empty()) {
      pass.at = draft.starts[0];
      KeyFinder finder;
      const dom::object only = finder.parse(next_line(pass), pass.all_utf8);
      pass.at = window.size();
      if (auto table = pandas_rows(only))
        return finished(pass, JsonLayout::kTable, std::move(*table));
      if (may_hold_records(only))
        draft.warn(
            fmt::format("it is one JSON object, and is read as one record. {}", kWayToRecords));
    }
    return finished(pass, JsonLayout::kLines, std::move(draft));
  }

  Split split(Window& window, const Stretch& stretch, std::any& layout) const override {
    if (!layout.has_value()) layout = Start();
    auto& start = std::any_cast<Start&>(layout);
    Pass pass(window, stretch, start.line_end);
    if (stretch.offset == 0) {
      const std::string_view text = window.from(pass.at, window.size());
      start = {pass.style.line_end, layout_of(text, pass.style.line_end)};
      if (start.layout == JsonLayout::kTable)
        return stretch.ends_file ? Split{index(window), window.size()} : Split();
      if (start.layout == JsonLayout::kArray)
        pass.at += static_cast<std::int64_t>(text.find('[')) + 1;
    }
    const bool is_array = start.layout == JsonLayout::kArray;
    IndexDraft draft =
        finished(pass, start.layout, is_array ? index_array(pass) : index_lines(pass));
    if (is_array && stretch.ends_file) pass.at = window.size();
    return up_to(pass, std::move(draft));
  }

  bool can_enter(std::string_view head) const override {
    head.remove_prefix(std::min(head.find_first_not_of("\xEF\xBB\xBF"), head.size()));
    return has_line_feeds(head) && layout_of(head, '\n') == JsonLayout::kLines;
  }

  std::unique_ptr<RecordReader> make_reader() const override {
    return std::make_unique<JsonReader>();
  }

  std::string location(const Located& record) const override {
    return json_layout(record.notes) == JsonLayout::kTable
               ? fmt::format("its row {}", record.number)
               : LineFormat::location(record);
  }

  std::string location_in(const Located& record, const Stretch& stretch) const override {
    return json_layout(record.notes) == JsonLayout::kTable
               ? location(record)
               : LineFormat::location_in(record, stretch);
  }

  std::string_view correction(Bytes notes) const override {
    return json_layout(notes) == JsonLayout::kTable
               ? "it is a table that pandas wrote, but was read as one record"
               : "";
  }

 private:
  static constexpr std::string_view kWayToRecords =
      "If it holds many, take them out, as with `jq -c '.data[]'`, or open a pandas frame of it";

  struct Start {
    char line_end = '\n';
    JsonLayout layout = JsonLayout::kLines;
  };

  // A single value may turn out to be a table.
  static JsonLayout layout_of(std::string_view head, char line_end) {
    head = trimmed(head);
    if (head.starts_with('[')) return JsonLayout::kArray;
    const std::size_t end = head.find(line_end);
    return end == std::string_view::npos || trimmed(head.substr(0, end)) == "{"
               ? JsonLayout::kTable
               : JsonLayout::kLines;
  }

  // Gives the byte that it stops at, or zero at the end.
  static char skip_space(Pass& pass) {
    for (std::string_view text; !(text = pass.window.from(pass.at)).empty();) {
      const std::size_t space = std::min(text.find_first_not_of(" \t\r\n"), text.size());
      pass.at += static_cast<std::int64_t>(space);
      if (space < text.size()) return text[space];
    }
    return 0;
  }

  IndexDraft index_lines(Pass& pass) const {
    IndexDraft draft;
    KeyFinder finder;
    std::string first_fault;
    for (std::string_view line; !(line = next_line(pass)).empty(); pass.at += std::ssize(line)) {
      if (trimmed(line).empty()) continue;
      add_record(pass, draft);
      if (!pass.stretch.finds_columns) continue;
      try {
        finder.add(as_object(finder.parse(line, pass.all_utf8), line));
      } catch (const DataError& error) {
        if (first_fault.empty()) first_fault = fmt::format("{}: {}", pass.line(), error.what());
      }
      check_column_count(finder.keys().size());
    }
    draft.columns = finder.keys();
    if (draft.columns.empty() && !first_fault.empty())
      fail<DataError>("{}. Correct it, or pass the right format=", first_fault);
    return draft;
  }

  // From after the opening bracket, and up to the closing one. A fault in one item may hide where
  // the next begins, so it is the whole file's.
  IndexDraft index_array(Pass& pass) const {
    IndexDraft draft;
    KeyFinder finder;
    while (skip_space(pass) != ']') {
      const std::string_view item = next_item(pass);
      if (item.empty()) break;
      add_record(pass, draft);
      try {
        const dom::element root = finder.parse(item, pass.all_utf8);
        if (root.is_object() || finder.keys().empty()) finder.add(as_object(root, item));
      } catch (const DataError& error) {
        fail<DataError>("{}: {}. Correct it, so that the file is an array of objects", pass.line(),
                        error.what());
      }
      check_column_count(finder.keys().size());
      pass.at += std::ssize(item);
      if (skip_space(pass) == ',') ++pass.at;
    }
    Pass rest = pass;
    if (++rest.at; pass.stretch.ends_file && skip_space(rest) != 0)
      fail<DataError>(
          "{} follows the end of its JSON array. Join the arrays, or put each in a file",
          rest.line());
    draft.columns = finder.keys();
    return draft;
  }

  std::string_view next_item(Pass& pass) const {
    return next_record(pass, [&](std::string_view text, bool complete) -> std::size_t {
      const std::size_t length = length_of_array_item(text);
      if (length != std::string_view::npos) return std::max<std::size_t>(length, 1);
      if (!complete) return 0;
      fail<DataError>(
          "its JSON array is truncated, or a quote or bracket is not closed, at {}. "
          "Copy the file again, or correct it",
          pass.line());
    });
  }

  // One object over many lines.
  IndexDraft index_document(Pass& pass) const {
    const std::string_view text = next_record(
        pass, [](std::string_view rest, bool complete) { return complete ? rest.size() : 0; });
    KeyFinder finder;
    std::optional<IndexDraft> table;
    try {
      table = pandas_rows(finder.parse(text, pass.all_utf8));
    } catch (const DataError&) {
      fail<DataError>(
          "it has objects over several lines, or is not valid JSON. Put each on one line, as with "
          "`jq -c`");
    }
    if (!table)
      fail<DataError>("it is one JSON document, but no array of objects. {}", kWayToRecords);
    return finished(pass, JsonLayout::kTable, std::move(*table));
  }

  IndexDraft finished(Pass& pass, JsonLayout layout, IndexDraft draft) const {
    check_column_count(draft.columns.size());
    draft.notes.insert(0, 1, static_cast<char>(layout));
    finish(pass, draft);
    if (layout != JsonLayout::kTable) return draft;
    draft.starts.pop_back();  // The rows' end is there already.
    if (!pass.all_utf8 && !pass.style.windows_1252)
      fail<DataError>("it is not valid UTF-8. Correct it, or give open() the file's encoding=");
    return draft;
  }
};

}  // namespace

std::unique_ptr<ShardFormat> json_lines_format(const OpenOptions& options) {
  return std::make_unique<Json>(options);
}

}  // namespace infeed
