#include <algorithm>
#include <any>

#include "base/clock.h"
#include "base/fail.h"
#include "base/words.h"
#include "stream/shard_readers.h"

namespace infeed {
namespace {

// The run reaches from the entry after its first byte to the entry after its last, where the next
// run begins. Its positions' offsets are into the file.
class RangeReader final : public RunReader {
 public:
  RangeReader(ShardRun run, std::int64_t overlap)
      : RunReader(run.position), run_(std::move(run)), overlap_(overlap) {
    start_reading();
  }

  std::shared_ptr<const Chunk> next() override {
    return run_.naming([&] {
      if (!bytes_.owner) begin();
      return read_chunk();
    });
  }

 private:
  ByteRange held() const {
    return {run_.range.offset,
            std::min(run_.range.size + overlap_, run_.file->size() - run_.range.offset)};
  }

  void start_reading() {
    if (run_.object) fetch_.emplace(Extent{run_.object, held()}, run_.reading.fetch.cache);
  }

  void finish_reading() {
    const double start = seconds_now();
    if (fetch_) {
      bytes_ = fetch_->wait();
    } else {
      const auto buffer = std::make_shared<ByteBuffer>();
      const std::span<std::uint8_t> padded = buffer->reset(held().size + Window::kPadding);
      run_.file->read(held().offset, padded.first(held().size));
      std::ranges::fill(padded.last(Window::kPadding), 0);
      bytes_ = {padded.first(held().size), buffer};
    }
    storage_seconds_ += seconds_now() - start;
  }

  SharedBytes bytes_in(std::int64_t begin, std::int64_t end) const {
    return {bytes_.bytes.subspan(begin - run_.range.offset, end - begin), bytes_.owner};
  }

  void begin() {
    finish_reading();
    if (run_.range.offset == 0) check_head();
    end_ = entry_at(run_.range.end());
    position_.offset = std::min(std::max(position_.offset, entry_at(run_.range.offset)), end_);
  }

  void check_head() const {
    const MemoryShard head(bytes_in(0, std::min(kTellingHeadBytes, held().size)));
    const std::string text = head.head(head.size());
    check_format(*run_.kind, text, false);
    const bool has_line = text.find_first_of("\r\n") != std::string::npos;
    if (!needs_unpacking(*run_.kind, head) && (!has_line || run_.kind->format->can_enter(text)))
      return;
    fail<DataError>(
        "it is compressed, encoded or laid out unlike the first large file, and so cannot be read "
        "from its middle as that is. Save them alike, or stream them apart and blend the streams");
  }

  std::int64_t entry_at(std::int64_t offset) {
    constexpr std::int64_t kMostRecordsCrossed = 4;
    if (offset == 0 || offset == run_.file->size()) return offset;
    while (true) {
      const MemoryShard shard(bytes_in(offset, held().end()));
      Window window(shard);
      const Stretch stretch{offset, Stretch::kUncounted, Stretch::kUncounted, false,
                            held().end() == run_.file->size()};
      if (const auto entry = run_.kind->format->entry(window, stretch)) return offset + *entry;
      if (overlap_ > kMostRecordsCrossed * run_.kind->options.max_record_bytes)
        run_.kind->format->fail_too_large("the record around byte " + with_commas(offset));
      overlap_ *= 8;
      start_reading();
      finish_reading();
    }
  }

  std::shared_ptr<const Chunk> read_chunk() {
    Stretch stretch = run_.stretch_at(position_);
    stretch.ends_file = end_ == run_.file->size();
    const SharedBytes bytes = bytes_in(position_.offset, end_);
    const MemoryShard shard(bytes);
    Window window(shard);
    std::any layout;
    Split split = shard.size() > 0 ? run_.kind->format->split(window, stretch, layout) : Split();
    position_.offset += split.bytes;
    position_.lines += split.lines;
    has_ended_ = position_.offset == end_ || split.bytes == 0;
    auto chunk = std::make_shared<ShardChunk>(run_.kind, run_.file->path(), stretch,
                                              shard.size() > 0 ? bytes : SharedBytes(),
                                              std::move(split), run_.reading.columns);
    position_.records += chunk->size();
    return chunk;
  }

  ShardRun run_;
  std::int64_t overlap_;
  std::optional<Fetch> fetch_;
  SharedBytes bytes_;
  std::int64_t end_ = 0;
};

}  // namespace

std::unique_ptr<RunReader> range_reader(ShardRun run, std::int64_t overlap) {
  return std::make_unique<RangeReader>(std::move(run), overlap);
}

}  // namespace infeed
