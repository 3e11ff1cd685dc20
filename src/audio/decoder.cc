#include "audio/decoder.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstdio>

#include "audio/codecs.h"
#include "base/fail.h"
#include "base/tensors.h"
#include "base/words.h"

namespace infeed::audio {
namespace {

std::atomic<OtherDecoder> other_decoder = nullptr;

class DecodedElsewhere final : public Decoder {
 public:
  explicit DecodedElsewhere(DecodedFile file) : samples_(std::move(file.samples)) {
    set_format(file.rate, samples_.shape.at(1));
  }

 private:
  std::optional<std::int64_t> length() override { return samples_.shape[0]; }
  void decode(std::int64_t first) override {
    add_interleaved(samples_.values<float>().data() + first * channels(),
                    samples_.shape[0] - first);
  }

  Tensor samples_;
};

std::unique_ptr<Decoder> open_elsewhere(const Shard& file, std::string_view container) {
  ByteBuffer buffer;
  const OtherDecoder decode = other_decoder;
  if (decode == nullptr)
    fail<NeedsPython>("A clip is AAC or the like, which only infeed's Python package reads.");
  if (auto decoded = decode(file.view(0, file.size(), buffer), container))
    return std::make_unique<DecodedElsewhere>(std::move(*decoded));
  fail<MisfitError>(
      "it is AAC or the like, in the container '{}', which infeed reads only through PyAV. Run "
      "`pip install av`, or convert it to FLAC",
      container);
}

// By FFmpeg's names. It is empty for anything else.
std::string_view container_of(std::string_view head) {
  using Signature = std::pair<std::string_view, std::string_view>;
  constexpr std::array<Signature, 8> kSignatures{{{"fLaC", "flac"},
                                                  {"OggS", "ogg"},
                                                  {"NIST_1A", "nistsphere"},
                                                  {"riff.", "w64"},
                                                  {"ID3", "mp3"},
                                                  {"\x1A\x45\xDF\xA3", "matroska"},
                                                  {"\x30\x26\xB2\x75", "asf"},
                                                  {"#!AMR", "amr"}}};
  for (const auto& [signature, name] : kSignatures) {
    if (head.starts_with(signature)) return name;
  }
  if (head.size() < 12) return "";
  if (head.substr(8, 4) == "WAVE") return "wav";
  if (head.starts_with("FORM") && head.substr(8, 3) == "AIF") return "aiff";
  if (head.substr(4, 4) == "ftyp") return "mp4";
  const int sync = load_big_endian16(as_bytes(head).data());
  if ((sync & 0xFFF6) == 0xFFF0) return "aac";
  return (sync & 0xFFE0) == 0xFFE0 && (sync & 6) != 0 ? "mp3" : "";
}

// Taggers put ID3 before any format, and some pad it with more zeros than it states.
std::int64_t start_of_sound(Window& window) {
  constexpr std::int64_t kTagHead = 10;
  for (std::int64_t start = 0;;) {
    const std::string_view head = window.from(start, kTagHead);
    if (head.starts_with("ID3") && head.size() >= kTagHead) {
      start += kTagHead * ((head[5] & 0x10) != 0 ? 2 : 1);  // It may have a footer.
      for (int i = 0; i < 4; ++i) start += (head[9 - i] & 0x7F) << (7 * i);
    } else if (head.starts_with('\0') && (start > 0 || container_of(head).empty())) {
      start += static_cast<std::int64_t>(std::min(head.find_first_not_of('\0'), head.size()));
    } else {
      return start;
    }
  }
}

}  // namespace

std::int64_t FileCursor::read(void* out, std::int64_t count) noexcept {
  std::int64_t taken = 0;
  attempt([&] {
    const std::string_view bytes = window_.from(start_ + position_, count);
    taken = static_cast<std::int64_t>(bytes.copy(static_cast<char*>(out), count));
  });
  position_ += taken;
  return taken;
}

std::int64_t FileCursor::seek(std::int64_t offset, int whence) noexcept {
  constexpr std::int64_t kFurthest = std::int64_t{1} << 60;
  const std::int64_t base = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? position_ : size();
  if (offset < -base || offset > kFurthest - base) return -1;
  if (offset != 0 || whence != SEEK_CUR) last_sought_ = base + offset;
  return position_ = base + offset;
}

void Decoder::set_format(std::int64_t rate, std::int64_t channels) {
  check_format(rate, channels);
  if (rate_ != 0 && (rate != rate_ || channels != channels_))
    fail<DataError>("its rate or its channels change in the middle");
  rate_ = static_cast<int>(rate);
  channels_ = static_cast<int>(channels);
}

FrameRange Decoder::locate(const Stretch& stretch) {
  constexpr double kRounding = 0.05;  // Of a manifest's seconds.
  constexpr double kOvershoot = 0.5;  // That Kaldi and Lhotse allow a segment.
  if (stretch.channel >= channels_)
    fail<DataError>("it has {}, but the manifest picks number {}, counted from 0",
                    counted(channels_, "channel"), stretch.channel.value_or(0));
  std::optional<std::int64_t> frames = length();
  if (!frames) decode_into(nullptr, 0, INT64_MAX);
  const std::int64_t all = frames.value_or(added_);
  if (all == 0) check_samples({});
  const double seconds = static_cast<double>(all) / rate_;
  const double excess =
      stretch.offset + stretch.duration.value_or(seconds - stretch.offset) - seconds;
  if (stretch.offset >= seconds || (stretch.offset > 0 && excess > kOvershoot)) {
    fail<AdvisedError>(
        "the manifest picks {:g} to {:g} s, but the recording ends at {:g} s. Correct the offset "
        "or the duration",
        stretch.offset, std::max(seconds + excess, stretch.offset), seconds);
  }
  const std::int64_t first = std::llround(stretch.offset * rate_);
  const bool reaches_end = excess >= (stretch.offset > 0 ? 0 : -kRounding);
  const std::int64_t count = reaches_end ? all : std::llround(stretch.duration.value_or(0) * rate_);
  return {first, std::min(count, all - first),
          first == 0 && reaches_end && (!stretch.channel || channels_ == 1),
          excess > kRounding                     ? Misstated::kTooLong
          : stretch.lacks_offset && !reaches_end ? Misstated::kTooShort
                                                 : Misstated::kNo};
}

void Decoder::read_all(Floats& out) {
  check_length(stated_length_.value_or(0));
  decode_into(&out, 0, INT64_MAX);
  if (added_ < stated_length_) {
    fail<DataError>(
        "it is cut off or damaged: it has {} of the {} samples that its header tells of",
        with_commas(added_), with_commas(stated_length_.value_or(0)));
  }
  check_samples(out.view());
}

void Decoder::read(const FrameRange& range, std::optional<int> channel, Floats& out) {
  check_length(range.count);
  channel_ = channel;
  decode_into(&out, range.first, range.count);
  if (added_ < range.count)
    fail<DataError>("it is cut off or damaged at {:g} s",
                    static_cast<double>(range.first + added_) / rate_);
  check_samples(out.view());
}

void Decoder::decode_into(Floats* out, std::int64_t first, std::int64_t count) {
  if (out != nullptr) out->clear();
  out_ = out;
  added_ = 0;
  wanted_ = count;
  decode(first);
}

std::span<float> Decoder::extend(std::int64_t count) {
  count = std::min(count, wanted_ - added_);
  added_ += count;
  if (out_ == nullptr) return {};
  check_length(added_);
  return {out_->extend(count), static_cast<std::size_t>(count)};
}

void Decoder::add_interleaved(const float* frames, std::int64_t count) {
  const std::span<float> mono = extend(count);
  const std::size_t step = channels_;
  if (step == 1) return void(std::copy_n(frames, mono.size(), mono.data()));
  for (std::size_t i = 0; i < mono.size(); ++i) mono[i] = frames[i * step + channel_.value_or(0)];
  if (channel_) return;
  for (std::size_t channel = 1; channel < step; ++channel) {
    for (std::size_t i = 0; i < mono.size(); ++i) mono[i] += frames[i * step + channel];
  }
  for (float& sum : mono) sum /= static_cast<float>(step);
}

void Decoder::add_planes(const std::int32_t* const* planes, std::int64_t count, int bits) {
  const std::span<float> mono = extend(count);
  const float scale = std::ldexp(1.0F, 1 - bits);
  const std::int32_t* first = planes[channel_.value_or(0)];
  for (std::size_t i = 0; i < mono.size(); ++i) mono[i] = static_cast<float>(first[i]) * scale;
  if (channel_ || channels_ == 1) return;
  for (const std::int32_t* plane : std::span(planes, channels_).subspan(1)) {
    for (std::size_t i = 0; i < mono.size(); ++i) mono[i] += static_cast<float>(plane[i]) * scale;
  }
  for (float& sum : mono) sum /= static_cast<float>(channels_);
}

std::unique_ptr<Decoder> open_decoder(const Shard& file) {
  constexpr std::size_t kTellingBytes = 64;
  if (file.size() == 0) fail<DataError>("the file is empty");
  Window window(file);
  const std::int64_t start = start_of_sound(window);
  const std::string_view head = window.from(start, kTellingBytes).substr(0, kTellingBytes);
  const std::string_view container = container_of(head);
  if (container == "mp3" || (container.empty() && window.from(0, 3).starts_with("ID3")))
    return open_mp3(file, start);
  if (container.empty()) fail<DataError>("it is no WAV, FLAC, MP3, Ogg, AIFF, SPHERE or AAC file");
  if (container == "ogg") check_ogg(file, start);
  if (container == "wav" || container == "aiff") check_chunks(file, start);
  if (container == "w64") check_wave64(file, start);
  if (container == "nistsphere") check_sphere(file, start);
  if (container == "flac" ||
      (container == "ogg" && head.find("\177FLAC") != std::string_view::npos))
    return open_flac(file, start, container == "ogg");
  constexpr std::array<std::string_view, 5> kOthers{"aac", "amr", "asf", "matroska", "mp4"};
  return std::ranges::count(kOthers, container) > 0 ? open_elsewhere(file, container)
                                                    : open_with_sndfile(file, start, container);
}

bool has_audio_signature(Bytes head) { return !container_of(as_text(head)).empty(); }

void set_other_decoder(OtherDecoder decoder) { other_decoder = decoder; }

}  // namespace infeed::audio
