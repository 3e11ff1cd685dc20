#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dataset/table.h"
#include "field/workspace.h"
#include "staging/admission.h"
#include "staging/area.h"
#include "staging/budget.h"
#include "staging/stage_file.h"

namespace infeed {

// Columns, and what a field makes of their values.
struct StagedKind {
  std::vector<ColumnView> columns;
  std::string recipe;             // Names all that shapes the entry, its version included.
  bool costly = true;             // Whether it is worth keeping in a stage file.
  std::string released_recipe{};  // Under which an earlier release kept the same entries.

  // Entries of a later revision have other keys in the same stage file, so that no release misreads
  // them. `upgrade` converts one of revision 0.
  int revision = 0;
  void (*upgrade)(ByteBuffer&) = nullptr;

  std::string name() const;

  // Whether each of a source's records always meets the same values in all the columns.
  bool is_of_one_source() const;
};

struct StagingOptions {
  std::optional<std::int64_t> size{};  // Of the budget; zero for none.
  std::optional<std::filesystem::path> folder{};
  std::int64_t reserved_bytes = 0;
  int ranks = 1;  // Whose rows this job makes.
  Registration registration{.world_size = 1};
  bool is_streamed = false;  // Then records pass once, and nothing is kept of them.
};

struct Fetched {
  Entry entry;
  // Whether the entry must be made whole and offered: this job has not yet seen that the source is
  // valid, or could keep the entry.
  bool wants_entry = false;
};

// What a field has made of a fetched source, and what that took.
struct Offer {
  Bytes decoded;
  double read_seconds;
  double decode_seconds;
  bool is_plain;                   // Whether the source's bytes tell all by themselves.
  std::size_t indexed_bytes = 0;   // If it can be indexed,
  std::function<Bytes()> index{};  // which this does.
};

struct StagedTotals {
  std::int64_t records = 0;
  std::int64_t bytes = 0;
  bool possible = false;  // Whether any column could be staged.
  bool costly = false;    // Whether any could be kept in a stage_dir.
  bool full = false;      // Whether an entry was left out for want of room.
};

// Columns of a table, read through the staging area and the stage file. It belongs to one job in
// one process, and any of its threads may call.
class StagedColumn {
 public:
  StagedColumn(StagedKind kind, const StagingOptions& options);

  // For large entries of one column. Gives the most finished thing that there is for a record; if
  // that is the source's value, it is the workspace's first datum.
  Fetched fetch(std::int64_t record, std::int64_t max_bytes, Workspace& workspace);

  // Takes the entry of what was fetched, which shows too that the source is valid.
  void offer(std::int64_t record, const Fetched& fetched, const Offer& offer);

  // For small entries, which are always worth keeping. Gives the staged one, or else reads the
  // values and keeps what `make(values, entry)` makes of them.
  template <class Make>
  Bytes small_entry(std::int64_t record, Workspace& workspace, Make make) {
    if (const std::optional<Fetched> found = look_up(record, workspace)) {
      if (found->wants_entry) keep(record, found->entry);
      return found->entry.bytes;
    }
    if (is_stageable_) ++workspace.log.totals.misses;
    workspace.log.lap(Activity::kMake, record);
    const Version version = read(record, Wanted().max_bytes, workspace);
    workspace.log.lap(Activity::kRead, record);
    make(workspace.values_of(kind_.columns.size()), workspace.decoded);
    write_to_file(record, version, workspace.decoded.view());
    keep(record, {EntryKind::kDecoded, version, workspace.decoded.view()});
    workspace.log.lap(Activity::kDecode, record);
    return workspace.decoded.view();
  }

  // Whether a record has an entry that is still good.
  bool has_entry(std::int64_t record, Cursor& cursor);

  bool is_remote() const;

  // Adds what must be downloaded for a record, which is nothing once it is staged.
  void list_downloads(std::int64_t record, Cursor& cursor, std::vector<Extent>& extents);

  // Asks memory for what the samples will need, all at once.
  void prefetch(std::span<const SampleRef> samples) const;

  // The share of the table that this host will meet.
  void set_host_share(double share) { host_share_ = share; }

  // Where the area cannot count them, a large table's are estimated from a sample.
  StagedTotals totals();
  bool is_stageable() const { return is_stageable_; }
  std::optional<std::string> stage_file_trouble() const;

 private:
  const Rows& rows() const { return kind_.columns[0].rows; }
  std::int64_t slot_of(std::int64_t record) const {
    return of_one_source_ ? rows().stored(record) : record;
  }
  std::uint64_t key_of(std::int64_t record) const;
  std::uint64_t revised(std::uint64_t key) const;
  std::unique_ptr<Area> join_area() const;

  Version version_of(std::int64_t record, Cursor& cursor);
  std::optional<Fetched> look_up(std::int64_t record, Workspace& workspace);
  Version read(std::int64_t record, std::int64_t max_bytes, Workspace& workspace) const;
  bool has_released_entry(std::int64_t record, Version version);
  bool read_from_file(std::int64_t record, Version version, ByteBuffer& decoded);
  void write_to_file(std::int64_t record, Version version, Bytes decoded);
  void keep(std::int64_t record, const Entry& entry);
  bool has_room();

  const StagedKind kind_;
  const bool of_one_source_;
  const bool is_streamed_;
  bool is_stageable_ = false;
  const std::int64_t own_records_;  // That this rank meets in an epoch.
  std::unique_ptr<Area> area_;
  std::optional<StageFile> file_;
  // For each record, zero or its version as this job last saw it, with kValid.
  std::vector<std::atomic<std::uint64_t>> seen_;
  std::atomic<double> host_share_ = 1;
  std::atomic<bool> full_ = false;
  std::atomic<bool> had_room_ = true;  // When a thread last looked.
  std::atomic<std::int64_t> allowance_ =
      0;  // For small entries, so that few of them take the lock.

  std::mutex mutex_;  // Guards the four below.
  std::optional<Budget> budget_;
  Admission admission_;
  std::int64_t first_offers_ = 0;
};

}  // namespace infeed
