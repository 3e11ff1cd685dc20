#include "storage/unpack.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <array>
#include <new>
#include <vector>

#include "base/decode_text.h"
#include "base/fail.h"
#include "base/words.h"

namespace infeed {
namespace {

using std::string_view_literals::operator""sv;

constexpr std::size_t kPieceBytes = 256 << 10;
constexpr std::int64_t kHarmlessBytes = 256 << 20;

class Inflater {
 public:
  explicit Inflater(Window& from) : from_(from) {
    constexpr int kGzipOrZlib = MAX_WBITS + 32;
    if (inflateInit2(&stream_, kGzipOrZlib) != Z_OK) throw std::bad_alloc();
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream_); }

  std::int64_t consumed() const { return offset_; }

  // Gives how much of `out` it filled; zero only at the end.
  std::size_t next(std::span<std::uint8_t> out) {
    stream_.next_out = out.data();
    stream_.avail_out = static_cast<uInt>(out.size());
    while (stream_.avail_out == out.size()) {
      const std::string_view in = from_.from(offset_);
      if (between_members_) {  // Tapes and some tools pad with zeros.
        if (in.empty()) break;
        const std::size_t zeros = std::min(in.find_first_not_of('\0'), in.size());
        offset_ += static_cast<std::int64_t>(zeros);
        between_members_ = zeros > 0;
        continue;
      }
      step(as_bytes(in));
    }
    return out.size() - stream_.avail_out;
  }

 private:
  void step(Bytes in) {
    stream_.next_in = in.data();
    stream_.avail_in = static_cast<uInt>(in.size());
    const int status = ::inflate(&stream_, Z_NO_FLUSH);
    offset_ += std::ssize(in) - stream_.avail_in;
    if (status == Z_STREAM_END) {
      inflateReset(&stream_);
      between_members_ = true;
    } else if (status == Z_BUF_ERROR) {
      fail<DataError>(
          "the gzip data is truncated: it ends after {}. Copy or download the file again",
          counted(offset_, "byte"));
    } else if (status != Z_OK) {
      fail<DataError>("the gzip data is corrupt near byte {} ({}). Copy or download the file again",
                      with_commas(offset_),
                      stream_.msg != nullptr ? stream_.msg : "it cannot be inflated");
    }
  }

  Window& from_;
  z_stream stream_{};
  std::int64_t offset_ = 0;
  bool between_members_ = false;
};

}  // namespace

bool is_deflated(std::string_view head) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kOthers{
      {{"PK\x03\x04", "a ZIP archive or an Excel workbook"},
       {"\x28\xB5\x2F\xFD", "compressed with Zstandard"},
       {"\xFD"
        "7zXZ\0"sv,
        "compressed with xz"},
       {"BZh91AY", "compressed with bzip2"},
       {"\xD0\xCF\x11\xE0", "an Excel workbook"}}};
  for (const auto& [signature, name] : kOthers) {
    if (head.starts_with(signature))
      fail<DataError>("the file is {}. Unpack or export it, to a plain file or to gzip", name);
  }
  return head.starts_with("\x1F\x8B\x08") || head.starts_with("\x78\x9C") ||
         head.starts_with("\x78\xDA") || head.starts_with("\x78\x01");
}

std::string inflated_head(const Shard& shard, std::size_t count) {
  Window window(shard);
  Inflater inflater(window);
  std::vector<std::uint8_t> head(count);
  std::size_t filled = 0;
  for (std::size_t more = 1; more > 0 && filled < count; filled += more)
    more = inflater.next(std::span(head).subspan(filled));
  return {head.begin(), head.begin() + static_cast<std::ptrdiff_t>(filled)};
}

void inflate(Window& from, double max_expansion, const Sink& to) {
  Inflater inflater(from);
  std::vector<std::uint8_t> piece(kPieceBytes);
  std::int64_t total = 0;
  while (const std::size_t count = inflater.next(piece)) {
    total += static_cast<std::int64_t>(count);
    if (total > kHarmlessBytes &&
        static_cast<double>(total) > max_expansion * static_cast<double>(inflater.consumed())) {
      fail<DataError>(
          "its first {} inflate to {}, more than the limit of {:g} times. If that is right, raise "
          "open(max_expansion=...)",
          in_binary_units(static_cast<double>(inflater.consumed())),
          in_binary_units(static_cast<double>(total)), max_expansion);
    }
    to(Bytes(piece).first(count));
  }
}

void convert_to_utf8(Window& from, const std::string& encoding, const Sink& to) {
  TextDecoder decoder(encoding);
  std::string text;
  std::int64_t line = 1;
  for (std::int64_t offset = 0; offset < from.size(); text.clear()) {
    const std::size_t taken = decoder.decode(from.from(offset, 16).substr(0, kPieceBytes), text);
    if (taken == 0) {
      fail<DataError>(
          "line {} is not valid {}, at byte {}. Correct it, or pass the right encoding=",
          with_commas(line), encoding, with_commas(offset));
    }
    offset += static_cast<std::int64_t>(taken);
    line += std::ranges::count(text, '\n');
    to(as_bytes(text));
  }
}

}  // namespace infeed
