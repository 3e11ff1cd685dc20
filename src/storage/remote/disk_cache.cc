#include "storage/remote/disk_cache.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>

#include "base/hash.h"
#include "base/random.h"

namespace infeed {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kChecksumBytes = 8;

std::uint64_t key_of_extent(const Extent& extent) {
  return make_key(hash(extent.object->path()), extent.object->version(), extent.range.offset,
                  extent.range.size);
}

std::int64_t bytes_in_folder(const fs::path& folder) {
  std::int64_t total = 0;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    const auto size = static_cast<std::int64_t>(entry.file_size(error));
    total += error ? 0 : size;
  }
  return total;
}

}  // namespace

fs::path DiskCache::path_of(const Extent& extent) const {
  return folder_ / fmt::format("{:016x}", key_of_extent(extent));
}

bool DiskCache::contains(const Extent& extent) const {
  return ::access(path_of(extent).c_str(), R_OK) == 0;
}

std::optional<SharedBytes> DiskCache::read(const Extent& extent) const {
  const Descriptor file(::open(path_of(extent).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  const auto buffer = std::make_shared<ByteBuffer>();
  const std::int64_t size = kChecksumBytes + extent.range.size;
  const std::span<std::uint8_t> stored = buffer->reset(size + Window::kPadding).first(size);
  const Bytes bytes = stored.subspan(kChecksumBytes);
  if (file.read_at(0, stored) != size ||
      load<std::uint64_t>(stored.data()) != hash(bytes, key_of_extent(extent)))
    return std::nullopt;
  return SharedBytes{bytes, buffer};
}

// A file that a killed job left half written has a wrong checksum, and is written again in place.
void DiskCache::write(const Extent& extent, Bytes bytes) const {
  Descriptor file;
  if (!reserve(kChecksumBytes + std::ssize(bytes), path_of(extent), file)) return;
  if (file.write_at(kChecksumBytes, bytes) &&
      file.write_at(0, bytes_of(hash(bytes, key_of_extent(extent)))))
    return;
  const std::string cause = last_error();
  ::unlink(path_of(extent).c_str());
  const std::scoped_lock lock(status_->mutex);
  status_->trouble = cause;
}

// The folder's total is in a file of its own, under that file's lock. Each process counts it afresh
// at first, since files may have been deleted.
bool DiskCache::reserve(std::int64_t bytes, const fs::path& path, Descriptor& file) const {
  const std::scoped_lock lock(status_->mutex);
  if (status_->trouble) return false;
  file = Descriptor(::open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NONBLOCK));
  if (file) return true;
  std::error_code shows_below;
  fs::create_directories(folder_, shows_below);
  const Descriptor total = Descriptor::uninherited(
      [&] { return ::open((folder_ / "total").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666); });
  std::array<std::uint8_t, 8> stored{};
  if (total && ::flock(total.get(), LOCK_EX) == 0) {
    total.read_at(0, stored);
    const std::int64_t used = std::exchange(status_->has_counted, true)
                                  ? load<std::int64_t>(stored.data())
                                  : bytes_in_folder(folder_) + std::ssize(stored);
    const bool fits = used + bytes <= most_bytes_;
    if (fits) file = Descriptor(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
    if (total.write_at(0, bytes_of(used + (fits ? bytes : 0))) &&
        (!fits || (file && ::ftruncate(file.get(), bytes) == 0)))
      return fits;
  }
  status_->trouble = last_error();
  return false;
}

std::optional<std::string> DiskCache::trouble() const {
  const std::scoped_lock lock(status_->mutex);
  return status_->trouble;
}

}  // namespace infeed
