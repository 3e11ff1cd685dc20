#include "dataset/concat.h"

#include <algorithm>
#include <optional>

#include "base/fail.h"
#include "base/hash.h"
#include "base/random.h"
#include "base/words.h"
#include "dataset/classes.h"
#include "dataset/formats/column_set.h"

namespace infeed {
namespace {

// Null for a table that lacks the column.
using ColumnParts = std::vector<const ColumnView*>;

// The records of several sources, end to end, without their columns.
class JoinedRows : public Source {
 public:
  JoinedRows(const std::vector<Table>& tables, const ColumnParts& columns)
      : Source(tables[0].summary().format, Medium::kMemory) {
    for (std::size_t i = 0; i < tables.size(); ++i)
      parts_.push_back(columns[i] != nullptr ? columns[i]->rows : tables[i].rows());
    summary_.location = parts_[0].source->summary().location;
    if (parts_.size() > 1)
      summary_.location += " and " + counted(std::ssize(parts_) - 1, "more data set");
    std::uint64_t identity = 0;
    bool has_identity = true;
    for (std::size_t i = 0; const Rows& part : parts_) {
      const Summary& own = part.source->summary();
      firsts_.push_back(std::exchange(summary_.records, summary_.records + part.size()));
      summary_.fingerprint = make_key(summary_.fingerprint, part.size(), part.fingerprint());
      summary_.remote = summary_.remote || own.remote;
      if (summary_.correction.empty()) summary_.correction = own.correction;
      if (summary_.medium != Medium::kShards && own.medium != Medium::kMemory)
        summary_.medium = own.medium;
      identity = hash(own.identity, make_key(identity, columns[i++] != nullptr));
      has_identity = has_identity && !own.identity.empty();
    }
    if (has_identity) summary_.identity = fmt::format("concat {:x}", identity);
  }

  std::uint64_t key(std::int64_t record) const final {
    const auto [part, source, stored] = find(record);
    return make_key(part, source.key(stored));
  }

  std::string path(std::int64_t record) const final {
    const auto [part, source, stored] = find(record);
    return source.path(stored);
  }

  std::string location(std::int64_t record) const final {
    const auto [part, source, stored] = find(record);
    return source.location(stored);
  }

  void read(const Wanted& /*wanted*/, Cursor& /*cursor*/, Datum& out) const override {
    out.set_null();
  }

  void verify() const final {
    for (const Rows& part : parts_) part.source->verify();
  }

 protected:
  struct Found {
    std::size_t part;
    const Source& source;
    std::int64_t stored;
  };

  Found find(std::int64_t record) const {
    const std::size_t part = std::ranges::upper_bound(firsts_, record) - firsts_.begin() - 1;
    return {part, *parts_[part].source, parts_[part].stored(record - firsts_[part])};
  }

 private:
  std::vector<Rows> parts_;
  std::vector<std::int64_t> firsts_;
};

class JoinedColumn final : public JoinedRows {
 public:
  JoinedColumn(const std::string& name, const std::vector<Table>& tables, const ColumnParts& parts)
      : JoinedRows(tables, parts) {
    Column& column = summary_.columns.emplace_back(Column{name});
    std::vector<std::vector<std::string>> classes;
    std::optional<std::string> time_type;
    for (const ColumnView* part : parts) {
      indices_.push_back(part != nullptr ? part->index : -1);
      classes.push_back(part != nullptr ? part->column().classes : std::vector<std::string>());
      if (part == nullptr) continue;
      if (time_type.value_or(part->column().time_type) != part->column().time_type) {
        fail<ConfigError>(
            "The data sets have different kinds of times in the column '{}'. Give "
            "them one type and unit.",
            name);
      }
      time_type = column.time_type = part->column().time_type;
    }
    classes_ = MergedClasses(classes);
    column.classes = classes_.names();
    for (std::size_t i = 0; i < parts.size() && classes_.renumbers(); ++i) {
      if (parts[i] == nullptr || !classes[i].empty()) continue;
      fail<ConfigError>(
          "The data sets number the classes in '{}' differently, and {} does not name its own. "
          "Give it the same classes, or give all of them names with with_column().",
          name, tables[i].summary().location);
    }
    if (!summary_.identity.empty())
      summary_.identity += fmt::format(" {:x}", classes_.fingerprint());
  }

  void read(const Wanted& wanted, Cursor& cursor, Datum& out) const override {
    const auto [part, source, stored] = find(wanted.record);
    if (indices_[part] < 0) return out.set_null();
    source.read({stored, indices_[part], wanted.max_bytes, wanted.takes_fractions}, cursor, out);
    classes_.renumber(part, out);
  }

  Version version(const Wanted& wanted, Cursor& cursor) const override {
    const auto [part, source, stored] = find(wanted.record);
    return indices_[part] < 0 ? Source::version(wanted, cursor)
                              : source.version({stored, indices_[part]}, cursor);
  }

  void list_downloads(const Wanted& wanted, Cursor& cursor,
                      std::vector<Extent>& extents) const override {
    const auto [part, source, stored] = find(wanted.record);
    if (indices_[part] >= 0) source.list_downloads({stored, indices_[part]}, cursor, extents);
  }

 private:
  std::vector<int> indices_;  // Of the column in each part's source, or -1.
  MergedClasses classes_;
};

}  // namespace

Table concat_tables(const std::vector<Table>& tables) {
  if (tables.empty())
    fail<ConfigError>("concat() was given no data set. Check what made the list.");
  ColumnSet names;
  std::vector<ColumnParts> parts;
  for (std::size_t i = 0; i < tables.size(); ++i) {
    for (const ColumnView& column : tables[i].columns()) {
      const std::size_t number = names.add(column.name);
      if (number == parts.size()) parts.emplace_back(tables.size());
      parts[number][i] = &column;
    }
  }
  std::vector<ColumnView> columns;
  for (std::size_t number = 0; const std::string& name : names.names())
    columns.push_back({name, {std::make_shared<JoinedColumn>(name, tables, parts[number++])}, 0});
  return {{std::make_shared<JoinedRows>(tables, ColumnParts(tables.size()))}, std::move(columns)};
}

}  // namespace infeed
