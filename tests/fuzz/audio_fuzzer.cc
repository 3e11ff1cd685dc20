// An input is a sound file. It gives samples or an error of ours, whole and for a stretch.

#include "audio/decoder.h"
#include "infeed/error.h"

// libsndfile keeps 6 kB of each Vorbis file whose header it refuses.
// NOLINTNEXTLINE(bugprone-reserved-identifier): the sanitizer names it.
extern "C" [[gnu::visibility("default")]] const char* __lsan_default_suppressions() {
  return "leak:libvorbis.so\n";
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  namespace audio = infeed::audio;
  constexpr std::int64_t kMostFrames = 1 << 20;  // A few bytes of FLAC can hold hours of silence.
  const infeed::MemoryShard file({{data, size}, nullptr});
  audio::Floats samples;
  for (const audio::Stretch& stretch : {audio::Stretch(), audio::Stretch{0.01, 0.01, 0}}) {
    try {
      const auto decoder = audio::open_decoder(file);
      const audio::FrameRange range = decoder->locate(stretch);
      if (range.count > kMostFrames) continue;
      range.is_whole ? audio::open_decoder(file)->read_all(samples)
                     : decoder->read(range, stretch.channel, samples);
    } catch (const infeed::Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a result.
    }
  }
  return 0;
}
