#include "staging/host_registry.h"

#include <fcntl.h>

#include <array>
#include <atomic>
#include <bit>

namespace infeed {
namespace {

constexpr int kLines = 2048;

using Words = std::array<std::int64_t, sizeof(Registration) / sizeof(std::int64_t)>;

// A line whose world size is zero has never been used.
Registration& line_of(const SharedMemory& memory, int line) {
  return reinterpret_cast<Registration*>(memory.data())[line];
}

std::atomic_ref<std::int64_t> word_of(Registration& registration, std::size_t index) {
  return std::atomic_ref(reinterpret_cast<std::int64_t*>(&registration)[index]);
}

Registration read(Registration& shared) {
  Words words{};
  for (std::size_t i = 0; i < words.size(); ++i) words[i] = word_of(shared, i);
  return std::bit_cast<Registration>(words);
}

void write(const Registration& registration, Registration& shared) {
  const auto words = std::bit_cast<Words>(registration);
  for (std::size_t i = 0; i < words.size(); ++i) word_of(shared, i) = words[i];
}

struct flock lock_of(int line) {
  struct flock lock{};
  lock.l_type = F_WRLCK;
  lock.l_start = line;
  lock.l_len = 1;
  return lock;
}

}  // namespace

HostRegistry::HostRegistry(const Registration& own)
    : memory_(SharedMemory::join("registry 1", kLines * sizeof(Registration),
                                 kLines * sizeof(Registration))) {
  if (!memory_) return;
  locks_ = memory_->reopen();
  for (int line = 0; locks_ && line < kLines && own_line_ < 0; ++line) {
    if (struct flock lock = lock_of(line); ::fcntl(locks_.get(), F_OFD_SETLK, &lock) == 0)
      own_line_ = line;
  }
  if (own_line_ >= 0) write(own, line_of(*memory_, own_line_));
}

void HostRegistry::set_bytes(std::int64_t bytes) {
  if (own_line_ >= 0) std::atomic_ref(line_of(*memory_, own_line_).bytes) = bytes;
}

void HostRegistry::refresh() {
  open_lines_.clear();
  if (own_line_ < 0) return;
  for (int line = 0; line < kLines; ++line) {
    if (read(line_of(*memory_, line)).world_size == 0) continue;
    struct flock lock = lock_of(line);
    if (::fcntl(locks_.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK) {
      open_lines_.push_back(line);
    }
  }
}

std::vector<Registration> HostRegistry::others() const {
  std::vector<Registration> registrations;
  registrations.reserve(open_lines_.size());
  for (const int line : open_lines_) registrations.push_back(read(line_of(*memory_, line)));
  return registrations;
}

}  // namespace infeed
