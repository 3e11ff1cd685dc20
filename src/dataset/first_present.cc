#include "dataset/first_present.h"

#include "base/fail.h"
#include "storage/remote/download.h"

namespace infeed {
namespace {

class FirstPresent final : public Source {
 public:
  FirstPresent(std::string_view name, const std::vector<ColumnView>& columns)
      : Source("", Medium::kShards), source_(columns[0].rows.source) {
    summary_ = source_->summary();
    summary_.columns = {{std::string(name)}};
    for (const ColumnView& column : columns) indices_.push_back(column.index);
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

 private:
  std::shared_ptr<const Source> source_;
  std::vector<int> indices_;
};

}  // namespace

ColumnView column_for_field(const Table& table, std::string_view name, std::string_view user) {
  const std::vector<ColumnView> columns = table.find_alternatives(name, user);
  if (columns.size() == 1) return columns[0];
  for (const ColumnView& column : columns) {
    if (column.rows.source == columns[0].rows.source) continue;
    fail<ConfigError>(
        "{} is given '{}', whose columns do not come from the same files. Open those "
        "in one open().",
        user, name);
  }
  return {std::string(name),
          {std::make_shared<FirstPresent>(name, columns), columns[0].rows.selection},
          0};
}

}  // namespace infeed
