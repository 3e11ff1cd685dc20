#include <algorithm>
#include <any>

#include "base/clock.h"
#include "base/fail.h"
#include "dataset/files.h"
#include "dataset/formats/encoding.h"
#include "storage/unpack.h"
#include "stream/shard_readers.h"

namespace infeed {
namespace {

constexpr std::int64_t kChunkBytes = 1 << 20;
constexpr int kEncodingBytes = 512;

std::optional<std::string> encoding_in(const ShardKind& kind, std::string_view head) {
  return is_text(kind.name) ? encoding_to_convert(head, kind.options.encoding) : std::nullopt;
}

class TimedShard final : public Shard {
 public:
  TimedShard(const Shard& shard, double& seconds) : shard_(shard), seconds_(seconds) {}

  std::int64_t size() const override { return shard_.size(); }
  void read(std::int64_t offset, std::span<std::uint8_t> out) const override {
    WhileWaiting::call();
    const double start = seconds_now();
    shard_.read(offset, out);
    seconds_ += seconds_now() - start;
  }

 private:
  const Shard& shard_;
  double& seconds_;
};

// Its positions' offsets are into the file as it is once unpacked.
class FileReader final : public RunReader {
 public:
  explicit FileReader(ShardRun run)
      : RunReader({}),
        run_(std::move(run)),
        pieces_(run_.object ? std::make_unique<PiecewiseShard>(
                                  run_.object, std::span(&run_.range, 1), run_.reading.fetch)
                            : nullptr),
        stored_(pieces_ ? static_cast<const Shard&>(*pieces_) : *run_.file, storage_seconds_),
        window_(stored_) {
    if (pieces_) pieces_->go_to(0);
  }

  std::shared_ptr<const Chunk> next() override {
    return run_.naming([&] {
      if (!std::exchange(has_begun_, true)) begin();
      return read_chunk();
    });
  }

 private:
  void begin() {
    const bool compressed = is_compressed(stored_);
    const std::string head =
        compressed ? unpacked_head(stored_, kEncodingBytes).bytes : stored_.head(kEncodingBytes);
    check_format(*run_.kind, head, compressed);
    const auto encoding = encoding_in(*run_.kind, head);
    if (compressed) unpacked_ = decompressing(window_, run_.kind->options.max_expansion);
    if (encoding)
      unpacked_ = converting_to_utf8(compressed ? unpacked_ : reading(window_), *encoding);
    if (run_.position.offset == 0) return;
    read_chunk();  // It tells the layout of the rest.
    skip(run_.position.offset - position_.offset);
    position_ = run_.position;
  }

  void skip(std::int64_t bytes) {
    const std::int64_t held = std::clamp<std::int64_t>(bytes, 0, std::ssize(rest_));
    rest_.erase(0, held);
    bytes -= held;
    if (!unpacked_) {
      read_to_ = std::clamp(read_to_ + bytes, read_to_, stored_.size());
      if (pieces_) pieces_->go_to(read_to_);
      return;
    }
    ByteBuffer passed;
    for (std::size_t count = 1; bytes > 0 && count > 0; bytes -= static_cast<std::int64_t>(count))
      count = unpacked_(passed.reset(std::min(bytes, kChunkBytes / 4)));
  }

  // Until it has that many bytes, or the file ends.
  void fill(ByteBuffer& buffer, std::int64_t bytes) {
    std::size_t filled = buffer.size();
    if (!unpacked_) bytes = std::min<std::int64_t>(bytes, filled + stored_.size() - read_to_);
    const std::size_t wanted = std::max<std::size_t>(bytes, filled);
    const std::span<std::uint8_t> all(buffer.resize(wanted + Window::kPadding), wanted);
    if (!unpacked_) {
      stored_.read(read_to_, all.subspan(filled));
      read_to_ += static_cast<std::int64_t>(wanted - std::exchange(filled, wanted));
    }
    for (std::size_t count = 1; filled < wanted && count > 0; filled += count)
      count = unpacked_(all.subspan(filled));
    if (2 * filled < wanted) {
      ByteBuffer smaller;
      std::copy_n(buffer.data(), filled, smaller.resize(filled + Window::kPadding));
      buffer = std::move(smaller);
    }
    std::fill_n(buffer.resize(filled) + filled, Window::kPadding, 0);
  }

  std::shared_ptr<const Chunk> read_chunk() {
    const auto buffer = std::make_shared<ByteBuffer>();
    buffer->append(as_bytes(rest_));
    for (std::int64_t size = kChunkBytes;; size *= 2) {
      fill(*buffer, size + 1);  // One more tells whether the file ends.
      Stretch stretch = run_.stretch_at(position_);
      stretch.ends_record = stretch.ends_file = std::cmp_less_equal(buffer->size(), size);
      const SharedBytes bytes{buffer->view().first(std::min<std::size_t>(size, buffer->size())),
                              buffer};
      const MemoryShard shard(bytes);
      Window window(shard);
      Split split = buffer->size() == 0 && position_.offset == 0
                        ? Split()
                        : run_.kind->format->split(window, stretch, layout_);
      if (split.bytes > 0 || stretch.ends_file)
        return finish(stretch, bytes, std::move(split), *buffer);
      if (size > 2 * run_.kind->options.max_record_bytes)
        run_.kind->format->fail_too_large(stretch.describe_record(0, 0));
    }
  }

  std::shared_ptr<const Chunk> finish(const Stretch& stretch, const SharedBytes& bytes, Split split,
                                      const ByteBuffer& buffer) {
    rest_ = as_text(buffer.view().subspan(split.bytes));
    has_ended_ = stretch.ends_file && (rest_.empty() || split.bytes == 0);
    position_.offset += split.bytes;
    position_.lines += split.lines;
    auto chunk = std::make_shared<ShardChunk>(run_.kind, run_.file->path(), stretch, bytes,
                                              std::move(split), run_.reading.columns);
    position_.records += chunk->size();
    return chunk;
  }

  ShardRun run_;
  std::unique_ptr<PiecewiseShard> pieces_;
  TimedShard stored_;
  Window window_;
  Pull unpacked_;             // Empty for a file that is read as it is,
  std::int64_t read_to_ = 0;  // up to here.
  std::string rest_;          // What has been read past the position.
  std::any layout_;
  bool has_begun_ = false;
};

}  // namespace

Stretch ShardRun::stretch_at(const RunPosition& at) const {
  const bool is_counted = range.offset == 0;
  return {.offset = at.offset,
          .records_before = is_counted ? at.records : Stretch::kUncounted,
          .lines_before = is_counted ? at.lines : Stretch::kUncounted,
          .finds_columns = kind->columns.empty()};
}

void check_format(const ShardKind& kind, std::string_view head, bool compressed) {
  if (kind.options.format) return;
  const Format own = format_by_content(head, compressed).value_or(kind.name);
  if (own == kind.name) return;
  fail<DataError>("it is {}, but the first file is {}. Stream files of one format together",
                  name_of(own), name_of(kind.name));
}

bool needs_unpacking(const ShardKind& kind, const Shard& head) {
  return is_compressed(head) || encoding_in(kind, head.head(kEncodingBytes));
}

std::unique_ptr<RunReader> file_reader(ShardRun run) {
  return std::make_unique<FileReader>(std::move(run));
}

}  // namespace infeed
