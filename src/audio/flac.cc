#include <FLAC/stream_decoder.h>

#include <cstdio>

#include "audio/codecs.h"
#include "base/fail.h"
#include "base/handle.h"

namespace infeed::audio {
namespace {

// libsndfile would take twice as long, and refuses 12 bits and Ogg.
class FlacDecoder final : public Decoder {
 public:
  FlacDecoder(const Shard& file, std::int64_t start, bool is_ogg)
      : cursor_(file, start), is_ogg_(is_ogg), flac_(FLAC__stream_decoder_new()) {
    if (!flac_) throw std::bad_alloc();
    const auto init =
        is_ogg ? FLAC__stream_decoder_init_ogg_stream : FLAC__stream_decoder_init_stream;
    const bool is_open = init(flac_.get(), on_read, on_seek, on_tell, on_length, on_end, on_frame,
                              on_metadata, on_error, this) == FLAC__STREAM_DECODER_INIT_STATUS_OK &&
                         FLAC__stream_decoder_process_until_end_of_metadata(flac_.get()) != 0;
    cursor_.rethrow();
    if (!is_open || rate() == 0) fail<DataError>("its FLAC header is cut off or damaged");
  }

 private:
  using Stream = const FLAC__StreamDecoder*;

  static FlacDecoder& own(void* self) { return *static_cast<FlacDecoder*>(self); }

  static FLAC__StreamDecoderReadStatus on_read(Stream /*flac*/, FLAC__byte* out, std::size_t* count,
                                               void* self) {
    *count = own(self).cursor_.read(out, static_cast<std::int64_t>(*count));
    return *count > 0 ? FLAC__STREAM_DECODER_READ_STATUS_CONTINUE
                      : FLAC__STREAM_DECODER_READ_STATUS_END_OF_STREAM;
  }

  static FLAC__StreamDecoderSeekStatus on_seek(Stream /*flac*/, FLAC__uint64 offset, void* self) {
    return own(self).cursor_.seek(static_cast<std::int64_t>(offset), SEEK_SET) >= 0
               ? FLAC__STREAM_DECODER_SEEK_STATUS_OK
               : FLAC__STREAM_DECODER_SEEK_STATUS_ERROR;
  }

  static FLAC__StreamDecoderTellStatus on_tell(Stream /*flac*/, FLAC__uint64* offset, void* self) {
    *offset = own(self).cursor_.tell();
    return FLAC__STREAM_DECODER_TELL_STATUS_OK;
  }

  static FLAC__StreamDecoderLengthStatus on_length(Stream /*flac*/, FLAC__uint64* size,
                                                   void* self) {
    *size = own(self).cursor_.size();
    return FLAC__STREAM_DECODER_LENGTH_STATUS_OK;
  }

  // Of Ogg, libFLAC would take the end of the file for the end of the packets that it holds.
  static FLAC__bool on_end(Stream /*flac*/, void* self) {
    return static_cast<FLAC__bool>(!own(self).is_ogg_ &&
                                   own(self).cursor_.tell() >= own(self).cursor_.size());
  }

  static FLAC__StreamDecoderWriteStatus on_frame(Stream /*flac*/, const FLAC__Frame* frame,
                                                 const FLAC__int32* const* planes, void* self) {
    return own(self).cursor_.attempt([&] { own(self).add_frame(frame->header, planes); })
               ? FLAC__STREAM_DECODER_WRITE_STATUS_CONTINUE
               : FLAC__STREAM_DECODER_WRITE_STATUS_ABORT;
  }

  static void on_metadata(Stream /*flac*/, const FLAC__StreamMetadata* metadata, void* self) {
    const FLAC__StreamMetadata_StreamInfo& info = metadata->data.stream_info;
    own(self).cursor_.attempt([&] { own(self).set_format(info.sample_rate, info.channels); });
    if (info.total_samples > 0)
      own(self).stated_length_ = static_cast<std::int64_t>(info.total_samples);
  }

  // A tag after the last frame is such an error too, so it counts only if a frame follows.
  static void on_error(Stream /*flac*/, FLAC__StreamDecoderErrorStatus status, void* self) {
    own(self).has_error_ = true;
    own(self).has_bad_frame_ =
        own(self).has_bad_frame_ || status == FLAC__STREAM_DECODER_ERROR_STATUS_FRAME_CRC_MISMATCH;
  }

  void add_frame(const FLAC__FrameHeader& header, const FLAC__int32* const* planes) {
    if (has_error_) fail_damaged();
    set_format(header.sample_rate, header.channels);
    add_planes(planes, header.blocksize, static_cast<int>(header.bits_per_sample));
    position_ += header.blocksize;
  }

  [[noreturn]] void fail_damaged() const {
    fail<DataError>("the FLAC is cut off or damaged at {:g} s",
                    static_cast<double>(position_) / rate());
  }

  std::optional<std::int64_t> length() override { return stated_length_; }

  void decode(std::int64_t first) override {
    bool goes_on = true;
    if (std::exchange(position_, first) != first) {
      has_error_ = false;
      goes_on = FLAC__stream_decoder_seek_absolute(flac_.get(), first) != 0;
    }
    FLAC__uint64 end_of_frames = 0;
    while (goes_on && wants_more() &&
           FLAC__stream_decoder_get_state(flac_.get()) != FLAC__STREAM_DECODER_END_OF_STREAM) {
      const std::int64_t before = position_;
      goes_on = FLAC__stream_decoder_process_single(flac_.get()) != 0;
      if (position_ > before) FLAC__stream_decoder_get_decode_position(flac_.get(), &end_of_frames);
    }
    cursor_.rethrow();
    if (!wants_more() || stated_length_) return;
    std::uint8_t next = 0;  // Without a length, only the start of a further frame shows a cut.
    cursor_.seek(static_cast<std::int64_t>(end_of_frames), SEEK_SET);
    if (has_bad_frame_ || (cursor_.read(&next, 1) == 1 && next == 0xFF)) fail_damaged();
  }

  FileCursor cursor_;
  bool is_ogg_;
  std::int64_t position_ = 0;
  bool has_error_ = false;
  bool has_bad_frame_ = false;
  Handle<FLAC__StreamDecoder, FLAC__stream_decoder_delete> flac_;
};

}  // namespace

std::unique_ptr<Decoder> open_flac(const Shard& file, std::int64_t start, bool is_ogg) {
  return std::make_unique<FlacDecoder>(file, start, is_ogg);
}

}  // namespace infeed::audio
