#include "dataset/nested.h"

#include <algorithm>

#include "base/environment.h"
#include "base/fail.h"
#include "base/words.h"
#include "dataset/formats/json_parser.h"

namespace infeed {
namespace {

// Of a path that begins with that name.
std::optional<std::string_view> path_after(std::string_view name, std::string_view path) {
  if (path == name) return "";
  if (!path.starts_with(name) || path[name.size()] != '.') return std::nullopt;
  return path.substr(name.size() + 1);
}

// NOLINTNEXTLINE(misc-no-recursion): values nest only so deep.
Value value_within(const Value& value, std::string_view path) {
  if (path.empty()) return value;
  if (const auto* members = std::get_if<Object>(&value)) {
    // Of two equal names the last counts, and a name may itself hold dots.
    for (auto member = members->rbegin(); member != members->rend(); ++member) {
      const auto rest = path_after(member->name, path);
      if (Value found = rest ? value_within(member->value, *rest) : Value(); found.index() != 0)
        return found;
    }
  }
  const auto* items = std::get_if<List>(&value);
  if (items == nullptr) return {};
  const std::string_view first = path.substr(0, path.find('.'));
  if (const auto index = whole_text_as<std::size_t>(first)) {
    return *index < items->size()
               ? value_within((*items)[*index], path_after(first, path).value_or(""))
               : Value();
  }
  List found;
  for (const Value& item : *items) found.push_back(value_within(item, path));
  const auto is_missing = [](const Value& one) { return one.index() == 0; };
  return !found.empty() && std::ranges::all_of(found, is_missing) ? Value() : Value(found);
}

class Nested final : public Source {
 public:
  Nested(const ColumnView& outer, std::string_view path)
      : Source("", Medium::kMemory), source_(outer.rows.source), column_(outer.index), path_(path) {
    const Summary& own = source_->summary();
    // Its numbers have no type that holds for all records, as JSON's have none.
    summary_ = {"jsonl",         own.medium,  own.location,
                own.identity,    own.records, {{fmt::format("{}.{}", outer.column().name, path)}},
                own.fingerprint, own.remote};
  }

  std::uint64_t key(std::int64_t record) const override { return source_->key(record); }
  void verify() const override { source_->verify(); }

  void read(const Wanted& wanted, Cursor& cursor, Datum& out) const override {
    const Datum& outer = read_outer(wanted.record, cursor);
    if (outer.kind == Datum::Kind::kNested) {
      out.hold(value_within(*outer.nested, path_));
    } else {
      const auto index = whole_text_as<std::size_t>(path_);
      const bool is_item = outer.shape.size() == 1 && index && *index < outer.count();
      const std::size_t size = size_of(outer.dtype);
      is_item ? out.set_numbers(outer.dtype, outer.bytes.subspan(*index * size, size))
              : out.set_null();
    }
    out.version = outer.version;
  }

  Version version(const Wanted& wanted, Cursor& cursor) const override {
    return summary_.medium == Medium::kShards ? source_->version({wanted.record, column_}, cursor)
                                              : Source::version(wanted, cursor);
  }

  void list_downloads(const Wanted& wanted, Cursor& cursor,
                      std::vector<Extent>& extents) const override {
    source_->list_downloads({wanted.record, column_}, cursor, extents);
  }

  void visit_inputs(int /*column*/, const ColumnVisitor& use) const override {
    source_->visit_inputs(column_, use);
  }

  // With its JSON parsed.
  const Datum& read_outer(std::int64_t record, Cursor& cursor) const {
    auto& [outer, parser] = cursor.state<Reading>(this);
    source_->read({record, column_}, cursor, outer);
    const bool is_written = outer.kind == Datum::Kind::kText || outer.kind == Datum::Kind::kBytes;
    if (!is_written || trimmed(as_text(outer.bytes)).empty()) return outer;
    const Version version = outer.version;
    parser.read(parser.parse_unpadded(as_text(outer.bytes)), outer);
    outer.version = version;
    return outer;
  }

 private:
  struct Reading {
    Datum outer;
    JsonParser parser;
  };

  std::shared_ptr<const Source> source_;
  int column_;
  std::string path_;
};

}  // namespace

ColumnView nested_column(const ColumnView& outer, std::string_view path) {
  return {fmt::format("{}.{}", outer.name, path),
          {std::make_shared<Nested>(outer, path), outer.rows.selection},
          0};
}

void check_nested(const Table& table, const ColumnView& column, std::string_view user) {
  const auto* nested = dynamic_cast<const Nested*>(&column.source());
  if (nested == nullptr || table.size() == 0) return;
  bool is_found = false;
  std::vector<std::string> names;
  Datum value;
  table.probe([&](std::int64_t record, Cursor& cursor) {
    try {
      column.read(record, cursor, value);
    } catch (const DataError&) {
      return false;
    }
    const Datum& outer = nested->read_outer(column.rows.stored(record), cursor);
    const auto* members =
        outer.kind == Datum::Kind::kNested ? std::get_if<Object>(outer.nested) : nullptr;
    if (members != nullptr && names.empty())
      std::ranges::transform(*members, std::back_inserter(names), &Member::name);
    return is_found = value.kind != Datum::Kind::kNull;
  });
  if (is_found) return;
  fail<ConfigError>("{} wants the column '{}', but the first records of {} have no such value. {}",
                    user, column.name, table.summary().location,
                    names.empty()
                        ? fmt::format("The columns are {}.", quoted_list(table.column_names()))
                        : fmt::format("Inside are {}.", quoted_list(names)));
}

}  // namespace infeed
