#include "storage/local_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <cerrno>
#include <chrono>
#include <ctime>
#include <thread>

#include "base/descriptor.h"
#include "base/fail.h"
#include "base/random.h"
#include "base/words.h"

namespace infeed {
namespace {

using std::chrono::nanoseconds;

[[noreturn]] void fail_to_read() {
  fail<StorageError>("the file cannot be read ({})", last_error());
}

nanoseconds since_1970(const timespec& time) {
  return std::chrono::seconds(time.tv_sec) + nanoseconds(time.tv_nsec);
}

Version version_of(const struct stat& status, Inodes inodes) {
  return make_key(status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                  status.st_ctim.tv_sec, status.st_ctim.tv_nsec,
                  inodes == Inodes::kStable ? status.st_ino : 0);
}

// File times move in ticks, so a file written twice within one keeps its version. Once the tick of
// its last change is over, any further change shows.
void outwait_tick(const struct stat& status) {
  constexpr std::chrono::milliseconds kLongestTick{10};
  timespec now{};
  ::clock_gettime(CLOCK_REALTIME_COARSE, &now);
  const nanoseconds ahead = since_1970(status.st_ctim) - since_1970(now);
  if (ahead >= nanoseconds(0) && ahead <= kLongestTick) std::this_thread::sleep_for(kLongestTick);
}

// A named pipe would block an ordinary open for good; a file that someone has leased, only briefly.
Descriptor open_for_reading(const std::string& path) {
  int fd = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  while (fd < 0 && (errno == EWOULDBLOCK || errno == EINTR)) {
    fd = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  }
  if (fd < 0) fail_to_read();
  return Descriptor(fd);
}

}  // namespace

Inodes inodes_of(const std::string& folder) {
  constexpr long kFuseMagic = 0x65735546;  // Older kernel headers lack it.
  struct statfs system{};
  const bool fuse = ::statfs(folder.c_str(), &system) == 0 && system.f_type == kFuseMagic;
  return fuse ? Inodes::kUnstable : Inodes::kStable;
}

Version version_of(const std::string& path, Inodes inodes) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) fail_to_read();
  return version_of(status, inodes);
}

OpenedFile::OpenedFile(const std::string& path, Inodes inodes)
    : descriptor(open_for_reading(path)) {
  struct stat status{};
  if (::fstat(descriptor.get(), &status) != 0) fail_to_read();
  if (!S_ISREG(status.st_mode)) fail<StorageError>("it is not a regular file");
  outwait_tick(status);
  size = status.st_size;
  version = version_of(status, inodes);
}

void OpenedFile::read(std::int64_t offset, std::span<std::uint8_t> out) const {
  const std::int64_t count = descriptor.read_at(offset, out);
  if (count < 0) fail_to_read();
  if (count < std::ssize(out)) fail<StorageError>("the file has shrunk since it was opened");
}

Version OpenedFile::content_version() const {
  struct stat status{};
  if (::fstat(descriptor.get(), &status) != 0) fail_to_read();
  return make_key(status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

Version read_file(const std::string& path, Inodes inodes, std::int64_t max_bytes, ByteBuffer& out) {
  const OpenedFile file(path, inodes);
  check_image_bytes(file.size, max_bytes);
  file.read(0, out.reset(file.size));
  return file.version;
}

void check_image_bytes(std::int64_t size, std::int64_t max_bytes) {
  if (size <= max_bytes) return;
  fail<AdvisedError>(
      "the file has {}, more than the limit of {}. Raise Image(max_bytes=...), or Audio's",
      counted(size, "byte"), with_commas(max_bytes));
}

}  // namespace infeed
