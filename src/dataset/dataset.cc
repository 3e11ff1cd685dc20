#include "infeed/dataset.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <unordered_map>

#include "base/fail.h"
#include "base/hash.h"
#include "base/random.h"
#include "base/words.h"
#include "dataset/concat.h"
#include "dataset/filter.h"
#include "dataset/folds.h"
#include "dataset/in_memory.h"
#include "dataset/nested.h"
#include "dataset/scan.h"
#include "dataset/table.h"

namespace infeed {
namespace {

using Records = std::vector<std::int64_t>;

// The records of each value, in the order in which those first appear. No column has one value.
std::vector<Records> records_by_value(const Table& table, std::string_view column,
                                      std::string_view user) {
  std::vector<Records> sets;
  if (column.empty()) {
    Records& all = sets.emplace_back(table.size());
    std::iota(all.begin(), all.end(), 0);
    return sets;
  }
  std::unordered_map<std::uint64_t, std::size_t> indices;
  for_each_value(table, table.find_column(column, user), [&](std::int64_t record, Datum& datum) {
    datum.pack();
    const std::uint64_t value = hash(datum.bytes);
    const std::size_t index = indices.emplace(value, sets.size()).first->second;
    sets.resize(indices.size());
    sets[index].push_back(record);
  });
  return sets;
}

}  // namespace

std::int64_t Dataset::size() const { return table_->size(); }

std::vector<std::string> Dataset::columns() const { return table_->column_names(); }

const std::vector<std::string>& Dataset::classes() const {
  static const std::vector<std::string> kNone;
  for (const ColumnView& view : table_->columns()) {
    if (!view.column().classes.empty()) return view.column().classes;
  }
  return kNone;
}

Record Dataset::operator[](std::int64_t record) const {
  if (record < 0 || record >= size()) {
    fail<std::out_of_range>("There is no record {}: the data set has {}.", record,
                            counted(size(), "record"));
  }
  Record values;
  Cursor cursor;
  Datum datum;
  for (const ColumnView& view : table_->columns()) {
    table_->at(record, [&] { view.read(record, cursor, datum); });
    values[view.name] = datum.to_value();
  }
  return values;
}

std::vector<Value> Dataset::column(std::string_view name) const {
  std::vector<Value> values;
  values.reserve(size());
  const ColumnView view = table_->find_column(name, "The program");
  check_nested(*table_, view, "The program");
  for_each_value(*table_, view, [&](std::int64_t /*record*/, const Datum& datum) {
    values.push_back(datum.to_value());
  });
  return values;
}

Dataset Dataset::with_column(const std::string& name, std::vector<Value> values) const {
  const std::array sources{column_of_values(name, std::move(values))};
  return Dataset(std::make_shared<Table>(table_->with_columns(sources)));
}

Dataset Dataset::select(std::span<const std::int64_t> records) const {
  for (const std::int64_t record : records) {
    if (record < 0 || record >= size()) {
      fail<ConfigError>("select() was given record {}, but the data set has {}, numbered from 0.",
                        record, counted(size(), "record"));
    }
  }
  return Dataset(std::make_shared<Table>(table_->select(records)));
}

Dataset Dataset::rename(const std::map<std::string, std::string>& names) const {
  return Dataset(std::make_shared<Table>(table_->renamed(names)));
}

Dataset Dataset::filter(std::string_view column, const Filter& filter) const {
  return select(records_that_pass(*table_, RecordFilter(*table_, column, filter)));
}

std::pair<Dataset, Dataset> Dataset::split(double fraction, std::uint64_t seed,
                                           std::string_view stratify) const {
  const bool proper = fraction >= 0 && fraction <= 1;
  if (!proper) fail<ConfigError>("split() takes a fraction from 0 to 1, not {}.", fraction);

  // Rounding the running total keeps both each stratum and the whole within one record of its
  // share. The strata come in a random order, so that the seed decides which are rounded up.
  Random random(make_key(Purpose::kSplit, seed));
  std::vector<Records> strata = records_by_value(*table_, stratify, "split(stratify=...)");
  shuffle(strata, random);
  Records rest;
  Records part;
  for (Records& records : strata) {
    shuffle(records, random);
    const auto seen = static_cast<double>(rest.size() + part.size() + records.size());
    const auto middle = records.begin() + (std::llround(seen * fraction) - std::ssize(part));
    part.insert(part.end(), records.begin(), middle);
    rest.insert(rest.end(), middle, records.end());
  }
  std::ranges::sort(rest);
  std::ranges::sort(part);
  return {select(rest), select(part)};
}

std::vector<std::pair<Dataset, Dataset>> Dataset::folds(int count, std::uint64_t seed,
                                                        std::string_view stratify,
                                                        std::string_view groups) const {
  constexpr std::int64_t kMostFolds = 1000;
  std::vector<Records> together;
  if (!groups.empty()) together = records_by_value(*table_, groups, "folds(groups=...)");
  const std::int64_t most = groups.empty() ? size() : std::ssize(together);
  if (count < 2 || count > std::min(most, kMostFolds)) {
    fail<ConfigError>("folds() takes from 2 to {} folds, and at most the data set's {}, not {}.",
                      with_commas(kMostFolds), counted(most, groups.empty() ? "record" : "group"),
                      count);
  }
  Random random(make_key(Purpose::kSplit, seed, count));
  std::vector<Records> strata = records_by_value(*table_, stratify, "folds(stratify=...)");
  const std::vector<int> assigned = groups.empty()
                                        ? deal_records(std::move(strata), count, random)
                                        : deal_groups(std::move(together), strata, count, random);
  std::vector<std::pair<Dataset, Dataset>> pairs;
  for (int fold = 0; fold < count; ++fold) {
    Records train;
    Records valid;
    for (std::int64_t record = 0; record < size(); ++record)
      (assigned[record] == fold ? valid : train).push_back(record);
    pairs.emplace_back(select(train), select(valid));
  }
  return pairs;
}

Dataset concat(const std::vector<Dataset>& datasets) {
  std::vector<Table> tables;
  tables.reserve(datasets.size());
  for (const Dataset& data : datasets) tables.push_back(data.table());
  return Dataset(std::make_shared<Table>(concat_tables(tables)));
}

}  // namespace infeed
