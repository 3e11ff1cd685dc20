#include "storage/spool.h"

#include <sys/statvfs.h>

#include <algorithm>
#include <bit>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "base/words.h"

namespace infeed {
namespace {

struct PlaceInExtent {
  std::size_t extent;
  std::int64_t within;
  std::int64_t room;  // From there to the extent's end.
};

// The extents' sizes are 4 KiB, 4 KiB, 8 KiB and so on to 1 MiB, where they stay.
PlaceInExtent place_of(std::int64_t offset) {
  constexpr std::uint64_t kLeast = 4 << 10;
  constexpr std::uint64_t kMost = 1 << 20;
  const auto at = static_cast<std::uint64_t>(offset);
  const std::uint64_t size = std::clamp(std::bit_floor(at), kLeast, kMost);
  return {std::bit_width(size / kLeast) - 1 + at / size, static_cast<std::int64_t>(at % size),
          static_cast<std::int64_t>(size - at % size)};
}

}  // namespace

void check_room(const Descriptor& file, double bytes, const std::string& data) {
  struct statvfs disk{};
  if (::fstatvfs(file.get(), &disk) != 0 || disk.f_blocks == 0) return;
  const double room = static_cast<double>(disk.f_bavail) * static_cast<double>(disk.f_frsize);
  if (bytes <= room) return;
  fail<StorageError>(
      "{}: open() would unpack this to about {}, but its disk has only {} free. Use "
      "infeed.stream(), which needs no disk, or give open() a stage_dir with room.",
      data, in_binary_units(bytes), in_binary_units(room));
}

std::int64_t Spool::reserve(std::int64_t bytes) { return end_.fetch_add(round_up(bytes, 8)); }

void Spool::write(std::int64_t offset, Bytes bytes) const {
  if (file_.write_at(offset, bytes)) return;
  fail<StorageError>(
      "its index or unpacked copy cannot be written ({}). Give open() a stage_dir with room, "
      "set TMPDIR, or use infeed.stream()",
      last_error());
}

void SpooledShard::append(Spool& spool, Bytes bytes) {
  while (!bytes.empty()) {
    const auto [extent, within, room] = place_of(size_);
    if (within == 0) extents_.push_back(spool.reserve(room));
    const std::int64_t count = std::min(std::ssize(bytes), room);
    spool.write(extents_[extent] + within, bytes.first(count));
    bytes = bytes.subspan(count);
    size_ += count;
  }
}

void SpooledShard::read(std::int64_t offset, std::span<std::uint8_t> out) const {
  while (!out.empty()) {
    const auto [extent, within, room] = place_of(offset);
    const std::int64_t count = std::min(std::ssize(out), room);
    if (file_.read_at(extents_[extent] + within, out.first(count)) != count) {
      fail<StorageError>("its unpacked copy cannot be read ({})", last_error());
    }
    out = out.subspan(count);
    offset += count;
  }
}

}  // namespace infeed
