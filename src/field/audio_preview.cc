#include "field/audio_preview.h"

#include <algorithm>
#include <cmath>

namespace infeed {
namespace {

audio::Signal signal_in(const RowSpec& spec, const std::uint8_t* row, std::int64_t steps,
                        std::int64_t least = 0) {
  const auto& spectrogram = spec.audio->spectrogram();
  const bool is_time_first = spectrogram && spectrogram->is_time_first();
  const bool takes_log = spectrogram && !spectrogram->is_logarithmic();
  audio::Signal signal;
  signal.width = signal.real = std::max(steps, least);
  signal.reset(spectrogram ? spectrogram->bins() : 1, signal.width);
  for (int bin = 0; bin < signal.bins; ++bin) {
    for (std::int64_t i = 0; i < signal.width; ++i) {
      const std::int64_t at = is_time_first ? i * signal.bins + bin : bin * steps + i;
      const auto value = static_cast<float>(
          i < steps ? load_number(spec.dtype, row + at * size_of(spec.dtype)) : 0);
      signal.stored_of(bin)[i] = takes_log ? std::log(std::max(value, 1e-10F)) : value;
    }
  }
  return signal;
}

audio::Signal features_in(const RowSpec& spec, const std::uint8_t* row, std::int64_t steps) {
  if (spec.audio->spectrogram()) return signal_in(spec, row, steps);
  const int rate = std::min(spec.audio->rate(), 48'000);
  audio::Signal wave = signal_in(spec, row, steps, rate / 10);
  audio::Signal features;
  audio::Spectrogram::Scratch scratch;
  audio::Spectrogram({.log = audio::Logarithm::kBase10, .dynamic_range = 8}, rate)
      .apply(wave, features, scratch);
  return features;
}

}  // namespace

image::Canvas draw_audio(const RowSpec& spec, const std::uint8_t* row, std::int64_t steps) {
  constexpr image::Size kSize{128, 384};
  audio::Signal features = features_in(spec, row, steps);
  float lowest = INFINITY;
  float highest = -INFINITY;
  for (int bin = 0; bin < features.bins; ++bin) {
    lowest = std::min(lowest, std::ranges::min(features.stored_of(bin)));
    highest = std::max(highest, std::ranges::max(features.stored_of(bin)));
  }
  image::Canvas canvas;
  canvas.reset(kSize, 3);
  for (int y = 0; y < kSize.height; ++y) {
    const std::span<const float> values =
        features.stored_of((kSize.height - 1 - y) * features.bins / kSize.height);
    for (int x = 0; x < kSize.width; ++x) {
      const float share =
          (values[x * values.size() / kSize.width] - lowest) / (highest - lowest + 1e-9F);
      for (int channel = 0; channel < 3;
           ++channel) {  // From black through red and yellow to white.
        const float level = 3 * share - static_cast<float>(channel);
        canvas.row(channel, y)[x] =
            static_cast<std::uint8_t>(level > 0 ? 255 * std::min(level, 1.0F) : 0);
      }
    }
  }
  return canvas;
}

std::vector<std::uint8_t> wav_file_of(const RowSpec& spec, const std::uint8_t* row,
                                      std::int64_t steps) {
  audio::Signal wave = signal_in(spec, row, steps);
  while (wave.real > 1 && wave.real_of(0).back() == 0) --wave.real;
  const std::span<float> samples = wave.real_of(0);
  float peak = 1;  // A Normalize leaves it far too loud.
  for (const float sample : samples) peak = std::max(peak, std::abs(sample));
  for (float& sample : samples)
    sample = std::min(std::round(sample / peak * 32768), 32767.0F) / 32768;
  ByteBuffer file;
  audio::write_wav(samples, spec.audio->rate(), file);
  return {file.view().begin(), file.view().end()};
}

}  // namespace infeed
