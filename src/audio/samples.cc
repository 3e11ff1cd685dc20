#include "audio/samples.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/fail.h"
#include "base/words.h"

namespace infeed::audio {
namespace {

constexpr float kFullScale = 32768;
constexpr std::size_t kPartials = 16;
using Partials = std::array<float, kPartials>;

// Each partial result takes every sixteenth value, which the compiler turns into vector code.
template <class Add>
Partials fold(std::span<const float> values, float start, const Add& add) {
  Partials partials;
  partials.fill(start);
  for (; values.size() >= kPartials; values = values.subspan(kPartials)) {
    for (std::size_t i = 0; i < kPartials; ++i) partials[i] = add(partials[i], values[i]);
  }
  for (std::size_t i = 0; i < values.size(); ++i) partials[i] = add(partials[i], values[i]);
  return partials;
}

// Floats add up short blocks, and a double adds up those.
template <class Add>
double sum_by(std::span<const float> values, const Add& add) {
  constexpr std::size_t kBlock = 2048;
  double total = 0;
  for (std::size_t at = 0; at < values.size(); at += kBlock) {
    const Partials partials =
        fold(values.subspan(at, std::min(kBlock, values.size() - at)), 0, add);
    total = std::accumulate(partials.begin(), partials.end(), total);
  }
  return total;
}

// Adding 1.5 * 2^23 leaves the nearest whole number in a float's low bits.
bool narrow(std::span<const float> samples, std::uint8_t* __restrict out) {
  constexpr float kRounder = 12'582'912;
  int changed = 0;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const float level = samples[i] * kFullScale;
    const auto whole = static_cast<std::int16_t>(std::bit_cast<std::int32_t>(level + kRounder));
    store(whole, out + 2 * i);
    changed |= static_cast<int>(static_cast<float>(whole) != level);
  }
  return changed == 0;
}

}  // namespace

void check_format(std::int64_t rate, std::int64_t channels) {
  if (rate >= kLowestRate && rate <= kHighestRate && channels >= 1 && channels <= kMostChannels)
    return;
  fail<AdvisedError>(
      "it claims {} at {} Hz, but a clip has 1 to {} at {} to {} Hz. Repair or convert it",
      counted(channels, "channel"), with_commas(rate), kMostChannels, with_commas(kLowestRate),
      with_commas(kHighestRate));
}

void check_length(std::int64_t samples) {
  if (samples <= kMostSamples) return;
  fail<AdvisedError>(
      "it has, or claims, more than the limit of {} samples. Cut it up, or list its stretches in a "
      "manifest",
      with_commas(kMostSamples));
}

void Samples::read(std::int64_t first, std::span<float> out) const {
  const std::int64_t begin = std::clamp<std::int64_t>(-first, 0, std::ssize(out));
  const std::int64_t end = std::clamp<std::int64_t>(size() - first, begin, std::ssize(out));
  std::ranges::fill(out.first(begin), 0);
  std::ranges::fill(out.subspan(end), 0);
  if (begin == end) return;
  float* __restrict to = out.data() + begin;
  const std::uint8_t* from = bytes_.data() + (first + begin) * (are_narrow_ ? 2 : 4);
  if (!are_narrow_) std::memcpy(to, from, (end - begin) * sizeof(float));
  for (std::int64_t i = 0; are_narrow_ && i < end - begin; ++i)
    to[i] = static_cast<float>(load<std::int16_t>(from + 2 * i)) * (1 / kFullScale);
}

void check_samples(std::span<const float> samples) {
  if (samples.empty()) fail<DataError>("it has no samples");
  // Some files of floats have the scale of 16 bits. Past this, a power spectrum would overflow.
  const auto is_wrong = [](float sample) { return !(std::abs(sample) <= 1e9F); };
  int any = 0;
  for (const float sample : samples) any |= static_cast<int>(is_wrong(sample));
  if (any == 0) return;
  const auto found = std::ranges::find_if(samples, is_wrong);
  fail<DataError>("its sample {} is {}", with_commas(found - samples.begin()),
                  std::isnan(*found) ? "NaN" : fmt::to_string(*found));
}

bool append_compactly(std::span<const float> samples, ByteBuffer& out) {
  const std::size_t before = out.size();
  if (narrow(samples, out.extend(2 * samples.size()))) return true;
  out.resize(before);
  out.append({reinterpret_cast<const std::uint8_t*>(samples.data()), samples.size_bytes()});
  return false;
}

void write_wav(std::span<const float> samples, int rate, ByteBuffer& out) {
  constexpr std::size_t kHeadBytes = 44;
  out.reset(kHeadBytes);
  const std::uint32_t width = append_compactly(samples, out) ? 2 : 4;
  const auto size = static_cast<std::uint32_t>(out.size());
  const auto tag = [](std::string_view name) { return load<std::uint32_t>(as_bytes(name).data()); };
  const std::uint32_t kind = width == 2 ? 1 : 3;  // Whole numbers, or floats.
  const auto hertz = static_cast<std::uint32_t>(rate);
  store(std::array<std::uint32_t, kHeadBytes / 4>{tag("RIFF"), size - 8, tag("WAVE"), tag("fmt "),
                                                  16, kind | 1U << 16, hertz, hertz * width,
                                                  width | (8 * width) << 16, tag("data"),
                                                  size - std::uint32_t{kHeadBytes}},
        out.data());
}

double sum_of(std::span<const float> values) { return sum_by(values, std::plus()); }

double sum_of_squares(std::span<const float> values, float mean) {
  return sum_by(values,
                [mean](float sum, float value) { return sum + (value - mean) * (value - mean); });
}

float highest_of(std::span<const float> values) {
  return std::ranges::max(
      fold(values, -INFINITY, [](float most, float value) { return most > value ? most : value; }));
}

}  // namespace infeed::audio
