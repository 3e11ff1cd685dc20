#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "base/bytes.h"
#include "staging/shared_memory.h"

namespace infeed {

// What is staged for a record.
enum class EntryKind {
  kSource,   // Its bytes as they lie in storage.
  kDecoded,  // What a field has made of them.
  kIndexed,  // About those bytes, with an index that lets a field decode only a part.
};

struct Entry {
  EntryKind kind;
  std::uint64_t version;  // Of the source when it was read.
  Bytes bytes;            // Aligned to 8.
};

// A map from record numbers to bytes, in memory that every rank of the host fills and reads.
//
//   u64           bytes reserved for entries
//   u64           records that have an entry
//   u64[records]  the offset of each record's latest entry, or zero
//   entries       {u64 version, u64 size << 3 | has_older << 2 | kind, u8[size]}, padded to 8
//
// An entry that has an older one, of another version, has that one's offset in a u64 before it. So
// loaders that see different values for a record do not keep replacing each other's entries.
//
// A writer reserves, writes, and only then publishes the offset. There is no lock for a killed
// process to hold, and nothing half-written can be seen. Entries never move, change or go.
class Area {
 public:
  // Null if the host has no memory to share.
  static std::unique_ptr<Area> join(std::string_view name, std::int64_t records);

  std::optional<Entry> latest(std::int64_t record) const;
  std::optional<Entry> find(std::int64_t record, std::uint64_t version) const;

  // Hints, in this order, of a `find` to come.
  void prefetch_slot(std::int64_t record) const;
  void prefetch_entry(std::int64_t record) const;

  // Does nothing if the record has an entry of this version, or if there is no space.
  void put(std::int64_t record, const Entry& entry);

  // The memory that `put` takes for `bytes` bytes.
  static std::int64_t cost(std::size_t bytes);
  std::int64_t used_bytes() const;
  std::int64_t records_with_entries() const;
  std::int64_t free_bytes() const;

  // The same for all who share this memory, and for no one else.
  std::uint64_t identity() const { return identity_; }

 private:
  Area(std::unique_ptr<SharedMemory> memory, std::int64_t first_entry);

  std::unique_ptr<SharedMemory> memory_;
  std::int64_t first_entry_;
  std::uint64_t identity_ = 0;
};

}  // namespace infeed
