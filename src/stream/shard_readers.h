#pragma once

#include <memory>
#include <string_view>

#include "stream/shard_chunk.h"

namespace infeed {

struct ShardRun {
  std::shared_ptr<const ShardKind> kind;
  std::shared_ptr<const StoredShard> file;
  std::shared_ptr<const RemoteObject> object;  // Of that, if it is remote.
  ByteRange range;
  RunPosition position;
  Reading reading;

  // Of the bytes from a position on.
  Stretch stretch_at(const RunPosition& at) const;

  // Calls `use`, and adds the file to what it throws.
  template <class Use>
  auto naming(Use use) const {
    try {
      return use();
    } catch (...) {
      rethrow_in_file(file->path());
    }
  }
};

// How much of a file's start tells whether it can be cut.
inline constexpr std::int64_t kTellingHeadBytes = 256 << 10;

// Only the first file was looked at for the format. Throws DataError if this one tells another.
void check_format(const ShardKind& kind, std::string_view head, bool compressed);

// Whether a file that begins so has to be unpacked or converted first.
bool needs_unpacking(const ShardKind& kind, const Shard& head);

// For a whole file, which it reads from front to back.
std::unique_ptr<RunReader> file_reader(ShardRun run);

// For a range of a file whose records can be found from any byte on. It reads that at once, and
// `overlap` bytes more for the last record.
std::unique_ptr<RunReader> range_reader(ShardRun run, std::int64_t overlap);

}  // namespace infeed
