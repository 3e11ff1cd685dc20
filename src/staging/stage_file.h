#pragma once

#include <cstdint>
#include <filesystem>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "base/buffer.h"
#include "base/bytes.h"
#include "base/descriptor.h"

namespace infeed {

// Cache entries on disk, for later jobs: a file of bytes and an index, both only ever appended to.
// docs/formats.md has the layout. Any number of threads and processes may use them at once.
//
// Every read is checked, so whatever happens to the files, before or during a job, is a miss.
// They are read rather than mapped, because a mapping that is cut short kills its reader.
class StageFile {
 public:
  // `name` says what is staged; `title` only makes the file names readable.
  StageFile(const std::filesystem::path& folder, std::string_view title, std::string_view name);
  static bool exists(const std::filesystem::path& folder, std::string_view title,
                     std::string_view name);

  bool contains(std::uint64_t key, std::uint64_t version);
  // Of an entry with this key that has been seen, whatever its version.
  std::optional<std::size_t> size_of(std::uint64_t key) const;
  bool read(std::uint64_t key, std::uint64_t version, ByteBuffer& out);

  // A failure, such as a full disk, ends all writing.
  void write(std::uint64_t key, std::uint64_t version, Bytes bytes);

  // Why nothing more is being written, if that is so.
  std::optional<std::string> trouble() const;

 private:
  struct IndexEntry {
    std::uint64_t key;
    std::uint64_t version;
    std::uint64_t offset;
    std::uint64_t checksum;  // Of the bytes.
    std::uint32_t size;
    std::uint32_t own_checksum;  // Of the fields above.
  };

  void open(const std::filesystem::path& stem);
  std::optional<IndexEntry> find(std::uint64_t key, std::uint64_t version);
  void read_new_entries();
  void remember(const IndexEntry& entry);
  bool append(const Descriptor& file, Bytes bytes);
  std::uint64_t checksum(const IndexEntry& entry, Bytes bytes) const;
  std::uint32_t own_checksum(const IndexEntry& entry) const;

  std::uint64_t identity_;  // Of the versions and the name.
  Descriptor data_;
  Descriptor index_;

  std::mutex write_mutex_;  // Keeps each append with the question of where it went.

  mutable std::mutex mutex_;                                    // Guards the three below.
  std::unordered_multimap<std::uint64_t, IndexEntry> entries_;  // One for each version.
  std::int64_t index_read_ = 0;
  std::optional<std::string> trouble_;
};

}  // namespace infeed
