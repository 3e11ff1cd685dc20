#include "dataset/table.h"

#include <algorithm>
#include <map>
#include <new>

#include "base/fail.h"
#include "base/parallel.h"
#include "base/random.h"
#include "base/words.h"
#include "dataset/nested.h"
#include "storage/remote/url.h"

namespace infeed {

std::uint64_t Rows::fingerprint() const {
  if (!selection) return source->summary().fingerprint;
  std::uint64_t fingerprint = 0;
  for (const std::int64_t record : *selection)
    fingerprint = make_key(fingerprint, source->key(record));
  return fingerprint;
}

Table::Table(const std::shared_ptr<const Source>& source) : rows_{source} {
  for (int index = 0; const Column& column : summary().columns) {
    if (!column.is_unseen) columns_.push_back({column.name, rows_, index});
    ++index;
  }
  index_columns();
}

Table::Table(Rows rows, std::vector<ColumnView> columns)
    : rows_(std::move(rows)), columns_(std::move(columns)) {
  index_columns();
}

void Table::index_columns() {
  for (std::size_t index = 0; const ColumnView& column : columns_)
    indices_.emplace(column.name, index++);
}

bool Table::is_remote() const {
  return std::ranges::any_of(
      columns_, [](const ColumnView& column) { return column.source().summary().remote; });
}

std::vector<std::string> Table::column_names() const {
  std::vector<std::string> names;
  names.reserve(columns_.size());
  for (const ColumnView& column : columns_) names.push_back(column.name);
  return names;
}

const ColumnView* Table::find(std::string_view name) const {
  if (const auto exact = indices_.find(name); exact != indices_.end())
    return &columns_[exact->second];
  const auto alike = [wanted = lower_case(trimmed(name))](const ColumnView& column) {
    return lower_case(trimmed(column.name)) == wanted;
  };
  return std::ranges::count_if(columns_, alike) == 1 ? &*std::ranges::find_if(columns_, alike)
                                                     : nullptr;
}

std::optional<ColumnView> Table::find_nested(std::string_view name) const {
  if (const ColumnView* column = find(name)) return *column;
  for (std::size_t dot = name.size() - 1; !name.empty() && dot > 0; --dot) {
    const ColumnView* outer = name[dot - 1] == '.' ? find(name.substr(0, dot - 1)) : nullptr;
    if (outer != nullptr && outer->source().summary().medium != Medium::kCode)
      return nested_column(*outer, name.substr(dot));
  }
  return std::nullopt;
}

std::vector<ColumnView> Table::find_alternatives(std::string_view name,
                                                 std::string_view user) const {
  std::vector<ColumnView> found;
  bool any_seen = false;
  const std::vector<Column>& own = summary().columns;
  for (std::size_t at = 0; find(name) == nullptr && at < name.size(); ++at) {
    const std::string_view one = name.substr(at, name.find(';', at) - at);
    const auto unseen = std::ranges::find(own, one, &Column::name);
    if (const ColumnView* column = find(one)) {
      found.push_back(*column);
      any_seen = true;
    } else if (unseen != own.end() && unseen->is_unseen) {
      found.push_back({unseen->name, rows_, static_cast<int>(unseen - own.begin())});
    }
    at += one.size();
  }
  return any_seen ? found : std::vector{find_column(name, user)};
}

ColumnView Table::find_column(std::string_view name, std::string_view user) const {
  if (std::optional<ColumnView> column = find_nested(name)) return *std::move(column);
  const std::vector<std::string> names = column_names();
  const std::string way_out = name == "label" && summary().medium == Medium::kFiles
                                  ? " For labels, put the images in one folder for each class."
                                  : suggestion(name, names);
  if (summary().streamed) {
    fail<ConfigError>(
        "{} wants the column '{}', but the first records of {} have only {}.{}", user, name,
        summary().location, quoted_list(names),
        way_out.empty() ? " If later ones have it, list such a file first." : way_out);
  }
  fail<ConfigError>("{} wants the column '{}', but {} has only {}.{}", user, name,
                    summary().location, quoted_list(names), way_out);
}

Table Table::select(std::span<const std::int64_t> records) const {
  std::map<const void*, decltype(Rows::selection)> composed;
  const auto narrow = [&](Rows& rows) {
    auto& selection = composed[rows.selection.get()];
    if (!selection) {
      auto stored = std::make_shared<std::vector<std::int64_t>>(records.begin(), records.end());
      for (std::int64_t& record : *stored) record = rows.stored(record);
      selection = std::move(stored);
    }
    rows.selection = selection;
  };
  Table subset = *this;
  narrow(subset.rows_);
  for (ColumnView& column : subset.columns_) narrow(column.rows);
  return subset;
}

Table Table::with_columns(std::span<const std::shared_ptr<const Source>> sources) const {
  Table wider = *this;
  for (const auto& source : sources) {
    for (const Table more(source); const ColumnView& added : more.columns_) {
      if (added.rows.size() != size()) {
        fail<ConfigError>("The column '{}' has {}, but the data set has {}. Give it one for each.",
                          added.name, counted(added.rows.size(), "value"),
                          counted(size(), "record"));
      }
      const auto [entry, is_new] = wider.indices_.emplace(added.name, wider.columns_.size());
      is_new ? wider.columns_.push_back(added) : void(wider.columns_[entry->second] = added);
    }
  }
  return wider;
}

Table Table::renamed(const std::map<std::string, std::string>& names) const {
  std::vector<ColumnView> columns = columns_;
  for (const auto& [old_name, name] : names) {
    ColumnView column = find_column(old_name, "rename()");
    check_nested(*this, column, "rename()");
    const auto index = indices_.find(column.name);
    (index != indices_.end() ? columns[index->second] : columns.emplace_back(column)).name = name;
  }
  for (const auto& [old_name, name] : names) {
    if (std::ranges::count(columns, name, &ColumnView::name) > 1)
      fail<ConfigError>("rename() would give two columns called '{}'. Rename the other one too.",
                        name);
  }
  return {rows_, std::move(columns)};
}

std::string Table::location(std::int64_t record) const {
  if (summary().streamed) return rows_.source->location(record);
  return fmt::format("{}, record {}", rows_.source->location(rows_.stored(record)), record);
}

void Table::probe(const std::function<bool(std::int64_t, Cursor&)>& use) const {
  constexpr std::int64_t kMostProbed = 1000;
  Cursor cursor;
  std::exception_ptr first_failure;
  bool any_valid = false;
  for (std::int64_t record = 0; record < std::min(size(), kMostProbed); ++record) {
    const SampleRef sample = cursor.new_sample(record);
    cursor.samples = {&sample, 1};
    cursor.oldest_serial = sample.serial;
    try {
      if (at(record, [&] { return use(record, cursor); })) return;
      any_valid = true;
    } catch (const std::exception& error) {
      WhileWaiting::call();
      // It has been retried for minutes already, and so would each of the others be.
      if (dynamic_cast<const StorageError*>(&error) != nullptr && is_remote()) throw;
      if (!first_failure) first_failure = std::current_exception();
    }
  }
  if (!any_valid && first_failure) std::rethrow_exception(first_failure);
}

void Table::rethrow_at(std::int64_t record) const {
  // Finding its line would take a read.
  const auto brief_location = [&] {
    return summary().streamed ? location(record)
                              : fmt::format("{}, record {}", path(record), record);
  };
  const auto cause_of = [&](const std::exception& error) {
    return summary().streamed ? worded_for_streams(error.what()) : error.what();
  };
  try {
    throw;
  } catch (const LocatedError&) {
    throw;
  } catch (const MisfitError& error) {
    fail<MisfitError>("{}: {}.", location(record), cause_of(error));
  } catch (const AdvisedError& error) {
    fail<LocatedError>(R"({}: {}, or pass on_error="skip".)", location(record), cause_of(error));
  } catch (const DataError& error) {
    fail<LocatedError>(
        R"({}: {}. {}, or pass on_error="skip".)", location(record), error.what(),
        summary().medium == Medium::kFiles ? "Replace the file" : "Correct the record");
  } catch (const StorageError& error) {
    const bool advised = is_url(path(record));
    fail<StorageError>("{}: {}.{}", brief_location(), error.what(),
                       advised ? "" : " Restore the file, or open the data set again.");
  } catch (const std::bad_alloc&) {
    fail<Error>(
        "{}: memory ran out while it was being read. Pass fewer threads or a smaller stage.",
        brief_location());
  }
}

}  // namespace infeed
