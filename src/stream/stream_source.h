#pragma once

#include <cstdint>
#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "base/per_process.h"
#include "stream/corpus.h"

namespace infeed {

// The records of a chunk that a stream yields.
struct KeptRecords {
  // Of those from `first` on.
  explicit KeptRecords(std::shared_ptr<const Chunk> given, std::int64_t first = 0);

  std::shared_ptr<const Chunk> chunk;
  std::vector<std::uint32_t> records;
  // A record that a filter cannot read is kept, so that it is reported or skipped in its row.
  std::map<std::uint32_t, std::exception_ptr> faults;
};

// The records of some chunks, in some order. It is immutable once it is shared.
struct RecordWindow {
  struct Entry {
    std::uint32_t chunk;
    std::uint32_t record;
  };

  // In their own order.
  explicit RecordWindow(std::vector<std::shared_ptr<const KeptRecords>> given);

  std::int64_t size() const { return std::ssize(entries); }

  std::vector<std::shared_ptr<const KeptRecords>> chunks;
  std::vector<Entry> entries;
  std::int64_t first_record = 0;  // The source's number for its first entry.
};

// A corpus as a source, so that fields read a stream as they read a data set. Its first records are
// a sample. Those of any other window have numbers for as long as the window lasts.
class StreamSource final : public Source {
 public:
  enum class First { kSample, kAll };  // What the first records are of the source's.

  // `origin` tells where in the corpus the first records were taken from.
  StreamSource(const Corpus& corpus, std::shared_ptr<const RecordWindow> first, First are,
               std::uint64_t origin);

  const RecordWindow& first() const { return *first_; }

  // Gives the window's records their numbers.
  std::shared_ptr<const RecordWindow> number(RecordWindow window) const;

  std::string path(std::int64_t record) const override;
  std::string location(std::int64_t record) const override;
  std::int64_t number_in_file(std::int64_t record) const override;
  void read(const Wanted& wanted, Cursor& cursor, Datum& out) const override;
  void list_downloads(const Wanted& wanted, Cursor& cursor,
                      std::vector<Extent>& extents) const override;

 private:
  struct Place {
    const KeptRecords& kept;
    std::uint32_t record;
  };

  struct Windows {
    std::mutex mutex;  // Guards the two below.
    std::map<std::int64_t, const RecordWindow*> by_first_record;
    std::int64_t next_record = std::int64_t{1} << 32;
  };

  Place find(std::int64_t record, Cursor& cursor) const;

  std::shared_ptr<const RecordWindow> first_;
  std::shared_ptr<PerProcess<Windows>> windows_ = std::make_shared<PerProcess<Windows>>();
};

}  // namespace infeed
