#include "storage/remote/piecewise_shard.h"

#include <algorithm>

namespace infeed {
namespace {

constexpr std::int64_t kLeastPieceBytes = 4 << 20;

// A parser may step back by this much.
constexpr std::int64_t kStepBackBytes = 256 << 10;

static_assert(kBodyPadding >= Window::kPadding);

}  // namespace

Fetch::Fetch(Extent extent, std::shared_ptr<const DiskCache> cache)
    : extent_(std::move(extent)), cache_(std::move(cache)) {
  if (!cache_ || !cache_->contains(extent_)) download_ = std::make_shared<Download>(extent_);
}

const SharedBytes& Fetch::wait() {
  if (!bytes_ && !download_) bytes_ = cache_->read(extent_);
  if (bytes_) return *bytes_;
  if (!download_) download_ = std::make_shared<Download>(extent_);
  const SharedBytes& bytes = bytes_.emplace(SharedBytes{download_->wait(), download_});
  if (cache_) cache_->write(extent_, bytes.bytes);
  return bytes;
}

PiecewiseShard::PiecewiseShard(std::shared_ptr<const RemoteObject> object,
                               std::span<const ByteRange> ranges, FetchOptions options,
                               int side_by_side)
    : object_(std::move(object)), options_(std::move(options)), side_by_side_(side_by_side) {
  for (const auto [offset, size] : ranges) {
    const std::int64_t count = std::max<std::int64_t>(size / kLeastPieceBytes, size > 0 ? 1 : 0);
    for (std::int64_t piece = 0; piece < count; ++piece) {
      const std::int64_t begin = size / count * piece;
      pieces_.push_back({offset + begin, piece + 1 < count ? size / count : size - begin});
    }
  }
}

std::size_t PiecewiseShard::piece_from(std::int64_t offset) const {
  return std::ranges::upper_bound(pieces_, offset, {}, &ByteRange::end) - pieces_.begin();
}

Fetch& PiecewiseShard::start(std::size_t piece) const {
  auto held = held_.find(piece);
  if (held == held_.end()) {
    if (std::ssize(held_) > side_by_side_ * (options_.pieces_ahead + 1))
      held_.erase(
          std::ranges::min_element(held_, {}, [](auto& one) { return one.second.last_use; }));
    held = held_.emplace(piece, Held{Fetch({object_, pieces_[piece]}, options_.cache), 0}).first;
  }
  held->second.last_use = ++uses_;
  return held->second.fetch;
}

void PiecewiseShard::go_to(std::int64_t offset) const {
  const std::size_t piece = piece_from(offset);
  held_.erase(held_.begin(), held_.lower_bound(piece));
  if (piece < pieces_.size()) start(piece);
}

void PiecewiseShard::read(std::int64_t offset, std::span<std::uint8_t> out) const {
  if (side_by_side_ == 1)
    held_.erase(held_.begin(), held_.lower_bound(piece_from(offset - kStepBackBytes)));
  while (!out.empty()) {
    const std::size_t piece = piece_from(offset);
    if (piece == pieces_.size() || pieces_[piece].offset > offset)
      return read_object(object_, offset, out);
    const std::int64_t within = offset - pieces_[piece].offset;
    const std::int64_t count = std::min(std::ssize(out), pieces_[piece].size - within);
    const bool is_past_half = 2 * (within + count) > pieces_[piece].size;
    const std::size_t ahead = options_.pieces_ahead - (is_past_half ? 0 : 1);
    for (std::size_t next = piece; next <= std::min(piece + ahead, pieces_.size() - 1); ++next)
      start(next);
    std::copy_n(&start(piece).wait().bytes[within], count, out.data());
    out = out.subspan(count);
    offset += count;
  }
}

}  // namespace infeed
