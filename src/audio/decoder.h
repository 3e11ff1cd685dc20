#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "audio/samples.h"
#include "infeed/tensor.h"
#include "storage/shard.h"

// All throw with the cause, for the caller to add the record's location.
namespace infeed::audio {

// The part of a recording that a manifest picks.
struct Stretch {
  double offset = 0;  // In seconds.
  std::optional<double> duration{};
  std::optional<int> channel{};  // By default the mean of all.
  bool lacks_offset = false;     // Then the duration may well be meant as that of the whole file.
};

// How a manifest's duration differs from the file's.
enum class Misstated : std::uint8_t { kNo, kTooLong, kTooShort };

// The same in the frames that the file really has.
struct FrameRange {
  std::int64_t first = 0;
  std::int64_t count = 0;
  bool is_whole = false;  // Whether it is all of the file, with all its channels.
  Misstated duration = Misstated::kNo;
};

// One file, which must outlive it. It gives mono samples, and never allocates by what a header
// says.
class Decoder {
 public:
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;

  int rate() const { return rate_; }

  // The file has at least so many frames, or is damaged.
  std::int64_t least_length() const { return stated_length_.value_or(0); }

  // It decodes nothing, unless the file has no other way to tell.
  FrameRange locate(const Stretch& stretch);

  // Call one of these, once. They check the samples.
  void read_all(Floats& out);
  void read(const FrameRange& range, std::optional<int> channel, Floats& out);

 protected:
  Decoder() = default;

  void set_format(std::int64_t rate, std::int64_t channels);

  // For `decode` to call. It drops the frames that are not wanted.
  void add_interleaved(const float* frames, std::int64_t count);
  void add_planes(const std::int32_t* const* planes, std::int64_t count, int bits);

  int channels() const { return channels_; }
  bool wants_more() const { return added_ < wanted_; }

  // In frames. Nothing if only decoding can tell.
  virtual std::optional<std::int64_t> length() = 0;

  // Adds frames from `first` on, while more are wanted. Throws if the file is cut off or damaged.
  virtual void decode(std::int64_t first) = 0;

  // That the header has promised, if it is a count and not an estimate.
  std::optional<std::int64_t> stated_length_;

 private:
  std::span<float> extend(std::int64_t count);
  void decode_into(Floats* out, std::int64_t first, std::int64_t count);

  int rate_ = 0;
  int channels_ = 0;
  std::optional<int> channel_;
  Floats* out_ = nullptr;  // Null while it only counts.
  std::int64_t added_ = 0;
  std::int64_t wanted_ = 0;
};

// By the file's content.
std::unique_ptr<Decoder> open_decoder(const Shard& file);

bool has_audio_signature(Bytes head);

// What another library has made of a file: float32 of (frames, channels).
struct DecodedFile {
  Tensor samples;
  int rate;
};

// For AAC and the like, by FFmpeg's name of the container. It gives nothing if it is not installed.
// The Python module sets it when it is imported.
using OtherDecoder = std::optional<DecodedFile> (*)(Bytes file, std::string_view container);
void set_other_decoder(OtherDecoder decoder);

}  // namespace infeed::audio
