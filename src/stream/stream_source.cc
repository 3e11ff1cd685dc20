#include "stream/stream_source.h"

#include <numeric>

#include "base/fail.h"
#include "base/random.h"

namespace infeed {
namespace {

// Whoever reads a record holds its window, and no number is given twice.
struct LastWindow {
  const RecordWindow* window = nullptr;
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

}  // namespace

KeptRecords::KeptRecords(std::shared_ptr<const Chunk> given, std::int64_t first)
    : chunk(std::move(given)), records(std::max<std::int64_t>(chunk->size() - first, 0)) {
  std::iota(records.begin(), records.end(), first);
}

RecordWindow::RecordWindow(std::vector<std::shared_ptr<const KeptRecords>> given)
    : chunks(std::move(given)) {
  std::size_t count = 0;
  for (const auto& kept : chunks) count += kept->records.size();
  entries.reserve(count);
  for (std::uint32_t chunk = 0; chunk < chunks.size(); ++chunk) {
    for (const std::uint32_t record : chunks[chunk]->records) entries.push_back({chunk, record});
  }
}

StreamSource::StreamSource(const Corpus& corpus, std::shared_ptr<const RecordWindow> first,
                           First are, std::uint64_t origin)
    : Source("", Medium::kShards), first_(std::move(first)) {
  summary_ = corpus.facts().summary;
  summary_.records = first_->size();
  summary_.streamed = are == First::kSample;
  summary_.identity.clear();
  summary_.correction.clear();
  if (summary_.streamed) return;
  summary_.fingerprint = make_key(summary_.fingerprint, origin);
  for (const auto& kept : first_->chunks) {
    for (const std::uint32_t record : kept->records)
      summary_.fingerprint = make_key(summary_.fingerprint, record);
  }
}

std::shared_ptr<const RecordWindow> StreamSource::number(RecordWindow window) const {
  const auto forget = [windows = windows_,
                       generation = fork_generation()](const RecordWindow* old) {
    if (generation == fork_generation()) {
      const std::scoped_lock lock((*windows)->mutex);
      (*windows)->by_first_record.erase(old->first_record);
    }
    delete old;
  };
  const std::shared_ptr<RecordWindow> numbered(new RecordWindow(std::move(window)), forget);
  const PerProcess<Windows>& windows = *windows_;
  const std::scoped_lock lock(windows->mutex);
  numbered->first_record = windows->next_record;
  windows->next_record += numbered->size() + 1;
  windows->by_first_record[numbered->first_record] = numbered.get();
  return numbered;
}

StreamSource::Place StreamSource::find(std::int64_t record, Cursor& cursor) const {
  auto& last = cursor.state<LastWindow>(this);
  if (record < first_->size()) {
    last = {first_.get(), 0, first_->size()};
  } else if (record < last.begin || record >= last.end) {
    const PerProcess<Windows>& windows = *windows_;
    const std::scoped_lock lock(windows->mutex);
    auto found = windows->by_first_record.upper_bound(record);
    const bool is_after_first = found != windows->by_first_record.begin();
    if (is_after_first) --found;
    if (!is_after_first || record >= found->first + found->second->size())
      fail<Error>("A record of {} was asked for after it had passed.", summary_.location);
    last = {found->second, found->first, found->first + found->second->size()};
  }
  const auto [chunk, within] = last.window->entries[record - last.begin];
  return {*last.window->chunks[chunk], within};
}

std::string StreamSource::path(std::int64_t record) const {
  Cursor cursor;
  const Place place = find(record, cursor);
  return place.kept.chunk->path(place.record);
}

std::string StreamSource::location(std::int64_t record) const {
  Cursor cursor;
  const Place place = find(record, cursor);
  return place.kept.chunk->location(place.record);
}

std::int64_t StreamSource::number_in_file(std::int64_t record) const {
  Cursor cursor;
  const Place place = find(record, cursor);
  return place.kept.chunk->number_in_file(place.record);
}

void StreamSource::read(const Wanted& wanted, Cursor& cursor, Datum& out) const {
  const auto& [kept, record] = find(wanted.record, cursor);
  if (const auto fault = kept.faults.find(record); fault != kept.faults.end())
    std::rethrow_exception(fault->second);
  kept.chunk->read({record, wanted.column, wanted.max_bytes}, cursor, out);
  out.version = 1;  // Nothing is staged by it, so there is no need for a hash.
}

void StreamSource::list_downloads(const Wanted& wanted, Cursor& cursor,
                                  std::vector<Extent>& extents) const {
  const auto& [kept, record] = find(wanted.record, cursor);
  kept.chunk->list_downloads({record, wanted.column}, cursor, extents);
}

}  // namespace infeed
