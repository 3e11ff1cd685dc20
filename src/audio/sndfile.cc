#include <sndfile.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "audio/codecs.h"
#include "base/fail.h"
#include "base/handle.h"

namespace infeed::audio {
namespace {

FileCursor& cursor_at(void* cursor) { return *static_cast<FileCursor*>(cursor); }

class SndfileDecoder final : public Decoder {
 public:
  SndfileDecoder(const Shard& file, std::int64_t start, std::string_view format)
      : cursor_(file, start) {
    SF_VIRTUAL_IO io{
        [](void* own) { return cursor_at(own).size(); },
        [](sf_count_t offset, int whence, void* own) {
          return cursor_at(own).seek(offset, whence);
        },
        [](void* out, sf_count_t count, void* own) { return cursor_at(own).read(out, count); },
        nullptr, [](void* own) { return cursor_at(own).tell(); }};
    SF_INFO info{};
    sound_.reset(sf_open_virtual(&io, SFM_READ, &info, &cursor_));
    cursor_.rethrow();
    // The library keeps the cause where any thread may overwrite it.
    if (!sound_)
      fail<DataError>("its '{}' header is damaged, or names an encoding that libsndfile lacks",
                      format);
    set_format(info.samplerate, info.channels);
    if (info.frames < 0 || info.frames == SF_COUNT_MAX) fail<DataError>("it is cut off or damaged");
    stated_length_ = info.frames;
    can_seek_ = info.seekable != 0;
    is_ogg_ = format == "ogg";
  }

 private:
  std::optional<std::int64_t> length() override { return stated_length_; }

  void decode(std::int64_t first) override {
    std::array<float, 4096> frames;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    const std::int64_t most = std::ssize(frames) / channels();
    std::int64_t at = first > 0 && can_seek_ ? sf_seek(sound_.get(), first, SEEK_SET) : 0;
    while (at >= 0 && at <= stated_length_ && wants_more()) {
      const sf_count_t count = sf_readf_float(sound_.get(), frames.data(),
                                              at < first ? std::min(most, first - at) : most);
      if (count <= 0) break;
      if (at >= first) add_interleaved(frames.data(), count);
      at += count;
    }
    cursor_.rethrow();
    constexpr std::int64_t kTwoPages = 128 << 10;  // A seek takes its time from the pages before.
    if (is_ogg_)
      check_ogg_pages(cursor_, std::max<std::int64_t>(cursor_.last_sought() - kTwoPages, 0),
                      cursor_.tell());
  }

  FileCursor cursor_;
  bool can_seek_ = false;
  bool is_ogg_ = false;
  Handle<SNDFILE, sf_close> sound_;
};

}  // namespace

std::unique_ptr<Decoder> open_with_sndfile(const Shard& file, std::int64_t start,
                                           std::string_view format) {
  return std::make_unique<SndfileDecoder>(file, start, format);
}

}  // namespace infeed::audio
