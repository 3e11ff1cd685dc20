#include "packing/entry_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <condition_variable>
#include <mutex>
#include <random>

#include "base/fail.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/mapping.h"
#include "base/random.h"
#include "infeed/host.h"
#include "staging/built_once.h"
#include "storage/remote/download.h"
#include "storage/spool.h"

namespace infeed {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kEntryFileVersion = 1;

// Hands out runs of records, and takes their entries back in order.
class Turns {
 public:
  Turns(ByteRange records, int threads)
      : next_(records.offset), done_(records.offset), end_(records.end()), threads_(threads) {}

  // It is empty at the end.
  ByteRange take() {
    const std::scoped_lock lock(mutex_);
    const std::int64_t share = (end_ - next_ + threads_ - 1) / threads_;
    const std::int64_t count = has_failed_ ? 0 : std::min(count_, share);
    return {std::exchange(next_, next_ + count), count};
  }

  // Once all records before them are done. So the first bad record is the one that is reported.
  void finish(ByteRange records, std::size_t bytes, const std::function<void()>& use) {
    constexpr std::int64_t kBytesOfTurn = 1 << 20;
    std::unique_lock lock(mutex_);
    turned_.wait(lock, [&] { return has_failed_ || done_ == records.offset; });
    if (std::exchange(has_failed_, true)) return;
    turned_.notify_all();
    use();
    has_failed_ = false;
    done_ = records.end();
    count_ = std::clamp<std::int64_t>(records.size * kBytesOfTurn / (bytes + 1), 1,
                                      std::min<std::int64_t>(2 * count_, 1 << 14));
  }

 private:
  std::mutex mutex_;  // Guards all below.
  std::condition_variable turned_;
  std::int64_t next_;
  std::int64_t done_;
  std::int64_t end_;
  std::int64_t threads_;
  std::int64_t count_ = 16;
  bool has_failed_ = false;
};

Downloads download(const Preparer& preparer, ByteRange records) {
  Cursor cursor;
  std::vector<Extent> extents;
  for (const ColumnView& column : preparer.facts().columns) {
    if (!column.source().summary().remote) continue;
    for (std::int64_t record = records.offset; record < records.end(); ++record)
      column.list_downloads(record, cursor, extents);
  }
  return extents.empty() ? Downloads() : start_downloads(std::move(extents));
}

// Nothing if the records cannot be told from others.
std::optional<std::uint64_t> key_of_entries(const Preparer& preparer, bool skips) {
  std::uint64_t key = make_key(kEntryFileVersion, hash(preparer.facts().recipe), skips);
  Cursor cursor;
  for (const ColumnView& column : preparer.facts().columns) {
    const Source::Summary& source = column.source().summary();
    if (source.identity.empty() || source.medium == Medium::kCode) return std::nullopt;
    column.source().verify();
    key =
        make_key(key, hash(source.identity), hash(column.column().name), column.rows.fingerprint());
    for (std::int64_t record = 0; record < column.rows.size(); ++record) {
      if (record % (1 << 16) == 0) WhileWaiting::call();
      try {
        key = mix(key + column.version(record, cursor));
      } catch (const Error&) {
        key = mix(key);  // It is reported when it is read.
      }
    }
  }
  return key;
}

// After BuiltOnce's own bytes come the ends, and then the data.
struct EntryLayout {
  std::int64_t records;

