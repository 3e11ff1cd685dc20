#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "dataset/table.h"
#include "infeed/text_fields.h"
#include "packing/entries.h"

namespace infeed {

// How a field's documents become rows.
struct RowRule {
  std::int64_t length = 0;
  Pack pack = Pack::kNone;
  Overlong overlong = Overlong::kTruncate;
  bool divides_records = false;  // Whether a record may hold several documents.

  bool is_packed() const { return pack != Pack::kNone; }

  // Otherwise each record that is kept has one row.
  bool decides_rows() const {
    return is_packed() || overlong == Overlong::kSplit || divides_records;
  }
};

// The work of a field that must be done before rows can be planned, since those depend on the
// records' lengths. Immutable, so any thread may call.
class Preparer {
 public:
  struct Facts {
    std::string field;  // As messages call it.
    std::vector<ColumnView> columns;
    std::string recipe;  // Names all that shapes the entries, their version included.
    RowRule rule;
    std::string cause_of_empty{};    // Why a record of no length is skipped.
    double largest_empty_share = 1;  // Past which that is an error.
    bool calls_python = false;
    bool reads_in_place = false;  // Then it makes no entries.
  };

  // Makes the entries of a few records at once, on one thread. It throws with the cause alone.
  class Group {
   public:
    Group() = default;
    Group(const Group&) = delete;
    Group& operator=(const Group&) = delete;
    virtual ~Group() = default;

    virtual void clear() = 0;
    virtual void add(std::span<Datum> values) = 0;
    virtual void finish(EntryList& out) = 0;
  };

  Preparer(const Preparer&) = delete;
  Preparer& operator=(const Preparer&) = delete;
  virtual ~Preparer() = default;

  const Facts& facts() const { return facts_; }

  virtual std::unique_ptr<Group> make_group() const = 0;
  virtual std::int64_t length(const Entries& entries, std::int64_t record) const = 0;

  // Adds where each of a record's documents ends, if its rule divides records.
  virtual void find_ends(const Entries& entries, std::int64_t record,
                         std::vector<std::int64_t>& ends) const {
    ends.push_back(length(entries, record));
  }

 protected:
  Preparer() = default;

  Facts facts_;
};

using Preparers = std::vector<std::shared_ptr<const Preparer>>;

// Puts the one that decides the rows first. Throws ConfigError if there are several.
void sort_preparers(Preparers& preparers);

// Of all that decides their rows, but for the records.
std::uint64_t fingerprint_of(const Preparers& preparers);

// One thread's making of entries.
class Preparation {
 public:
  // If it `skips`, a bad record gets a fault. Both must outlive it.
  Preparation(const Table& table, const Preparer& preparer, bool skips);

  // Whether it runs Python, and so gains nothing from more threads.
  bool calls_python() const { return calls_python_; }

  // Throws DataError or StorageError, with the record's location.
  void add(std::int64_t begin, std::int64_t end, EntryList& out);

 private:
  // Gives the record after the last that it took.
  std::int64_t add_group(std::int64_t begin, std::int64_t end, EntryList& out);
  void add_alone(std::int64_t record, EntryList& out);

  const Table& table_;
  const Preparer& preparer_;
  bool skips_;
  bool calls_python_;
  std::unique_ptr<Preparer::Group> group_;
  Cursor cursor_;
  std::vector<SampleRef> samples_;
  std::vector<Datum> values_;
  std::int64_t reached_ = 0;  // The last record that was read.
};

}  // namespace infeed
