#include "storage/unpack.h"

#include <algorithm>
#include <vector>

#include "base/decode_text.h"
#include "base/fail.h"
#include "base/words.h"
#include "storage/compression/decompressor.h"

namespace infeed {
namespace {

constexpr std::size_t kPieceBytes = 256 << 10;
constexpr std::int64_t kHarmlessBytes = 256 << 20;

void drain(const Pull& from, const Sink& to) {
  std::vector<std::uint8_t> piece(kPieceBytes);
  while (const std::size_t count = from(piece)) to(Bytes(piece).first(count));
}

class Converter {
 public:
  Converter(Pull from, const std::string& encoding)
      : from_(std::move(from)), encoding_(encoding), decoder_(encoding) {}

  std::size_t next(std::span<std::uint8_t> out) {
    while (given_ == text_.size()) {
      if (!convert_more()) return 0;
    }
    const std::size_t count = text_.copy(reinterpret_cast<char*>(out.data()), out.size(), given_);
    given_ += count;
    return count;
  }

 private:
  bool convert_more() {
    constexpr std::size_t kLongestCharacter = 16;
    const std::size_t left = stored_.size();
    stored_.resize(left + kPieceBytes);
    const std::size_t more = from_(std::span(stored_).subspan(left));
    stored_.resize(left + more);
    if (stored_.empty()) return false;
    text_.clear();
    given_ = 0;
    const std::size_t taken = decoder_.decode(as_text(stored_), text_);
    if (taken == 0 && (more == 0 || stored_.size() >= kLongestCharacter)) {
      fail<DataError>(
          "line {} is not valid {}, at byte {}. Correct it, or pass the right encoding=",
          with_commas(line_), encoding_, with_commas(offset_));
    }
    stored_.erase(stored_.begin(), stored_.begin() + static_cast<std::ptrdiff_t>(taken));
    offset_ += static_cast<std::int64_t>(taken);
    line_ += std::ranges::count(text_, '\n');
    return true;
  }

  Pull from_;
  std::string encoding_;
  TextDecoder decoder_;
  std::vector<std::uint8_t> stored_;  // What is not converted yet,
  std::int64_t offset_ = 0;           // and where that begins.
  std::int64_t line_ = 1;
  std::string text_;
  std::size_t given_ = 0;  // Of that.
};

}  // namespace

UnpackedHead unpacked_head(const Shard& shard, std::size_t count) {
  Window window(shard);
  const auto decompressor = make_decompressor(window);
  std::vector<std::uint8_t> head(count);
  std::size_t filled = 0;
  for (std::size_t more = 1; more > 0 && filled < count; filled += more)
    more = decompressor->next(std::span(head).subspan(filled));
  return {std::string(as_text(Bytes(head).first(filled))), decompressor->member_name(),
          decompressor->consumed()};
}

Pull decompressing(Window& from, double max_expansion) {
  return [decompressor = std::shared_ptr(make_decompressor(from)), max_expansion,
          total = std::int64_t{0}](std::span<std::uint8_t> out) mutable {
    const std::size_t count = decompressor->next(out);
    total += static_cast<std::int64_t>(count);
    const auto consumed = static_cast<double>(decompressor->consumed());
    if (total > kHarmlessBytes && static_cast<double>(total) > max_expansion * consumed) {
      fail<DataError>(
          "its first {} inflate to {}, more than the limit of {:g} times. If that is right, raise "
          "open(max_expansion=...)",
          in_binary_units(consumed), in_binary_units(static_cast<double>(total)), max_expansion);
    }
    return count;
  };
}

void decompress(Window& from, double max_expansion, const Sink& to) {
  drain(decompressing(from, max_expansion), to);
}

Pull converting_to_utf8(Pull from, const std::string& encoding) {
  return [converter = std::make_shared<Converter>(std::move(from), encoding)](
             std::span<std::uint8_t> out) { return converter->next(out); };
}

void convert_to_utf8(Window& from, const std::string& encoding, const Sink& to) {
  drain(converting_to_utf8(reading(from), encoding), to);
}

Pull reading(Window& from) {
  return [&from, offset = std::int64_t{0}](std::span<std::uint8_t> out) mutable {
    const std::size_t count =
        from.from(offset).copy(reinterpret_cast<char*>(out.data()), out.size());
    offset += static_cast<std::int64_t>(count);
    return count;
  };
}

}  // namespace infeed
