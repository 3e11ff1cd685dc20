#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dataset/source.h"

namespace infeed {

// A source's records, or some of them in some order.
struct Rows {
  std::shared_ptr<const Source> source;
  std::shared_ptr<const std::vector<std::int64_t>> selection{};

  std::int64_t size() const {
    return selection ? std::ssize(*selection) : source->summary().records;
  }
  // The source's number for a record.
  std::int64_t stored(std::int64_t record) const {
    return selection ? (*selection)[record] : record;
  }

  // Of the records' keys, in order.
  std::uint64_t fingerprint() const;
};

// One column of a table.
struct ColumnView {
  std::string name;
  Rows rows;
  int index;  // In the source.

  const Source& source() const { return *rows.source; }
  const Column& column() const { return source().summary().columns[index]; }

  void read(std::int64_t record, Cursor& cursor, Datum& out,
            std::int64_t max_bytes = Wanted().max_bytes) const {
    source().read({rows.stored(record), index, max_bytes}, cursor, out);
  }
  Version version(std::int64_t record, Cursor& cursor) const {
    return source().version({rows.stored(record), index}, cursor);
  }
  void list_downloads(std::int64_t record, Cursor& cursor, std::vector<Extent>& extents) const {
    source().list_downloads({rows.stored(record), index}, cursor, extents);
  }
};

// What a Dataset is: the records that were opened, and columns of those or of other sources.
class Table {
 public:
  explicit Table(const std::shared_ptr<const Source>& source);
  Table(Rows rows, std::vector<ColumnView> columns);

  const Rows& rows() const { return rows_; }
  const Source::Summary& summary() const { return rows_.source->summary(); }
  std::int64_t size() const { return rows_.size(); }
  const std::vector<ColumnView>& columns() const { return columns_; }
  std::vector<std::string> column_names() const;

  // The column that `user` wants to read, which a dotted name finds inside another. Throws
  // ConfigError.
  ColumnView find_column(std::string_view name, std::string_view user) const;

  // For "jpg;png", those of the columns that exist. For any other name, that one column.
  std::vector<ColumnView> find_alternatives(std::string_view name, std::string_view user) const;

  // Of records that exist.
  Table select(std::span<const std::int64_t> records) const;

  // With all columns of sources that have a record for each of ours, in place of any namesakes.
  // Throws ConfigError.
  Table with_columns(std::span<const std::shared_ptr<const Source>> sources) const;

  // By their old names. A dotted one adds a column. Throws ConfigError.
  Table renamed(const std::map<std::string, std::string>& names) const;

  bool is_remote() const;

  std::uint64_t fingerprint() const { return rows_.fingerprint(); }

  std::string path(std::int64_t record) const { return rows_.source->path(rows_.stored(record)); }

  // "cats/81.jpg, record 4127", "train.csv, line 12, record 10"
  std::string location(std::int64_t record) const;

  // Calls `use`, and adds the record's location and the way out to what it throws.
  template <class Use>
  auto at(std::int64_t record, Use use) const {
    try {
      return use();
    } catch (...) {
      rethrow_at(record);
    }
  }

  // Calls `use(record, cursor)` in that way for the first records in turn, until it gives true.
  // Bad ones are passed over, since they are reported at the steps that hold them, unless all are.
  void probe(const std::function<bool(std::int64_t, Cursor&)>& use) const;

 private:
  void index_columns();
  const ColumnView* find(std::string_view name) const;
  std::optional<ColumnView> find_nested(std::string_view name) const;
  [[noreturn]] void rethrow_at(std::int64_t record) const;

  Rows rows_;
  std::vector<ColumnView> columns_;
  std::map<std::string, std::size_t, std::less<>> indices_;  // Of those, by name.
};

}  // namespace infeed
