#include "dataset/partitions.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/environment.h"
#include "storage/remote/url.h"

namespace infeed {
namespace {

using PartitionValues = std::map<std::string, std::string>;

PartitionValues partition_of(std::string_view path, std::size_t top_length) {
  const auto decoded = [](std::string_view text) {
    return percent_decoded(percent_encoded(text, "%"));
  };
  PartitionValues values;
  for (std::size_t at = top_length, end = 0; (end = path.find('/', at)) != std::string_view::npos;
       at = end + 1) {
    const std::string_view folder = path.substr(at, end - at);
    const std::size_t equals = folder.find('=');
    if (equals == std::string_view::npos || equals == 0 ||
        folder.ends_with("=__HIVE_DEFAULT_PARTITION__"))
      continue;
    values[decoded(folder.substr(0, equals))] = decoded(folder.substr(equals + 1));
  }
  return values;
}

class Partitions final : public Source {
 public:
  Partitions(const Table& table, const Files& files)
      : Source("memory", Medium::kMemory),
        records_(table.rows().source),
        top_length_(files.top_length) {
    std::map<std::string, bool> all_integers;
    for (const std::string& path : files.paths) {
      for (const auto& [key, value] : partition_of(path, top_length_))
        all_integers.emplace(key, true).first->second &=
            whole_text_as<std::int64_t>(value).has_value();
    }
    const std::vector<std::string> taken = table.column_names();
    for (const auto& [key, integers] : all_integers) {
      if (std::ranges::count(taken, key) != 0) continue;
      summary_.columns.push_back({.name = key, .has_one_type = true});
      integers_.push_back(integers);
    }
    summary_.location = table.summary().location;
    summary_.records = table.size();
    summary_.fingerprint = table.fingerprint();
    if (!table.summary().identity.empty())
      summary_.identity = "partitions of " + table.summary().identity;
  }

  void read(const Wanted& wanted, Cursor& /*cursor*/, Datum& out) const override {
    const PartitionValues values = partition_of(records_->path(wanted.record), top_length_);
    const auto value = values.find(summary_.columns[wanted.column].name);
    if (value == values.end()) return out.set_null();
    integers_[wanted.column] ? out.hold(whole_text_as<std::int64_t>(value->second).value_or(0))
                             : out.hold(value->second);
  }

 private:
  std::shared_ptr<const Source> records_;
  std::size_t top_length_;
  std::vector<bool> integers_;  // For each column.
};

}  // namespace

Table with_partition_columns(const Table& table, const Files& files) {
  const std::array<std::shared_ptr<const Source>, 1> partitions{
      std::make_shared<Partitions>(table, files)};
  return table.with_columns(partitions);
}

}  // namespace infeed
