#include "dataset/formats/json_table.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/environment.h"
#include "dataset/formats/column_set.h"

namespace infeed {
namespace {

namespace dom = simdjson::dom;

// simdjson's iterators are no ranges.
template <class Items, class Test>
bool holds_for_all(const Items& items, Test test) {
  for (const auto item : items) {
    if (!test(item)) return false;
  }
  return true;
}

bool is_object_member(const dom::key_value_pair& member) { return member.value.is_object(); }

bool has_row_numbers(dom::object object) {
  return object.size() > 0 && holds_for_all(object, [](const dom::key_value_pair& member) {
           return whole_text_as<std::int64_t>(member.key).has_value();
         });
}

bool has_only_keys(dom::object object, std::initializer_list<std::string_view> keys) {
  return holds_for_all(object, [&](const dom::key_value_pair& member) {
    return std::ranges::count(keys, member.key) > 0;
  });
}

class RowPrinter {
 public:
  void add_column(std::string_view name) { columns_.add(name); }
  std::size_t column_count() const { return columns_.names().size(); }

  void add_row(std::string_view text) {
    draft_.starts.push_back(std::ssize(draft_.notes));
    draft_.notes += text;
  }

  void add_object(dom::object row) {
    for (const dom::key_value_pair member : row) add_column(member.key);
    add_row(simdjson::minify(row));
  }

  IndexDraft finish() {
    add_row("");
    draft_.columns = columns_.names();
    return std::move(draft_);
  }

 private:
  ColumnSet columns_;
  IndexDraft draft_;
};

// {"text": {"0": "a", "1": "b"}, "label": {"0": 1, "1": 0}}
std::optional<IndexDraft> by_columns(dom::object document) {
  RowPrinter printer;
  std::vector<std::pair<dom::object::iterator, dom::object::iterator>> columns;
  for (const auto [name, column] : document) {
    if (!column.is_object() || !has_row_numbers(column)) return std::nullopt;
    columns.emplace_back(dom::object(column).begin(), dom::object(column).end());
    printer.add_column(name);
  }
  if (columns.empty() || columns.size() != printer.column_count()) return std::nullopt;
  for (std::vector<std::string> cells; columns[0].first != columns[0].second; cells.clear()) {
    const std::string_view row = columns[0].first.key();
    for (auto& [cell, end] : columns) {
      if (cell == end || cell.key() != row) return std::nullopt;
      cells.push_back(simdjson::minify(cell.value()));
      ++cell;
    }
    printer.add_row(fmt::format("[{}]", fmt::join(cells, ",")));
  }
  if (std::ranges::any_of(columns,
                          [](const auto& column) { return column.first != column.second; }))
    return std::nullopt;
  return printer.finish();
}

// {"0": {"text": "a", "label": 1}, "1": {"text": "b", "label": 0}}
std::optional<IndexDraft> by_index(dom::object document) {
  if (!has_row_numbers(document) || !holds_for_all(document, is_object_member)) return std::nullopt;
  RowPrinter printer;
  for (const dom::key_value_pair row : document) printer.add_object(row.value);
  return printer.finish();
}

// {"columns": ["text", "label"], "index": [0, 1], "data": [["a", 1], ["b", 0]]}
std::optional<IndexDraft> by_split(dom::object document) {
  dom::array names;
  dom::array rows;
  if (!has_only_keys(document, {"columns", "index", "data"}) ||
      document["columns"].get(names) != simdjson::SUCCESS ||
      document["data"].get(rows) != simdjson::SUCCESS)
    return std::nullopt;
  RowPrinter printer;
  for (const dom::element name : names)
    printer.add_column(name.is_string() ? std::string(name.get_string().value())
                                        : simdjson::minify(name));
  for (const dom::element row : rows) {
    if (!row.is_array() || dom::array(row).size() != printer.column_count()) return std::nullopt;
    printer.add_row(simdjson::minify(row));
  }
  return printer.finish();
}

// {"schema": {"fields": [...]}, "data": [{"text": "a", "label": 1}]}
std::optional<IndexDraft> by_table(dom::object document) {
  dom::array rows;
  if (!has_only_keys(document, {"schema", "data"}) || !document["schema"]["fields"].is_array() ||
      document["data"].get(rows) != simdjson::SUCCESS)
    return std::nullopt;
  RowPrinter printer;
  for (const dom::element row : rows) {
    if (!row.is_object()) return std::nullopt;
    printer.add_object(row);
  }
  return printer.finish();
}

}  // namespace

std::optional<IndexDraft> pandas_rows(dom::object document) {
  for (const auto orient : {by_columns, by_index, by_split, by_table}) {
    if (std::optional<IndexDraft> draft = orient(document)) return draft;
  }
  return std::nullopt;
}

bool may_hold_records(dom::object document) {
  const auto is_container = [](const dom::key_value_pair& member) {
    return member.value.is_object() || member.value.is_array();
  };
  const auto lists_no_objects = [](const dom::key_value_pair& member) {
    return !member.value.at(0).is_object();
  };
  return has_row_numbers(document) || holds_for_all(document, is_container) ||
         !holds_for_all(document, lists_no_objects);
}

}  // namespace infeed
