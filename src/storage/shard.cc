#include "storage/shard.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <utility>

#include "base/bytes.h"
#include "base/fail.h"

namespace infeed {

Bytes Shard::view(std::int64_t offset, std::int64_t count, ByteBuffer& buffer) const {
  if (const std::uint8_t* all = memory()) return {all + offset, all + offset + count};
  read(offset, buffer.reset(count));
  return buffer.view();
}

std::string Shard::head(std::int64_t count) const {
  std::string bytes(std::min(count, size()), '\0');
  read(0, {reinterpret_cast<std::uint8_t*>(bytes.data()), bytes.size()});
  return bytes;
}

FileShard::FileShard(std::string given, Keep keep)
    : StoredShard(std::move(given)),
      inodes_(inodes_of(path())),
      file_(std::in_place, path(), inodes_),
      size_(file_->size),
      version_(file_->version),
      content_version_(file_->content_version()) {
  if (keep == Keep::kClosed) file_.reset();
}

std::string FileShard::canonical_path() const { return std::filesystem::weakly_canonical(path()); }

void FileShard::check(const OpenedFile& file) const {
  if (file.content_version() != content_version_)
    fail<StorageError>("the file has changed since it was opened");
}

void FileShard::read(std::int64_t offset, std::span<std::uint8_t> out) const {
  const auto read_from = [&](const OpenedFile& file) {
    file.read(offset, out);
    check(file);
  };
  file_ ? read_from(*file_) : read_from(OpenedFile(path(), inodes_));
}

void FileShard::verify() const {
  if (version_of(path(), inodes_) != version_)
    fail<StorageError>("the file has changed since it was opened");
}

std::string_view Window::from(std::int64_t offset, std::int64_t count) {
  constexpr std::int64_t kLeastPiece = 4 << 10;
  constexpr std::int64_t kLargestPiece = 256 << 10;  // It is still in L2 when it is parsed.
  if (offset >= size()) return {};
  if (const std::uint8_t* all = shard_.memory()) return as_text({all + offset, all + size()});
  if (offset < begin_ || std::min(offset + count, size()) > end_) {
    const bool leap = offset < begin_ || offset > end_ + kLeastPiece;
    piece_ = leap ? kLeastPiece : std::clamp(2 * piece_, kLeastPiece, kLargestPiece);
    const std::int64_t length = std::min(std::max(count, piece_), size() - offset);
    end_ = begin_ = offset;
    const std::span<std::uint8_t> padded = bytes_.reset(length + kPadding);
    shard_.read(offset, padded.first(length));
    std::ranges::fill(padded.last(kPadding), 0);
    end_ = offset + length;
    const std::int64_t reached =
        std::max<std::int64_t>(counted_, std::llround(static_cast<double>(end_) * weight_));
    if (context_ != nullptr) context_->advance(reached - std::exchange(counted_, reached));
  }
  return as_text(bytes_.view().subspan(offset - begin_, end_ - offset));
}

}  // namespace infeed
