#include "staging/ledger.h"

#include <fcntl.h>

#include <array>
#include <atomic>
#include <bit>

namespace infeed {
namespace {

constexpr int kLines = 2048;

using Words = std::array<std::int64_t, sizeof(Account) / sizeof(std::int64_t)>;

// A line whose world size is zero has never been used.
Account& line_of(const SharedMemory& memory, int line) {
  return reinterpret_cast<Account*>(memory.data())[line];
}

std::atomic_ref<std::int64_t> word_of(Account& account, std::size_t index) {
  return std::atomic_ref(reinterpret_cast<std::int64_t*>(&account)[index]);
}

Account read(Account& shared) {
  Words words{};
  for (std::size_t i = 0; i < words.size(); ++i) words[i] = word_of(shared, i);
  return std::bit_cast<Account>(words);
}

void write(const Account& account, Account& shared) {
  const auto words = std::bit_cast<Words>(account);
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

Ledger::Ledger(const Account& own)
    : memory_(SharedMemory::join("ledger 1", kLines * sizeof(Account), kLines * sizeof(Account))) {
  if (!memory_) return;
  locks_ = memory_->reopen();
  for (int line = 0; locks_ && line < kLines && own_line_ < 0; ++line) {
    if (struct flock lock = lock_of(line); ::fcntl(locks_.get(), F_OFD_SETLK, &lock) == 0)
      own_line_ = line;
  }
  if (own_line_ >= 0) write(own, line_of(*memory_, own_line_));
}

void Ledger::set_bytes(std::int64_t bytes) {
  if (own_line_ >= 0) std::atomic_ref(line_of(*memory_, own_line_).bytes) = bytes;
}

void Ledger::take_roll() {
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

std::vector<Account> Ledger::others() const {
  std::vector<Account> accounts;
  accounts.reserve(open_lines_.size());
  for (const int line : open_lines_) accounts.push_back(read(line_of(*memory_, line)));
  return accounts;
}

}  // namespace infeed
