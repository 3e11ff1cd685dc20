#include "packing/preparer.h"

#include <algorithm>

#include "base/fail.h"
#include "base/hash.h"
#include "base/parallel.h"
#include "base/random.h"

namespace infeed {

void sort_preparers(Preparers& preparers) {
  const auto others = std::stable_partition(
      preparers.begin(), preparers.end(),
      [](const auto& preparer) { return preparer->facts().rule.decides_rows(); });
  if (others - preparers.begin() < 2) return;
  fail<ConfigError>(
      "Both {} and {} pack records or spread them over several rows, and only one field can. "
      "Give the other pack=False and overlong='truncate', and no stride.",
      preparers[0]->facts().field, preparers[1]->facts().field);
}

std::uint64_t fingerprint_of(const Preparers& preparers) {
  std::uint64_t key = 0;
  for (const auto& preparer : preparers) {
    const auto& [length, pack, overlong, divides_records] = preparer->facts().rule;
    key = make_key(key, hash(preparer->facts().recipe), length, pack, overlong, divides_records);
  }
  return key;
}

Preparation::Preparation(const Table& table, const Preparer& preparer, bool skips)
    : table_(table),
      preparer_(preparer),
      skips_(skips),
      calls_python_(preparer.facts().calls_python),
      group_(preparer.make_group()),
      values_(preparer.facts().columns.size()) {
  for (const ColumnView& column : preparer.facts().columns)
    calls_python_ = calls_python_ || column.source().summary().medium == Medium::kCode;
}

void Preparation::add(std::int64_t begin, std::int64_t end, EntryList& out) {
  while (begin < end) {
    WhileWaiting::call();
    const std::size_t before = out.ends.size();
    try {
      begin = add_group(begin, end, out);
    } catch (const Error&) {
      WhileWaiting::call();
      out.truncate(before);
      for (const std::int64_t last = reached_; begin <= last; ++begin) add_alone(begin, out);
    }
  }
}

std::int64_t Preparation::add_group(std::int64_t begin, std::int64_t end, EntryList& out) {
  // A native group stays in the CPU's cache.
  std::int64_t room = calls_python_ ? 4 << 20 : 64 << 10;
  const std::int64_t most_records = calls_python_ ? 512 : 64;
  samples_.clear();
  for (std::int64_t record = begin; record < std::min(end, begin + most_records); ++record)
    samples_.push_back(cursor_.new_sample(record));
  group_->clear();
  for (std::size_t i = 0; i < samples_.size() && room > 0; ++i) {
    cursor_.samples = std::span(samples_).subspan(i);
    cursor_.oldest_serial = samples_[i].serial;
    reached_ = samples_[i].record;
    for (std::size_t column = 0; column < values_.size(); ++column) {
      preparer_.facts().columns[column].read(reached_, cursor_, values_[column]);
      room -= std::ssize(values_[column].bytes);
    }
    group_->add(values_);
  }
  group_->finish(out);
  return reached_ + 1;
}

void Preparation::add_alone(std::int64_t record, EntryList& out) {
  const std::size_t before = out.ends.size();
  table_.at(record, [&] {
    try {
      add_group(record, record + 1, out);
    } catch (const MisfitError&) {
      throw;
    } catch (const DataError& error) {
      if (!skips_) throw;
      out.truncate(before);
      out.add_fault(error.what());
    }
  });
}

}  // namespace infeed
