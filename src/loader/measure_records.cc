#include "loader/measure_records.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "base/parallel.h"
#include "dataset/parsed_index.h"

namespace infeed {
namespace {

std::vector<std::uint64_t> measure_here(const Table& table,
                                        const std::function<Measure()>& make_measure) {
  constexpr std::int64_t kRecordsPerTask = 64;
  std::vector<std::uint64_t> numbers(table.size());
  const auto measure_some = [&](std::int64_t task, TaskContext& context) {
    const Measure measure = make_measure();
    Cursor cursor;
    for (std::int64_t record = task * kRecordsPerTask;
         record < std::min((task + 1) * kRecordsPerTask, table.size()); ++record) {
      context.advance(1);
      try {
        numbers[record] = table.at(record, [&] { return measure(record, cursor); });
      } catch (const DataError&) {
        continue;
      }
    }
  };
  run_in_parallel(divide_up(table.size(), kRecordsPerTask), measure_some,
                  [](std::int64_t /*done*/) { WhileWaiting::call(); });
  return numbers;
}

}  // namespace

// The index lives only while a loader is being made, so that no later one takes stale numbers.
std::vector<std::uint64_t> measure_records(const Table& table, const ColumnView& column,
                                           std::string_view recipe,
                                           const std::function<Measure()>& make_measure,
                                           const std::function<void()>& on_wait) {
  const Source::Summary& summary = column.source().summary();
  if (summary.medium == Medium::kCode || table.summary().medium == Medium::kCode)
    fail<ConfigError>(
        "buckets must read every record first, which it cannot through a data set's own code. Open "
        "the files themselves.");
  const WhileWaiting waiting(on_wait ? on_wait : [] {});
  if (summary.identity.empty() || summary.medium == Medium::kMemory)
    return measure_here(table, make_measure);
  const ParsedIndex index(
      fmt::format("{} {} {} {:x}", recipe, summary.identity, column.column().name,
                  column.rows.fingerprint()),
      [&](ParsedIndex::Writer& writer) {
        writer.finish(writer.add<std::uint64_t>(measure_here(table, make_measure)));
      });
  const std::span<const std::uint64_t> numbers =
      index.items(index.head<ParsedIndex::Part<std::uint64_t>>());
  return {numbers.begin(), numbers.end()};
}

}  // namespace infeed
