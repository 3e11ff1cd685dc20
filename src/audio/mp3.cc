#include <mpg123.h>

#include <array>
#include <cstdio>

#include "audio/codecs.h"
#include "base/fail.h"
#include "base/handle.h"

namespace infeed::audio {
namespace {

// libsndfile uses the same library, but lets it print, and guesses a length from the file's size.
class Mp3Decoder final : public Decoder {
 public:
  Mp3Decoder(const Shard& file, std::int64_t start)
      : cursor_(file, start), mp3_(mpg123_new(nullptr, nullptr)) {
    constexpr int kFramesBeforeSeek = 12;  // A frame's bits may lie in so many earlier ones.
    if (!mp3_) throw std::bad_alloc();
    mpg123_param(mp3_.get(), MPG123_FLAGS,
                 MPG123_QUIET | MPG123_GAPLESS | MPG123_FORCE_FLOAT | MPG123_SKIP_ID3V2, 0);
    mpg123_param(mp3_.get(), MPG123_PREFRAMES, kFramesBeforeSeek, 0);
    mpg123_replace_reader_handle(
        mp3_.get(),
        [](void* cursor, void* out, std::size_t count) -> ssize_t {
          return static_cast<FileCursor*>(cursor)->read(out, static_cast<std::int64_t>(count));
        },
        [](void* cursor, off_t offset, int whence) -> off_t {
          return static_cast<FileCursor*>(cursor)->seek(offset, whence);
        },
        nullptr);
    require(mpg123_open_handle(mp3_.get(), &cursor_) == MPG123_OK);
    read_format();
    // Without the size, it has no length but that of a Xing header, which encoders count a little
    // differently.
    constexpr int kSlack = 2 * 1152;
    mpg123_set_filesize(mp3_.get(), 0);
    if (const off_t stated = mpg123_length(mp3_.get()); stated > kSlack)
      stated_length_ = stated - kSlack;
    mpg123_set_filesize(mp3_.get(), cursor_.size());
  }

 private:
  void require(bool has_worked) const {
    cursor_.rethrow();
    if (!has_worked) fail<DataError>("the MP3 is cut off or damaged");
  }

  void read_format() {
    long hertz = 0;
    int count = 0;
    int encoding = 0;
    require(mpg123_getformat(mp3_.get(), &hertz, &count, &encoding) == MPG123_OK &&
            encoding == MPG123_ENC_FLOAT_32);
    set_format(hertz, count);
  }

  // It walks over the frames' headers.
  std::optional<std::int64_t> length() override {
    require(mpg123_scan(mp3_.get()) == MPG123_OK);
    const off_t frames = mpg123_length(mp3_.get());
    require(frames >= stated_length_.value_or(0));
    return frames;
  }

  void decode(std::int64_t first) override {
    if (first > 0) require(mpg123_seek(mp3_.get(), first, SEEK_SET) == first);
    std::array<float, 4608> frames;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    for (int status = MPG123_OK; status != MPG123_DONE && wants_more();) {
      std::size_t bytes = 0;
      status = mpg123_read(mp3_.get(), frames.data(), sizeof frames, &bytes);
      add_interleaved(frames.data(), static_cast<std::int64_t>(bytes / sizeof(float)) / channels());
      if (status == MPG123_NEW_FORMAT) read_format();
      require(status == MPG123_OK || status == MPG123_DONE || status == MPG123_NEW_FORMAT);
    }
  }

  FileCursor cursor_;
  Handle<mpg123_handle, mpg123_delete> mp3_;
};

}  // namespace

std::unique_ptr<Decoder> open_mp3(const Shard& file, std::int64_t start) {
  return std::make_unique<Mp3Decoder>(file, start);
}

}  // namespace infeed::audio
