#include "staging/stage_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>
#include <system_error>

#include "base/hash.h"
#include "base/random.h"

namespace infeed {
namespace {

constexpr std::uint64_t kFormatVersion = 1;

struct IndexHeader {
  std::array<char, 16> magic = std::to_array("infeed stage\0\0\0");
  std::uint64_t version = kFormatVersion;
  std::uint64_t identity = 0;

  bool operator==(const IndexHeader&) const = default;
};

// A job's checkpoints may need the same disk, so a twentieth of it, or 1 GiB, stays free.
bool has_room_for(const Descriptor& file, std::size_t bytes) {
  struct statvfs disk{};
  if (::fstatvfs(file.get(), &disk) != 0 || disk.f_blocks == 0) return true;
  const auto kept_free = std::min<std::uint64_t>(disk.f_blocks * disk.f_frsize / 20, 1U << 30);
  return disk.f_bavail * disk.f_frsize >= kept_free + bytes;
}

Descriptor open_file(const std::string& path, int flags) {
  const Descriptor opened(::open(path.c_str(), flags | O_CLOEXEC | O_NONBLOCK, 0666));
  if (!opened) return {};
  return Descriptor::uninherited([&] { return ::fcntl(opened.get(), F_DUPFD_CLOEXEC, 0); });
}

std::string stem_of(std::string_view title, std::string_view name) {
  return fmt::format("{}-{:016x}", title.substr(0, 64), hash(name, kFormatVersion));
}

}  // namespace

bool StageFile::exists(const std::filesystem::path& folder, std::string_view title,
                       std::string_view name) {
  std::error_code ignored;
  return std::filesystem::exists(folder / (stem_of(title, name) + ".index"), ignored);
}

StageFile::StageFile(const std::filesystem::path& folder, std::string_view title,
                     std::string_view name)
    : identity_(hash(name, kFormatVersion)), index_read_(sizeof(IndexHeader)) {
  std::error_code shows_in_open;
  std::filesystem::create_directories(folder, shows_in_open);
  open(folder / stem_of(title, name));
}

void StageFile::open(const std::filesystem::path& stem) {
  for (const int flags : {O_RDWR | O_CREAT | O_APPEND, O_RDONLY}) {
    data_ = open_file(stem.string() + ".stage", flags);
    if (data_) index_ = open_file(stem.string() + ".index", flags);
    if (index_) break;
    if (!trouble_) trouble_ = last_error();
  }
  if (trouble_) return;

  // The checksums cover all that the header says, so losing a race here costs only time.
  const IndexHeader wanted{.identity = identity_};
  const bool alone = ::flock(index_.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
  std::array<std::uint8_t, sizeof wanted> found{};
  index_.read_at(0, found);
  if (alone && load<IndexHeader>(found.data()) != wanted) {
    if (::ftruncate(index_.get(), 0) != 0 || ::ftruncate(data_.get(), 0) != 0)
      trouble_ = last_error();
    append(index_, bytes_of(wanted));
  }
  ::flock(index_.get(), LOCK_UN);
}

std::uint64_t StageFile::checksum(const IndexEntry& entry, Bytes bytes) const {
  return hash(bytes, make_key(identity_, entry.key, entry.version));
}

std::uint32_t StageFile::own_checksum(const IndexEntry& entry) const {
  return static_cast<std::uint32_t>(
      hash(bytes_of(entry).first(offsetof(IndexEntry, own_checksum)), identity_));
}

void StageFile::remember(const IndexEntry& entry) {
  auto [known, end] = entries_.equal_range(entry.key);
  while (known != end && known->second.version != entry.version) ++known;
  if (known != end) entries_.erase(known);
  entries_.emplace(entry.key, entry);
}

// After a torn or damaged entry, the next valid one may begin at any byte.
void StageFile::read_new_entries() {
  std::array<std::uint8_t, 400 * sizeof(IndexEntry)> chunk;
  for (std::int64_t count = std::ssize(chunk); count == std::ssize(chunk);) {
    count = index_.read_at(index_read_, chunk);
    std::int64_t at = 0;
    while (at + std::int64_t{sizeof(IndexEntry)} <= count) {
      const auto entry = load<IndexEntry>(&chunk[at]);
      const bool valid = entry.own_checksum == own_checksum(entry);
      if (valid) remember(entry);
      at += valid ? std::int64_t{sizeof entry} : 1;
    }
    index_read_ += at;
  }
}

std::optional<StageFile::IndexEntry> StageFile::find(std::uint64_t key, std::uint64_t version) {
  const std::scoped_lock lock(mutex_);
  for (const bool caught_up : {false, true}) {
    if (caught_up && index_) read_new_entries();
    for (auto [found, end] = entries_.equal_range(key); found != end; ++found) {
      if (found->second.version == version) return found->second;
    }
  }
  return std::nullopt;
}

bool StageFile::contains(std::uint64_t key, std::uint64_t version) {
  return find(key, version).has_value();
}

std::optional<std::size_t> StageFile::size_of(std::uint64_t key) const {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(key);
  return found != entries_.end() ? std::optional(found->second.size) : std::nullopt;
}

bool StageFile::read(std::uint64_t key, std::uint64_t version, ByteBuffer& out) {
  const std::optional<IndexEntry> entry = find(key, version);
  if (!entry) return false;
  out.clear();
  out.resize(entry->size);
  if (data_.read_at(static_cast<std::int64_t>(entry->offset), {out.data(), out.size()}) ==
          entry->size &&
      checksum(*entry, out.view()) == entry->checksum) {
    return true;
  }
  const std::scoped_lock lock(mutex_);
  entries_.erase(key);
  return false;
}

bool StageFile::append(const Descriptor& file, Bytes bytes) {
  // One call, so that no other process's bytes come in between. It is short only on a full disk.
  errno = ENOSPC;
  if (has_room_for(file, bytes.size()) &&
      ::write(file.get(), bytes.data(), bytes.size()) == std::ssize(bytes)) {
    return true;
  }
  const std::string cause = last_error();
  const std::scoped_lock lock(mutex_);
  trouble_ = cause;
  return false;
}

void StageFile::write(std::uint64_t key, std::uint64_t version, Bytes bytes) {
  constexpr std::size_t kLargestWrite = 0x7FFFF000;  // Linux's limit for one call.
  if (trouble() || bytes.size() > kLargestWrite) return;
  IndexEntry entry{key, version, 0, 0, static_cast<std::uint32_t>(bytes.size()), 0};
  entry.checksum = checksum(entry, bytes);

  const std::scoped_lock lock(write_mutex_);
  if (contains(key, version) || !append(data_, bytes)) return;
  entry.offset = ::lseek(data_.get(), 0, SEEK_CUR) - bytes.size();
  entry.own_checksum = own_checksum(entry);
  if (!append(index_, bytes_of(entry))) return;
  const std::scoped_lock entries_lock(mutex_);
  remember(entry);
}

std::optional<std::string> StageFile::trouble() const {
  const std::scoped_lock lock(mutex_);
  return trouble_;
}

}  // namespace infeed
