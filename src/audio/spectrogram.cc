#include "audio/spectrogram.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "base/arithmetic.h"
#include "base/check_range.h"
#include "base/fail.h"

namespace infeed::audio {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;

Twiddle turned_back(double turns) {
  return {static_cast<float>(std::cos(kTurn * turns)),
          static_cast<float>(-std::sin(kTurn * turns))};
}

// The last pass has no twiddles, so the largest radix goes there.
std::vector<FftPass> fft_passes(int size) {
  std::vector<FftPass> passes;
  for (int stride = 1, left = size; left > 1;) {
    int radix = left % 4 == 0 && std::countr_zero<unsigned>(left) % 2 == 0 ? 4 : 2;
    while (left % radix != 0) ++radix;
    FftPass& pass = passes.emplace_back(FftPass{radix, left / radix, stride, {}, {}});
    for (int i = 0; i < left; ++i) {
      const int group = i / radix;
      if (i % radix > 0) pass.twiddles.push_back(turned_back(1.0 * group * (i % radix) / left));
    }
    for (int k = 0; k < radix; ++k) pass.roots.push_back(turned_back(1.0 * k / radix));
    left /= radix;
    stride *= radix;
  }
  return passes;
}

std::vector<float> window_of(const LogMel& options, int length) {
  const WindowShape shape = options.window_shape;
  std::vector<float> window(length);
  for (int i = 0; float& weight : window) {
    const double cosine =
        std::cos(kTurn * i++ / (shape == WindowShape::kPovey ? length - 1 : length));
    const double height =
        shape == WindowShape::kHamming ? 0.54 - 0.46 * cosine : 0.5 - 0.5 * cosine;
    // Joining the even and the odd samples' spectra doubles them.
    weight = static_cast<float>(options.input_scale / 2 *
                                (shape == WindowShape::kPovey ? std::pow(height, 0.85) : height));
  }
  return window;
}

void check_log_mel(const LogMel& options, int rate) {
  if (options.sample_rate.value_or(rate) != rate) {
    fail<ConfigError>(
        "The spectrogram is meant for {0} Hz, but the field has {1}. Pass Audio(sample_rate={0}), "
        "which resamples.",
        options.sample_rate.value_or(0), rate);
  }
  check_range("LogMel's n_fft", options.n_fft.value_or(4), 4, 16384);
  if (options.n_fft.value_or(0) % 2 != 0) fail<ConfigError>("LogMel's n_fft must be even.");
  check_range("LogMel's window", options.window.value_or(2), 2, options.n_fft.value_or(16384));
  check_range("LogMel's hop", options.hop.value_or(1), 1, 16384);
  check_range("LogMel's input_scale", options.input_scale, 1e-6, 32768);
  check_range("LogMel's preemphasis", options.preemphasis, 0, 1);
  check_range("LogMel's power", options.power, 1, 2);
  check_range("LogMel's power_offset", options.power_offset, 0, 1);
  check_range("LogMel's floor", options.floor, 1e-37, 1e6);
  check_range("LogMel's dynamic_range", options.dynamic_range.value_or(0), 0, 1e6);
  for (const double term : {options.scale, options.offset})
    check_range("LogMel's scale and offset", term, -1e6, 1e6);
}

}  // namespace

LogMel LogMel::whisper(int bins) {
  return {.n_fft = 400,
          .hop = 160,
          .drop_last = true,
          .bins = bins,
          .log = Logarithm::kBase10,
          .dynamic_range = 8,
          .scale = 0.25,
          .offset = 1,
          .sample_rate = 16000};
}

LogMel LogMel::kaldi(int bins) {
  return {.edges = Edges::kSnip,
          .input_scale = 32768,
          .remove_mean = true,
          .preemphasis = 0.97,
          .window_shape = WindowShape::kPovey,
          .bins = bins,
          .f_min = 20,
          .mel_scale = MelScale::kKaldi,
          .by_area = false,
          .floor = 0x1p-23,
          .time_first = true};
}

LogMel LogMel::hifigan() {
  return {.n_fft = 1024,
          .hop = 256,
          .edges = Edges::kSame,
          .power = 1,
          .power_offset = 1e-9,
          .f_max = 8000,
          .floor = 1e-5};
}

