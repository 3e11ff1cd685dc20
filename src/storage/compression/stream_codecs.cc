// The formats that are one or more compressed streams, end to end.

#define ZLIB_CONST
#include <bzlib.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <new>
#include <optional>

#include "base/bytes.h"
#include "base/fail.h"
#include "base/handle.h"
#include "base/words.h"
#include "storage/compression/codecs.h"

namespace infeed {
namespace {

using Output = std::span<std::uint8_t>;

// Of the history that a stream may ask for. `zstd --long=31` needs all of it.
constexpr int kLargestWindowLog = 31;

// What one call of a library did.
struct CodecStep {
  std::size_t taken;
  std::size_t given;
  bool ended;
  const char* fault;
};

// Each of these decodes one stream. The libraries' states point to themselves, so none may move.
struct Unmovable {
  Unmovable() = default;
  Unmovable(const Unmovable&) = delete;
  Unmovable& operator=(const Unmovable&) = delete;
};

class GzipCodec : Unmovable {
 public:
  static constexpr std::string_view kName = "gzip";

  GzipCodec() {
    constexpr int kGzipOrZlib = MAX_WBITS + 32;
    if (inflateInit2(&stream_, kGzipOrZlib) != Z_OK) throw std::bad_alloc();
  }
  ~GzipCodec() { inflateEnd(&stream_); }

  CodecStep step(Bytes in, Output out) {
    stream_.next_in = in.data();
    stream_.avail_in = static_cast<uInt>(in.size());
    stream_.next_out = out.data();
    stream_.avail_out = static_cast<uInt>(out.size());
    const int status = ::inflate(&stream_, Z_NO_FLUSH);
    const bool valid = status == Z_OK || status == Z_STREAM_END || status == Z_BUF_ERROR;
    const char* const cause = stream_.msg != nullptr ? stream_.msg : "it cannot be inflated";
    return {in.size() - stream_.avail_in, out.size() - stream_.avail_out, status == Z_STREAM_END,
            valid ? nullptr : cause};
  }

 private:
  z_stream stream_{};
};

class ZstdCodec {
 public:
  static constexpr std::string_view kName = "Zstandard";

  ZstdCodec() : context_(ZSTD_createDCtx()) {
    if (!context_) throw std::bad_alloc();
    ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, kLargestWindowLog);
  }

  CodecStep step(Bytes in, Output out) {
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{out.data(), out.size(), 0};
    const std::size_t status = ZSTD_decompressStream(context_.get(), &to, &from);
    return {from.pos, to.pos, status == 0,
            ZSTD_isError(status) != 0 ? ZSTD_getErrorName(status) : nullptr};
  }

 private:
  Handle<ZSTD_DCtx, ZSTD_freeDCtx> context_;
};

class Bzip2Codec : Unmovable {
 public:
  static constexpr std::string_view kName = "bzip2";

  Bzip2Codec() {
    if (BZ2_bzDecompressInit(&stream_, 0, 0) != BZ_OK) throw std::bad_alloc();
  }
  ~Bzip2Codec() { BZ2_bzDecompressEnd(&stream_); }

  CodecStep step(Bytes in, Output out) {
    stream_.next_in = const_cast<char*>(as_text(in).data());
    stream_.avail_in = static_cast<unsigned>(in.size());
    stream_.next_out = reinterpret_cast<char*>(out.data());
    stream_.avail_out = static_cast<unsigned>(out.size());
    const int status = BZ2_bzDecompress(&stream_);
    if (status == BZ_MEM_ERROR) throw std::bad_alloc();
    return {in.size() - stream_.avail_in, out.size() - stream_.avail_out, status == BZ_STREAM_END,
            status < 0 ? "it cannot be decoded" : nullptr};
  }

 private:
  bz_stream stream_{};
};

class XzCodec : Unmovable {
 public:
  static constexpr std::string_view kName = "xz";

  XzCodec() {
    if (lzma_stream_decoder(&stream_, std::uint64_t{1} << kLargestWindowLog, 0) != LZMA_OK)
      throw std::bad_alloc();
  }
  ~XzCodec() { lzma_end(&stream_); }

  CodecStep step(Bytes in, Output out) {
    stream_.next_in = in.data();
    stream_.avail_in = in.size();
    stream_.next_out = out.data();
    stream_.avail_out = out.size();
    const lzma_ret status = lzma_code(&stream_, LZMA_RUN);
    if (status == LZMA_MEM_ERROR) throw std::bad_alloc();
    const bool valid = status == LZMA_OK || status == LZMA_STREAM_END || status == LZMA_BUF_ERROR;
    return {in.size() - stream_.avail_in, out.size() - stream_.avail_out, status == LZMA_STREAM_END,
            valid ? nullptr : "it cannot be decoded"};
  }

 private:
  lzma_stream stream_{};
};

template <class Codec>
class Streams final : public Decompressor {
 public:
  explicit Streams(Window& from) : from_(from) {}

  std::size_t next(Output out) override {
    while (codec_ || start_stream()) {
      const CodecStep step = codec_->step(as_bytes(from_.from(offset_)), out);
      offset_ += static_cast<std::int64_t>(step.taken);
      if (step.fault != nullptr) {
        fail<DataError>("the {} data is corrupt near byte {} ({}). Copy or download the file again",
                        Codec::kName, with_commas(offset_), step.fault);
      }
      if (step.ended) codec_.reset();
      if (step.given > 0) return step.given;
      if (step.taken == 0 && !step.ended) {
        fail<DataError>(
            "the {} data is truncated: it ends after {}. Copy or download the file again",
            Codec::kName, counted(offset_, "byte"));
      }
    }
    return 0;
  }

  std::int64_t consumed() const override { return offset_; }

 private:
  // Tapes and some tools pad with zeros. Gives false at the end of the file.
  bool start_stream() {
    for (std::string_view rest; !codec_ && !(rest = from_.from(offset_)).empty();) {
      const std::size_t zeros = std::min(rest.find_first_not_of('\0'), rest.size());
      offset_ += static_cast<std::int64_t>(zeros);
      if (zeros < rest.size()) codec_.emplace();
    }
    return codec_.has_value();
  }

  Window& from_;
  std::optional<Codec> codec_;
  std::int64_t offset_ = 0;
};

}  // namespace

std::unique_ptr<Decompressor> gzip_decompressor(Window& from) {
  return std::make_unique<Streams<GzipCodec>>(from);
}

std::unique_ptr<Decompressor> zstd_decompressor(Window& from) {
  return std::make_unique<Streams<ZstdCodec>>(from);
}

std::unique_ptr<Decompressor> bzip2_decompressor(Window& from) {
  return std::make_unique<Streams<Bzip2Codec>>(from);
}

std::unique_ptr<Decompressor> xz_decompressor(Window& from) {
  return std::make_unique<Streams<XzCodec>>(from);
}

}  // namespace infeed
