#include "dataset/shard_index.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/fail.h"
#include "base/hash.h"
#include "base/host_rank.h"
#include "base/random.h"
#include "dataset/indexer.h"

namespace infeed {
namespace {

constexpr std::int64_t kDirectory = BuiltOnce::kContent;

std::int64_t size_of(const Descriptor& file) {
  struct stat status{};
  return ::fstat(file.get(), &status) == 0 ? status.st_size : 0;
}

// Copies the bytes from the directory on. Gives their checksum, or nothing if that fails.
std::optional<std::uint64_t> copy_indexes(const Descriptor& from, const Descriptor& to,
                                          std::uint64_t identity) {
  constexpr std::int64_t kPieceBytes = 1 << 20;
  ByteBuffer piece;
  std::uint64_t checksum = identity;
  for (std::int64_t at = kDirectory, end = size_of(from); at < end; at += kPieceBytes) {
    const std::span<std::uint8_t> bytes = piece.reset(std::min(kPieceBytes, end - at));
    if (from.read_at(at, bytes) != std::ssize(bytes) || !to.write_at(at, bytes))
      return std::nullopt;
    checksum = hash(bytes, checksum);
  }
  return checksum;
}

bool restore(const std::string& path, std::uint64_t identity, const Descriptor& to) {
  const Descriptor saved(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  std::array<std::uint8_t, 8> checksum{};
  if (saved.read_at(0, checksum) == 8 &&
      copy_indexes(saved, to, identity) == load<std::uint64_t>(checksum.data()))
    return true;
  [[maybe_unused]] const int harmless_if_it_fails = ::ftruncate(to.get(), kDirectory);
  return false;
}

// A failure, or a race with another host, leaves a wrong checksum, which only costs the next job
// time.
void save(const Descriptor& from, const std::filesystem::path& path, std::uint64_t identity) {
  std::error_code ignored;
  std::filesystem::create_directories(path.parent_path(), ignored);
  const Descriptor saved(
      ::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NONBLOCK, 0666));
  if (const auto checksum = copy_indexes(from, saved, identity))
    saved.write_at(0, bytes_of(*checksum));
}

ShardIndex read_index(const std::uint8_t* file, std::size_t number, const Descriptor& descriptor) {
  const auto entry = load<DirectoryEntry>(file + DirectoryEntry::offset_of(number));
  const auto words = [&](DirectoryEntry::Part part) {
    return std::span(reinterpret_cast<const std::int64_t*>(file + part.offset), part.bytes / 8);
  };
  std::vector<std::string> texts;
  for (const std::uint8_t* at = file + entry.texts.offset;
       at < file + entry.texts.offset + entry.texts.bytes;) {
    at += 4 + texts.emplace_back(as_text({at + 4, load<std::uint32_t>(at)})).size();
  }
  const auto extents = words(entry.extents);
  return {words(entry.starts),
          Bytes(file + entry.notes.offset, entry.notes.bytes),
          {texts.begin() + 1, texts.end()},
          texts[0],
          entry.unpacked_bytes < 0
              ? nullptr
              : std::make_unique<SpooledShard>(
                    descriptor, std::vector(extents.begin(), extents.end()), entry.unpacked_bytes)};
}

}  // namespace

ShardIndexes::ShardIndexes(const Files& files, const StoredShards& shards,
                           const ShardFormat& format, const OpenOptions& options) {
  const Indexer indexer(files, shards, format, options);
  std::uint64_t name = hash(indexer.reading());
  std::uint64_t identity = 0;
  for (const auto& shard : shards) {
    name = hash(shard->canonical_path(), name);
    identity = make_key(identity, name, shard->version());
  }

  const bool unpacks = indexer.unpacks();
  const auto fill = [&](const Descriptor& file) {
    if (!options.stage_dir || unpacks) return indexer.fill(file);
    const std::string title =
        std::filesystem::path(files.paths[0]).filename().string().substr(0, 64);
    const std::filesystem::path path =
        *options.stage_dir / fmt::format("{}-{:016x}.records", title, name);
    if (restore(path, identity, file)) return;
    indexer.fill(file);
    save(file, path, identity);
  };
  // Where several hosts are one machine, each must still build its share for the others.
  const int host = unpacks ? 0 : host_rank().number;
  built_ = std::make_unique<BuiltOnce>(
      fmt::format("index 2 {} {} {}", identity, host, options.index_dir.value_or("")),
      BuiltOnce::Recipe{unpacks, options.stage_dir, fill, [&] { indexer.report(0); }});
  mapping_ = map_read_only(built_->file(), size_of(built_->file()));
  for (std::size_t number = 0; number < shards.size(); ++number)
    indexes_.push_back(read_index(mapping_.get(), number, built_->file()));
}

}  // namespace infeed