Spectrogram::Spectrogram(const LogMel& options, int rate) : options_(options) {
  check_log_mel(options, rate);
  const int length = options.window.value_or(options.n_fft.value_or(rate / 40));
  const int size =
      options.n_fft.value_or(static_cast<int>(std::bit_ceil<unsigned>(std::max(length, 4))));
  const int hop = options.hop.value_or(rate / 100);
  plan_ = {.fft_size = size,
           .hop = hop,
           .removes_mean = options.remove_mean,
           .preemphasis = static_cast<float>(options.preemphasis),
           .window = window_of(options, length),
           .passes = fft_passes(size / 2),
           .joins = {},
           .takes_root = options.power == 1,
           .power_offset = static_cast<float>(options.power_offset),
           .filters = mel_filters(options, rate, size),
           .floor = static_cast<float>(options.floor),
           .log_scale = options.log == Logarithm::kBase10 ? std::numbers::log10e_v<float>
                        : is_logarithmic()                ? 1.0F
                                                          : 0.0F};
  for (int k = 0; k <= size / 4; ++k) plan_.joins.push_back(turned_back(1.0 * k / size + 0.25));

  // torch puts a short window in the middle of the FFT. That changes only the phases.
  const bool is_centered = options.edges == Edges::kCenter || options.edges == Edges::kCenterZeros;
  const int padding = is_centered ? size / 2 : options.edges == Edges::kSame ? (size - hop) / 2 : 0;
  first_sample_ = (size - length) / 2 - padding;
  span_ = size - 2 * padding;
  if (options.edges == Edges::kSnip) std::tie(first_sample_, span_) = std::pair(0, length);
  if (options.edges == Edges::kNoSnip)
    std::tie(first_sample_, span_) = std::pair(hop / 2 - length / 2, hop - hop / 2);

  const auto mels = static_cast<int>(plan_.filters.size());
  check_range("LogMel's cepstra", options.cepstra.value_or(1), 1, mels);
  for (int term = 0; term < options.cepstra.value_or(0); ++term) {
    for (int bin = 0; bin < mels; ++bin)
      cosines_.push_back(static_cast<float>(std::sqrt((term == 0 ? 1.0 : 2.0) / mels) *
                                            std::cos(kTurn / 2 * (bin + 0.5) * term / mels)));
  }
}

std::int64_t Spectrogram::count_frames(std::int64_t samples) const {
  return samples < span_ ? 0 : (samples - span_) / plan_.hop + 1;
}

std::int64_t Spectrogram::frames_of(std::int64_t samples) const {
  const std::int64_t frames = count_frames(samples) - (options_.drop_last ? 1 : 0);
  if (frames < 1 || samples < std::ssize(plan_.window))
    fail<ConfigError>("A row of {} samples is too short for a frame of LogMel. Raise seconds.",
                      samples);
  return frames;
}

// The row's ends are reflected, and not the clip's, since the silence is part of the row.
void Spectrogram::pad(Signal& wave, std::span<float> padded) const {
  const std::span<const float> real = wave.stored_of(0);
  Samples(real).read(first_sample_, padded);
  if (options_.edges == Edges::kCenterZeros) return;
  const int repeated = options_.edges == Edges::kNoSnip ? 1 : 0;
  const auto reflect = [&](std::int64_t at, std::int64_t from) {
    padded[at - first_sample_] = from >= 0 && from < wave.stored ? real[from] : 0;
  };
  const std::int64_t end = first_sample_ + std::ssize(padded);
  for (std::int64_t at = first_sample_; at < std::min<std::int64_t>(0, end); ++at)
    reflect(at, -at - repeated);
  for (std::int64_t at = std::max<std::int64_t>(wave.width, first_sample_); at < end; ++at)
    reflect(at, 2 * (wave.width - 1) + repeated - at);
}

void Spectrogram::apply(Signal& wave, Signal& out, Scratch& scratch) const {
  const std::int64_t length = std::ssize(plan_.window);
  Signal& mels = options_.cepstra ? scratch.mels : out;
  mels.width = frames_of(wave.width);
  // Whisper's own mask counts a frame that begins at the clip's last samples.
  mels.real = std::clamp<std::int64_t>(count_frames(wave.real - (options_.drop_last ? 1 : 0)), 1,
                                       mels.width);
  const std::int64_t sounding =
      divide_up(std::max<std::int64_t>(wave.stored - first_sample_, 0), plan_.hop);
  const bool is_near_end = wave.stored + length >= wave.width;
  mels.reset(static_cast<int>(plan_.filters.size()),
             is_near_end ? mels.width : std::min(std::max(sounding, mels.real) + 1, mels.width));
  const std::int64_t frames = round_up(mels.stored, kFramesAtOnce);
  const std::span<float> padded = scratch.padded.reset((frames - 1) * plan_.hop + length + 3);
  pad(wave, padded);
  write_spectra(plan_, padded.data(), frames, scratch.kernel.reset(plan_.scratch_size()).data(),
                mels.values.data(), mels.stride);
  finish(mels);
  if (options_.cepstra) take_cepstra(mels, out);
}

void Spectrogram::finish(Signal& mels) const {
  if (!options_.dynamic_range && options_.scale == 1 && options_.offset == 0) return;
  float lowest = -INFINITY;
  for (int bin = 0; options_.dynamic_range && bin < mels.bins; ++bin)
    lowest = std::max(
        lowest, highest_of(mels.stored_of(bin)) - static_cast<float>(*options_.dynamic_range));
  const auto scale = static_cast<float>(options_.scale);
  const auto offset = static_cast<float>(options_.offset);
  for (int bin = 0; bin < mels.bins; ++bin) {
    for (float& value : mels.stored_of(bin)) value = value > lowest ? value : lowest;
    for (float& value : mels.stored_of(bin)) value = value * scale + offset;
  }
}

void Spectrogram::take_cepstra(Signal& mels, Signal& out) const {
  out.real = mels.real;
  out.width = mels.width;
  out.reset(bins(), mels.stored);
  for (int term = 0; term < out.bins; ++term) {
    const std::span<float> sums = out.stored_of(term);
    std::ranges::fill(sums, 0);
    for (int bin = 0; bin < mels.bins; ++bin) {
      const float cosine = cosines_[term * mels.bins + bin];
      const std::span<const float> values = mels.stored_of(bin);
      for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += cosine * values[i];
    }
  }
}

}  // namespace infeed::audio
