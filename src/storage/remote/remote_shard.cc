#include "storage/remote/remote_shard.h"

#include <algorithm>

namespace infeed {

void StreamedShard::read(std::int64_t offset, std::span<std::uint8_t> out) const {
  constexpr std::int64_t kPieceBytes = 2 << 20;
  constexpr std::int64_t kBytesAhead = 16 * kPieceBytes;
  // A parser may step back a little.
  while (!ahead_.empty() && ahead_.front()->range().end() + kPieceBytes <= offset)
    ahead_.pop_front();
  if (!ahead_.empty() && offset + kPieceBytes < ahead_.front()->range().offset) {
    ahead_.clear();  // A ZIP archive is read at its end, and then from its start.
    requested_ = 0;
  }
  requested_ = std::max({requested_, offset, std::ssize(object_->head)});
  while (requested_ < std::min(offset + std::ssize(out) + kBytesAhead, size())) {
    const ByteRange piece{requested_, std::min(kPieceBytes, size() - requested_)};
    ahead_.push_back(Download::start({object_, piece}));
    requested_ = piece.end();
  }
  read_object(object_, offset, out);
}

}  // namespace infeed
