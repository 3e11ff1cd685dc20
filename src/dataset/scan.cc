#include "dataset/scan.h"

#include <algorithm>

#include "base/parallel.h"
#include "infeed/error.h"
#include "storage/remote/download.h"

namespace infeed {

void for_each_value(const Table& table, const ColumnView& column,
                    const std::function<void(std::int64_t, Datum&)>& use, BadValues bad_values) {
  constexpr std::int64_t kRecordsAhead = 256;
  constexpr std::int64_t kRecordsBetweenChecks = 1 << 16;
  Cursor cursor;
  Datum datum;
  std::vector<Downloads> ahead(column.source().summary().remote ? kRecordsAhead : 0);
  for (std::int64_t record = 0, asked = 0; record < table.size(); ++record) {
    if ((record + 1) % kRecordsBetweenChecks == 0) WhileWaiting::call();
    for (; !ahead.empty() && asked < std::min(record + kRecordsAhead, table.size()); ++asked) {
      table.at(asked, [&] {
        std::vector<Extent> extents;
        column.list_downloads(asked, cursor, extents);
        ahead[asked % kRecordsAhead] = start_downloads(std::move(extents));
      });
    }
    const SampleRef sample = cursor.new_sample(record);
    cursor.samples = {&sample, 1};
    cursor.oldest_serial = sample.serial;
    try {
      table.at(record, [&] { column.read(record, cursor, datum); });
    } catch (const DataError&) {
      if (bad_values == BadValues::kThrow) throw;
      datum.set_null();
    }
    use(record, datum);
  }
}

}  // namespace infeed
