#include "dataset/first_present.h"

#include "base/fail.h"
#include "dataset/nested.h"
#include "storage/remote/download.h"

namespace infeed {
namespace {

class FirstPresent final : public Source {
 public:
  explicit FirstPresent(const std::vector<ColumnView>& columns)
      : Source("", Medium::kShards), source_(columns[0].rows.source) {
    summary_ = source_->summary();
    std::string name;  // By the source's own names, which a cache can go by.
    for (const ColumnView& column : columns) {
      indices_.push_back(column.index);
      (name += name.empty() ? "" : ";") += column.column().name;
    }
    summary_.columns = {{name}};
  }

  std::uint64_t key(std::int64_t record) const override { return source_->key(record); }
  void verify() const override { source_->verify(); }

  void read(const Wanted& wanted, Cursor& cursor, Datum& out) const override {
    for (const int index : indices_) {
      source_->read({wanted.record, index, wanted.max_bytes}, cursor, out);
      if (out.kind != Datum::Kind::kNull) return;
    }
  }

  // All of a shard's columns have its version.
  Version version(const Wanted& wanted, Cursor& cursor) const override {
    return summary_.medium == Medium::kShards
               ? source_->version({wanted.record, indices_[0]}, cursor)
               : Source::version(wanted, cursor);
  }

  void list_downloads(const Wanted& wanted, Cursor& cursor,
                      std::vector<Extent>& extents) const override {
    const std::size_t before = extents.size();
    for (const int index : indices_) {
      if (extents.size() == before)
        source_->list_downloads({wanted.record, index}, cursor, extents);
    }
  }

  void visit_inputs(int /*column*/, const ColumnVisitor& use) const override {
    for (const int index : indices_) source_->visit_inputs(index, use);
  }

 private:
  std::shared_ptr<const Source> source_;
  std::vector<int> indices_;
};

}  // namespace

ColumnView column_for_field(const Table& table, std::string_view name, std::string_view user) {
  const std::vector<ColumnView> columns = table.find_alternatives(name, user);
  for (const ColumnView& column : columns) check_nested(table, column, user);
  if (columns.size() == 1) return columns[0];
  for (const ColumnView& column : columns) {
    if (column.rows.source == columns[0].rows.source) continue;
    fail<ConfigError>(
        "{} is given '{}', whose columns do not come from the same files. Open those "
        "in one open().",
        user, name);
  }
  return {
      std::string(name), {std::make_shared<FirstPresent>(columns), columns[0].rows.selection}, 0};
}

}  // namespace infeed
