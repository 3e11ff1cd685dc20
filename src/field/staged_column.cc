#include "field/staged_column.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "base/random.h"

namespace infeed {
namespace {

// The two low bits of a version make way for these.
constexpr std::uint64_t kSeen = 1;
constexpr std::uint64_t kValid = 2;

// Of the time that decoding takes, under a random crop.
constexpr double kShareSavedByIndex = 0.35;

std::uint64_t trimmed(Version version) { return (version & ~kValid) | kSeen; }

}  // namespace

std::string StagedKind::name() const {
  std::string text = recipe;
  for (const ColumnView& column : columns)
    text += fmt::format("\n{}\n{}", column.source().summary().identity, column.column().name);
  return text;
}

bool StagedKind::is_of_one_source() const {
  return std::ranges::all_of(columns, [&](const ColumnView& column) {
    return column.rows.source == columns[0].rows.source &&
           column.rows.selection == columns[0].rows.selection;
  });
}

StagedColumn::StagedColumn(StagedKind kind, const StagingOptions& options)
    : kind_(std::move(kind)),
      of_one_source_(kind_.is_of_one_source()),
      is_streamed_(options.is_streamed),
      own_records_(rows().size() * options.ranks / options.registration.world_size + 1),
      seen_(is_streamed_ ? 0 : rows().size()) {
  if (is_streamed_) return;
  for (const ColumnView& column : kind_.columns) {
    column.source().verify();
    if (column.source().summary().identity.empty()) return;
  }
  const Source::Summary& summary = rows().source->summary();
  is_stageable_ = true;
  if (options.size != 0) area_ = join_area();
  if (area_) budget_.emplace(*area_, options.size, options.reserved_bytes, options.registration);
  if (options.folder && kind_.costly && summary.medium != Medium::kCode) {
    const std::string released = StagedKind{kind_.columns, kind_.released_recipe}.name();
    const bool has_released = !kind_.released_recipe.empty() &&
                              StageFile::exists(*options.folder, summary.title(), released);
    file_.emplace(*options.folder, summary.title(), has_released ? released : kind_.name());
  }
}

// The area goes by record numbers, so only those who listed the same records can share it.
std::unique_ptr<Area> StagedColumn::join_area() const {
  const Source::Summary& summary = rows().source->summary();
  std::uint64_t records = summary.fingerprint;
  for (std::size_t i = 0; !of_one_source_ && i < kind_.columns.size(); ++i)
    records = make_key(records, kind_.columns[i].rows.fingerprint());
  return Area::join(fmt::format("{}\n{}", kind_.name(), records),
                    of_one_source_ ? summary.records : rows().size());
}

std::uint64_t StagedColumn::key_of(std::int64_t record) const {
  if (of_one_source_) return rows().source->key(rows().stored(record));
  std::uint64_t key = 0;
  for (const ColumnView& column : kind_.columns)
    key = make_key(key, column.source().key(column.rows.stored(record)));
  return key;
}

std::uint64_t StagedColumn::revised(std::uint64_t key) const {
  return kind_.revision == 0 ? key : make_key(key, kind_.revision);
}

// The first time, the source is asked whether it has changed since it was staged.
Version StagedColumn::version_of(std::int64_t record, Cursor& cursor) {
  std::atomic<std::uint64_t>& seen = seen_[record];
  if (seen == 0) {
    Version version = 0;
    for (const ColumnView& column : kind_.columns)
      version = make_key(version, column.version(record, cursor));
    seen = trimmed(version);
  }
  return trimmed(seen);
}

Version StagedColumn::read(std::int64_t record, std::int64_t max_bytes,
                           Workspace& workspace) const {
  Version version = 0;
  const std::span<Datum> values = workspace.values_of(kind_.columns.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    kind_.columns[i].read(record, workspace.cursor, values[i], max_bytes);
    version = make_key(version, values[i].version_or_hash());
  }
  return trimmed(version);
}

bool StagedColumn::has_entry(std::int64_t record, Cursor& cursor) {
  if (area_ && area_->latest(slot_of(record)) &&
      area_->find(slot_of(record), version_of(record, cursor)))
    return true;
  return file_ && (file_->contains(revised(key_of(record)), version_of(record, cursor)) ||
                   has_released_entry(record, version_of(record, cursor)));
}

bool StagedColumn::has_released_entry(std::int64_t record, Version version) {
  return kind_.upgrade != nullptr && file_ && file_->contains(key_of(record), version);
}

bool StagedColumn::is_remote() const {
  return std::ranges::any_of(
      kind_.columns, [](const ColumnView& column) { return column.source().summary().remote; });
}

void StagedColumn::list_downloads(std::int64_t record, Cursor& cursor,
                                  std::vector<Extent>& extents) {
  if (has_entry(record, cursor)) return;
  for (const ColumnView& column : kind_.columns) column.list_downloads(record, cursor, extents);
}

std::optional<Fetched> StagedColumn::look_up(std::int64_t record, Workspace& workspace) {
  std::optional<Entry> staged = area_ ? area_->latest(slot_of(record)) : std::nullopt;
  if (!staged && !file_) return std::nullopt;
  const Version version = version_of(record, workspace.cursor);
  if (staged && staged->version != version) staged = area_->find(slot_of(record), version);
  const auto first_use = [&] { return (seen_[record].fetch_or(kValid) & kValid) == 0; };
  if (staged && staged->kind == EntryKind::kDecoded) {
    // Another job may have staged it, without this stage_dir.
    if (file_ && first_use()) write_to_file(record, version, staged->bytes);
    return Fetched{*staged};
  }
  if (read_from_file(record, version, workspace.decoded)) {
    // Moving it to memory costs more than using it, so that waits until it comes round again.
    return Fetched{{EntryKind::kDecoded, version, workspace.decoded.view()}, !first_use() && area_};
  }
  if (staged) return Fetched{*staged, file_ && !file_->trouble()};
  return std::nullopt;
}

Fetched StagedColumn::fetch(std::int64_t record, std::int64_t max_bytes, Workspace& workspace) {
  Datum& value = workspace.values_of(1)[0];
  if (const std::optional<Fetched> found = look_up(record, workspace)) {
    value.set_bytes(found->entry.bytes);
    return *found;
  }
  const Version version = read(record, max_bytes, workspace);
  // No job knows that a streamed file is valid, but one that ends as a JPEG does is not cut off.
  return {{EntryKind::kSource, version, value.bytes},
          is_streamed_ ? !as_text(value.bytes).ends_with("\xFF\xD9")
                       : seen_[record] != (version | kValid) || has_room()};
}

bool StagedColumn::has_room() {
  if (file_ && !file_->trouble()) return true;
  if (!area_) return false;
  if (const std::unique_lock lock(mutex_, std::try_to_lock); lock)
    had_room_ = budget_->room() > admission_.mean_decoded_bytes();
  return had_room_;
}

bool StagedColumn::read_from_file(std::int64_t record, Version version, ByteBuffer& decoded) {
  if (!file_) return false;
  if (file_->read(revised(key_of(record)), version, decoded)) return true;
  if (kind_.upgrade == nullptr || !file_->read(key_of(record), version, decoded)) return false;
  kind_.upgrade(decoded);
  return true;
}

void StagedColumn::write_to_file(std::int64_t record, Version version, Bytes decoded) {
  if (file_ && !has_released_entry(record, version))
    file_->write(revised(key_of(record)), version, decoded);
}

void StagedColumn::offer(std::int64_t record, const Fetched& fetched, const Offer& offer) {
  if (is_streamed_) return;
  const Version version = fetched.entry.version;
  const bool first_offer = seen_[record].exchange(version | kValid) != (version | kValid);
  if (fetched.entry.kind != EntryKind::kDecoded) write_to_file(record, version, offer.decoded);
  if (!area_) return;

  const Entry whole{EntryKind::kDecoded, version, offer.decoded};
  const Entry& source = offer.is_plain ? fetched.entry : whole;
  const double saved_by_index = offer.index ? kShareSavedByIndex * offer.decode_seconds : 0;
  const Candidate candidate{Area::cost(offer.index ? offer.indexed_bytes : source.bytes.size()),
                            Area::cost(offer.decoded.size()), offer.read_seconds + saved_by_index,
                            offer.decode_seconds - saved_by_index};
  std::unique_lock lock(mutex_);
  // A record that comes round again is offered what the first epoch left over.
  std::int64_t records_to_come = 1;
  if (first_offer) {
    const double left =
        1 - static_cast<double>(first_offers_++) / static_cast<double>(own_records_);
    records_to_come += std::max<std::int64_t>(
        std::llround(left * host_share_ * static_cast<double>(rows().size())), 0);
  }
  const std::optional<EntryKind> kept =
      admission_.choose(candidate, budget_->room(), records_to_come);
  const bool keeps_whole = kept == EntryKind::kDecoded;
  if (!keeps_whole) full_ = true;
  if (!kept) return;
  const std::int64_t cost = keeps_whole ? candidate.decoded_bytes : candidate.source_bytes;
  budget_->begin_write(cost);
  lock.unlock();

  area_->put(slot_of(record), keeps_whole   ? whole
                              : offer.index ? Entry{EntryKind::kIndexed, version, offer.index()}
                                            : source);

  lock.lock();
  budget_->end_write(cost);
}

void StagedColumn::keep(std::int64_t record, const Entry& entry) {
  constexpr std::int64_t kLargestAllowance = 64 << 10;
  if (!area_) return;
  seen_[record].store(entry.version | kValid,
                      std::memory_order_relaxed);  // It guards nothing else.
  const std::int64_t cost = Area::cost(entry.bytes.size());
  if (allowance_.fetch_sub(cost) < cost) {
    const std::scoped_lock lock(mutex_);
    budget_->record_growth();
    const std::int64_t room = budget_->room() - cost;
    allowance_ = std::clamp<std::int64_t>(room / 16, 0, kLargestAllowance);
    if (room < 0) {
      full_ = true;
      return;
    }
  }
  area_->put(slot_of(record), entry);
}

void StagedColumn::prefetch(std::span<const SampleRef> samples) const {
  if (!area_) return;
  for (const SampleRef& sample : samples) {
    __builtin_prefetch(&seen_[sample.record]);
    area_->prefetch_slot(slot_of(sample.record));
  }
  for (const SampleRef& sample : samples) area_->prefetch_entry(slot_of(sample.record));
}

StagedTotals StagedColumn::totals() {
  constexpr std::int64_t kMostLookedAt = 1 << 14;
  StagedTotals totals{
      .possible = is_stageable_,
      .costly = is_stageable_ && kind_.costly && rows().source->summary().medium != Medium::kCode,
      .full = full_};
  if (!area_ && !file_) return totals;
  if (area_ && !file_ && (!of_one_source_ || !rows().selection)) {
    totals.records = area_->records_with_entries();
    totals.bytes = area_->used_bytes();
    return totals;
  }
  const std::int64_t records = rows().size();
  const std::int64_t looked_at = std::min(records, kMostLookedAt);
  std::unordered_set<std::int64_t> counted;  // A selection may repeat a record.
  for (std::int64_t i = 0; i < looked_at; ++i) {
    const std::int64_t record = i * records / looked_at;
    const std::optional<Entry> entry = area_ ? area_->latest(slot_of(record)) : std::nullopt;
    std::optional<std::size_t> size = entry ? std::optional(entry->bytes.size()) : std::nullopt;
    if (!size && file_) size = file_->size_of(revised(key_of(record)));
    if (!size && file_ && kind_.upgrade != nullptr) size = file_->size_of(key_of(record));
    if (!size) continue;
    ++totals.records;
    if (counted.insert(slot_of(record)).second) totals.bytes += Area::cost(*size);
  }
  totals.records = totals.records * records / looked_at;
  totals.bytes =
      static_cast<std::int64_t>(static_cast<__int128_t>(totals.bytes) * records / looked_at);
  return totals;
}

std::optional<std::string> StagedColumn::stage_file_trouble() const {
  return file_ ? file_->trouble() : std::nullopt;
}

}  // namespace infeed
