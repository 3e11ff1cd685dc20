#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "storage/remote/disk_cache.h"

// What streams read objects with. All throw StorageError with the cause, for the caller to add the
// path, and are for one thread at a time.
namespace infeed {

// A range that is on its way, in one request or from a cache.
class Fetch {
 public:
  Fetch(Extent extent, std::shared_ptr<const DiskCache> cache);

  const SharedBytes& wait();

 private:
  Extent extent_;
  std::shared_ptr<const DiskCache> cache_;
  std::shared_ptr<const Download> download_;
  std::optional<SharedBytes> bytes_;
};

struct FetchOptions {
  int pieces_ahead = 1;
  std::shared_ptr<const DiskCache> cache{};
};

// An object of which some ranges will be read, each from front to back. It fetches those in large
// pieces, ahead of need, and any other bytes as they are asked for.
class PiecewiseShard final : public Shard {
 public:
  // The ranges are in order. So many of them may be read side by side.
  PiecewiseShard(std::shared_ptr<const RemoteObject> object, std::span<const ByteRange> ranges,
                 FetchOptions options, int side_by_side = 1);

  std::int64_t size() const override { return object_->size; }
  void read(std::int64_t offset, std::span<std::uint8_t> out) const override;

  // Starts on the piece that has this byte, and lets go of those before it.
  void go_to(std::int64_t offset) const;

 private:
  struct Held {
    Fetch fetch;
    std::int64_t last_use;
  };

  std::size_t piece_from(std::int64_t offset) const;
  Fetch& start(std::size_t piece) const;

  std::shared_ptr<const RemoteObject> object_;
  std::vector<ByteRange> pieces_;
  FetchOptions options_;
  int side_by_side_;
  mutable std::map<std::size_t, Held> held_;
  mutable std::int64_t uses_ = 0;
};

}  // namespace infeed
