#include "staging/area.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>

#include "base/arithmetic.h"
#include "base/mapping.h"

namespace infeed {
namespace {

constexpr int kLayoutVersion = 3;
constexpr std::int64_t kFirstSlot = 2;
constexpr std::uint64_t kHasOlder = 4;

struct EntryHeader {
  std::uint64_t version;
  std::uint64_t size_and_kind;
};

std::atomic_ref<std::int64_t> word(const SharedMemory& memory, std::int64_t index) {
  return std::atomic_ref(reinterpret_cast<std::int64_t*>(memory.data())[index]);
}

std::atomic_ref<std::int64_t> reserved(const SharedMemory& memory) { return word(memory, 0); }

std::atomic_ref<std::int64_t> slot(const SharedMemory& memory, std::int64_t record) {
  return word(memory, kFirstSlot + record);
}

Entry entry_at(const std::uint8_t* at) {
  const auto header = load<EntryHeader>(at);
  return {static_cast<EntryKind>(header.size_and_kind & 3),
          header.version,
          {at + sizeof header, header.size_and_kind >> 3}};
}

// A huge page costs a fifth of the time of its small ones. Each is made a little ahead of need, by
// whoever first reserves in an earlier one. So a small area takes none.
void make_huge_pages_ahead(const SharedMemory& memory, std::size_t begin, std::size_t end) {
  constexpr std::size_t kLead = 2 * kHugePageBytes;
  constexpr std::size_t kLeastUsed = 8 * kHugePageBytes;
  for (std::size_t page = round_up(std::max(begin, kLeastUsed), kHugePageBytes);
       page < end && page + kLead + kHugePageBytes <= memory.size(); page += kHugePageBytes)
    make_huge_page(memory.data() + page + kLead);
}

// Not with pwrite, under whose lock all of a host's threads would take turns.
bool write(std::uint8_t* at, const Entry& entry, std::int64_t older) {
  constexpr std::size_t kWorthPreparing = 4096;
  const std::size_t size = entry.bytes.size();
  const EntryHeader header{entry.version, size << 3 | (older != 0 ? kHasOlder : 0) |
                                              static_cast<std::uint64_t>(entry.kind)};
  if (size >= kWorthPreparing && !prepare_for_writing(at, sizeof header + size)) return false;
  if (older != 0) store(older, at - sizeof older);
  store(header, at);
  std::ranges::copy(entry.bytes, at + sizeof header);
  return true;
}

}  // namespace

Area::Area(std::unique_ptr<SharedMemory> memory, std::int64_t first_entry)
    : memory_(std::move(memory)), first_entry_(first_entry) {
  struct stat status{};
  if (::fstat(memory_->file().get(), &status) == 0) identity_ = status.st_ino;
}

std::unique_ptr<Area> Area::join(std::string_view name, std::int64_t records) {
  const std::int64_t first_entry = (kFirstSlot + records) * std::int64_t{sizeof(std::int64_t)};
  const std::int64_t all_memory = ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE);
  auto memory = SharedMemory::join(fmt::format("area {} {} {}", kLayoutVersion, records, name),
                                   first_entry, first_entry + all_memory);
  return std::unique_ptr<Area>(memory ? new Area(std::move(memory), first_entry) : nullptr);
}

std::optional<Entry> Area::latest(std::int64_t record) const {
  const std::int64_t offset = slot(*memory_, record);
  return offset == 0 ? std::nullopt : std::optional(entry_at(memory_->data() + offset));
}

std::optional<Entry> Area::find(std::int64_t record, std::uint64_t version) const {
  for (std::int64_t offset = slot(*memory_, record); offset != 0;) {
    const std::uint8_t* at = memory_->data() + offset;
    const auto header = load<EntryHeader>(at);
    if (header.version == version) return entry_at(at);
    offset = (header.size_and_kind & kHasOlder) != 0 ? load<std::int64_t>(at - sizeof offset) : 0;
  }
  return std::nullopt;
}

void Area::prefetch_slot(std::int64_t record) const {
  __builtin_prefetch(memory_->data() + (kFirstSlot + record) * 8);
}

void Area::prefetch_entry(std::int64_t record) const {
  const std::uint8_t* at = memory_->data() + slot(*memory_, record);
  __builtin_prefetch(at);
  __builtin_prefetch(at + 64);
}

void Area::put(std::int64_t record, const Entry& entry) {
  std::int64_t older = slot(*memory_, record);
  if (find(record, entry.version)) return;

  const std::int64_t link = older != 0 ? sizeof older : 0;
  const std::int64_t size = link + cost(entry.bytes.size());
  std::int64_t start = reserved(*memory_);
  do {
    if (first_entry_ + start + size > static_cast<std::int64_t>(memory_->size())) return;
  } while (!reserved(*memory_).compare_exchange_weak(start, start + size));

  const std::int64_t offset = first_entry_ + start + link;
  make_huge_pages_ahead(*memory_, offset - link, offset - link + size);
  if (!write(memory_->data() + offset, entry, older)) return;
  if (slot(*memory_, record).compare_exchange_strong(older, offset) && older == 0)
    ++word(*memory_, 1);
}

std::int64_t Area::records_with_entries() const { return word(*memory_, 1); }

std::int64_t Area::cost(std::size_t bytes) {
  return static_cast<std::int64_t>(round_up(sizeof(EntryHeader) + bytes, 8));
}

std::int64_t Area::used_bytes() const { return reserved(*memory_); }

std::int64_t Area::free_bytes() const {
  return static_cast<std::int64_t>(memory_->size()) - first_entry_ - used_bytes();
}

}  // namespace infeed