  std::int64_t data_offset() const { return BuiltOnce::kContent + 8 * records; }
  std::int64_t file_size(const Descriptor& file) const {
    std::array<std::uint8_t, 8> last{};
    file.read_at(data_offset() - 8, last);
    return data_offset() + static_cast<std::int64_t>(load<std::uint64_t>(last.data()) / 2);
  }
};

void write_entries(const Table& table, const Preparer& preparer, bool skips,
                   const Descriptor& file) {
  const EntryLayout layout{table.size()};
  const Spool spool(file, 0);
  std::int64_t records = 0;
  std::int64_t bytes = 0;
  std::vector<std::uint64_t> ends;
  prepare_in_parallel(table, preparer, {0, table.size()}, skips, [&](const EntryList& part) {
    ends = part.ends;
    for (std::uint64_t& end : ends) end += 2 * bytes;
    try {
      spool.write(BuiltOnce::kContent + 8 * records,
                  {reinterpret_cast<const std::uint8_t*>(ends.data()), 8 * ends.size()});
      spool.write(layout.data_offset() + bytes, part.data.view());
    } catch (const StorageError& error) {
      fail<StorageError>("The tokens of {}: {}.", table.summary().location, error.what());
    }
    records += std::ssize(ends);
    bytes += static_cast<std::int64_t>(part.data.size());
  });
}

// Gives the checksum of what it copied, or nothing if it failed.
std::optional<std::uint64_t> copy_content(const Descriptor& from, const Descriptor& to,
                                          std::int64_t end, std::uint64_t key) {
  constexpr std::int64_t kPiece = 1 << 20;
  ByteBuffer buffer;
  for (std::int64_t at = BuiltOnce::kContent; at < end; at += kPiece) {
    WhileWaiting::call();
    const std::span piece = buffer.reset(std::min(kPiece, end - at));
    if (from.read_at(at, piece) != std::ssize(piece) || !to.write_at(at, piece))
      return std::nullopt;
    key = hash(piece, key);
  }
  return key;
}

struct SavedHeader {
  std::uint64_t version = kEntryFileVersion;
  std::int64_t size = 0;
  std::uint64_t checksum = 0;
};

// It is copied rather than mapped, because a mapping that is cut short kills its reader.
bool load_saved(const fs::path& path, std::uint64_t key, const Descriptor& file) {
  const Descriptor saved(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::array<std::uint8_t, sizeof(SavedHeader)> head{};
  if (!saved || saved.read_at(0, head) != std::ssize(head)) return false;
  const auto header = load<SavedHeader>(head.data());
  return header.version == kEntryFileVersion && header.size > BuiltOnce::kContent &&
         copy_content(saved, file, header.size, key) == header.checksum;
}

void save(const Descriptor& file, std::int64_t size, std::uint64_t key, const fs::path& path) {
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  const fs::path draft = fmt::format("{}.{:x}", path.string(), std::random_device()());
  const Descriptor saved(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  const auto checksum = saved ? copy_content(file, saved, size, key) : std::nullopt;
  if (checksum && saved.write_at(0, bytes_of(SavedHeader{.size = size, .checksum = *checksum})) &&
      ::rename(draft.c_str(), path.c_str()) == 0)
    return;
  const std::string cause = last_error();
  fs::remove(draft, error);
  log(LogLevel::kSlow,
      fmt::format("The tokens cannot be kept in stage_dir {} ({}). That costs time and changes no "
                  "batch.",
                  path.parent_path().string(), cause));
}

}  // namespace

void prepare_in_parallel(const Table& table, const Preparer& preparer, ByteRange records,
                         bool skips, const std::function<void(const EntryList&)>& use) {
  const bool calls_python = Preparation(table, preparer, skips).calls_python();
  const int threads = calls_python ? 1 : usable_cores();
  Turns turns(records, threads);
  const auto work = [&] {
    Preparation preparation(table, preparer, skips);
    EntryList part;
    for (ByteRange own; (own = turns.take()).size > 0; part.truncate(0)) {
      std::exception_ptr failure;
      try {
        const Downloads downloads = download(preparer, own);
        preparation.add(own.offset, own.end(), part);
      } catch (...) {
        failure = std::current_exception();
      }
      turns.finish(own, part.data.size(),
                   [&] { failure ? std::rethrow_exception(failure) : use(part); });
    }
  };
  if (calls_python) return work();
  run_in_parallel(
      threads, [&](std::int64_t, TaskContext&) { work(); },
      [](std::int64_t) { WhileWaiting::call(); });
}

Entries prepare_all(const Table& table, const Preparer& preparer, bool skips,
                    const std::optional<fs::path>& stage_dir) {
  struct Mapped {
    BuiltOnce built;
    Mapping memory{};
  };

  if (preparer.facts().reads_in_place) return {};
  const EntryLayout layout{table.size()};
  const std::optional<std::uint64_t> known = key_of_entries(preparer, skips);
  const std::uint64_t key = known.value_or(make_key(std::random_device()(), ::getpid()));
  std::optional<fs::path> saved;
  if (known && stage_dir)
    saved = *stage_dir / fmt::format("{}-{:016x}.tokens", table.summary().title(), key);
  bool was_made = false;
  const auto fill = [&](const Descriptor& file) {
    was_made = !saved || !load_saved(*saved, key, file);
    if (was_made) write_entries(table, preparer, skips, file);
  };
  const std::shared_ptr<Mapped> mapped(
      new Mapped{{fmt::format("entries {:x}", key), {true, stage_dir, fill, WhileWaiting::call}}});
  const std::int64_t size = layout.file_size(mapped->built.file());
  if (std::error_code ignored; saved && (was_made || !fs::exists(*saved, ignored)))
    save(mapped->built.file(), size, key, *saved);
  mapped->memory = map_read_only(mapped->built.file(), size);
  const Bytes all(mapped->memory.get(), size);
  const std::span ends(reinterpret_cast<const std::uint64_t*>(&all[BuiltOnce::kContent]),
                       table.size());
  return {0, ends, all.subspan(layout.data_offset()), mapped};
}

}  // namespace infeed
