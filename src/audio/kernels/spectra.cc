#include "audio/kernels/spectra.h"

#include <algorithm>
#include <numbers>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "audio/kernels/spectra.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "audio/kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infeed::audio::HWY_NAMESPACE {
namespace {

struct Complex {
  V re;
  V im;
};

HWY_INLINE Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
HWY_INLINE Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
HWY_INLINE Complex operator*(Complex a, float b) { return {a.re * splat(b), a.im * splat(b)}; }
HWY_INLINE Complex operator*(Complex a, Twiddle b) {
  return {a.re * splat(b.re) - a.im * splat(b.im), a.re * splat(b.im) + a.im * splat(b.re)};
}

// Gives a - ib and a + ib.
HWY_INLINE void add_turned(Complex a, Complex b, Complex& minus, Complex& plus) {
  minus = {a.re + b.im, a.im - b.re};
  plus = {a.re - b.im, a.im + b.re};
}

HWY_INLINE V get(const float* values, std::ptrdiff_t i) {
  return hn::Load(D(), values + i * kLanes);
}
HWY_INLINE void put(V value, float* values, std::ptrdiff_t i) {
  hn::Store(value, D(), values + i * kLanes);
}
HWY_INLINE Complex get_complex(const float* values, std::ptrdiff_t i) {
  return {get(values, 2 * i), get(values, 2 * i + 1)};
}
HWY_INLINE void put_complex(Complex value, float* values, std::ptrdiff_t i) {
  put(value.re, values, 2 * i);
  put(value.im, values, 2 * i + 1);
}

// Four samples of a frame in each 128-bit part, which is four frames after the one before it.
template <class Tag>
HWY_INLINE hn::Vec<Tag> load_parts(Tag tag, const float* samples, std::ptrdiff_t hop) {
  if constexpr (kLanes == 4) {
    return hn::LoadU(tag, samples);
  } else {
    return hn::Combine(tag, hn::LoadU(D4(), samples + 4 * hop), hn::LoadU(D4(), samples));
  }
}

template <bool IsWindowed>
void load_frames(const SpectrumPlan& plan, const float* samples, float* HWY_RESTRICT frames) {
  const std::ptrdiff_t length = std::ssize(plan.window);
  const std::ptrdiff_t hop = plan.hop;
  const float* window = plan.window.data();
  for (std::ptrdiff_t at = 0; at < length; at += 4) {
    V rows[4];
    for (int i = 0; i < 4; ++i) rows[i] = load_parts(D(), samples + i * hop + at, hop);
    transpose(D(), rows);
    for (int i = 0; i < 4; ++i)
      put(IsWindowed ? rows[i] * splat(window[std::min(at + i, length - 1)]) : rows[i], frames,
          at + i);
  }
  std::fill(frames + length * kLanes, frames + (plan.fft_size + 4) * kLanes, 0);
}

// As Kaldi does it, in each frame by itself.
void emphasize_and_window(const SpectrumPlan& plan, float* HWY_RESTRICT frames) {
  const std::ptrdiff_t length = std::ssize(plan.window);
  V sums[4] = {splat(0), splat(0), splat(0), splat(0)};
  for (std::ptrdiff_t at = 0; plan.removes_mean && at < length; at += 4) {
    for (int i = 0; i < 4; ++i) sums[i] = sums[i] + get(frames, at + i);
  }
  const V mean = ((sums[0] + sums[1]) + (sums[2] + sums[3])) / splat(static_cast<float>(length));
  const V share = splat(plan.preemphasis);
  const float* window = plan.window.data();
  V before = get(frames, 0) - mean;
  for (std::ptrdiff_t at = 0; at < length; ++at) {
    const V sample = get(frames, at) - mean;
    put((sample - share * before) * splat(window[at]), frames, at);
    before = sample;
  }
}

template <int Radix>
HWY_INLINE void butterfly(Complex* a) {
  if constexpr (Radix == 2) {
    const Complex sum = a[0] + a[1];
    a[1] = a[0] - a[1];
    a[0] = sum;
  } else if constexpr (Radix == 4) {
    const Complex even = a[0] + a[2];
    const Complex odd = a[1] + a[3];
    add_turned(a[0] - a[2], a[1] - a[3], a[1], a[3]);
    a[0] = even + odd;
    a[2] = even - odd;
  } else {
    constexpr float kSin1 = 0.95105651629515357F;    // Of a fifth of a turn,
    constexpr float kSin2 = 0.58778525229247313F;    // and of two.
    constexpr float kSpread = 0.55901699437494742F;  // Half the difference of their cosines.
    const Complex outer = a[1] + a[4];
    const Complex inner = a[2] + a[3];
    const Complex outer_gap = a[1] - a[4];
    const Complex inner_gap = a[2] - a[3];
    const Complex middle = a[0] - (outer + inner) * 0.25F;
    const Complex spread = (outer - inner) * kSpread;
    a[0] = a[0] + (outer + inner);
    add_turned(middle + spread, outer_gap * kSin1 + inner_gap * kSin2, a[1], a[4]);
    add_turned(middle - spread, outer_gap * kSin2 - inner_gap * kSin1, a[2], a[3]);
  }
}

template <int Radix, bool IsTwiddled>
HWY_INLINE void run_group(const FftPass& pass, std::ptrdiff_t group, const float* HWY_RESTRICT from,
                          float* HWY_RESTRICT to) {
  const std::ptrdiff_t stride = pass.stride;
  const std::ptrdiff_t groups = pass.groups;
  const Twiddle* twiddles = pass.twiddles.data() + group * (Radix - 1);
  for (std::ptrdiff_t i = 0; i < stride; ++i) {
    Complex values[Radix];
    for (int k = 0; k < Radix; ++k)
      values[k] = get_complex(from, i + stride * (group + k * groups));
    butterfly<Radix>(values);
    for (int k = 0; k < Radix; ++k)
      put_complex(IsTwiddled && k > 0 ? values[k] * twiddles[k - 1] : values[k], to,
                  i + stride * (group * Radix + k));
  }
}

template <int Radix>
void run_pass(const FftPass& pass, const float* from, float* to) {
  run_group<Radix, false>(pass, 0, from, to);
  for (int group = 1; group < pass.groups; ++group) run_group<Radix, true>(pass, group, from, to);
}

void run_pass_of_any_radix(const FftPass& pass, const float* from, float* to) {
  const std::ptrdiff_t radix = pass.radix;
  const std::ptrdiff_t gap = std::ptrdiff_t{pass.groups} * pass.stride;
  for (std::ptrdiff_t first = 0; first < gap; ++first) {
    const std::ptrdiff_t group = first / pass.stride;
    for (std::ptrdiff_t k = 0; k < radix; ++k) {
      Complex sum = get_complex(from, first);
      for (std::ptrdiff_t j = 1; j < radix; ++j)
        sum = sum + get_complex(from, first + j * gap) * pass.roots[j * k % radix];
      put_complex(k > 0 ? sum * pass.twiddles[group * (radix - 1) + k - 1] : sum, to,
                  first % pass.stride + pass.stride * (group * radix + k));
    }
  }
}

HWY_INLINE V power_of(Complex value) { return value.re * value.re + value.im * value.im; }

void write_powers(const SpectrumPlan& plan, const float* HWY_RESTRICT spectrum,
                  float* HWY_RESTRICT powers) {
  const std::ptrdiff_t half = plan.fft_size / 2;
  const Twiddle* joins = plan.joins.data();
  for (std::ptrdiff_t k = 0; k <= half / 2; ++k) {
    const Complex own = get_complex(spectrum, k);
    const Complex mirror = get_complex(spectrum, k > 0 ? half - k : 0);
    const Complex even{own.re + mirror.re, own.im - mirror.im};
    const Complex odd = Complex{own.re - mirror.re, own.im + mirror.im} * joins[k];
    put(power_of(even + odd), powers, k);
    put(power_of(even - odd), powers, half - k);
  }
  for (std::ptrdiff_t k = 0; plan.takes_root && k <= half; ++k)
    put(hn::Sqrt(get(powers, k) + splat(plan.power_offset)), powers, k);
}

// With the mantissa m around 1, ln m is 2 artanh((m - 1) / (m + 1)), whose series is short.
HWY_INLINE V natural_log(V value) {
  constexpr std::int32_t kBitsOfRootOfHalf = 0x3F3504F3;
  const hn::RebindToSigned<D> integers;
  const auto bits = hn::BitCast(integers, value);
  const auto exponent = hn::ShiftRight<23>(bits - hn::Set(integers, kBitsOfRootOfHalf));
  const V mantissa = hn::BitCast(D(), bits - hn::ShiftLeft<23>(exponent));
  const V ratio = (mantissa - splat(1)) / (mantissa + splat(1));
  const V square = ratio * ratio;
  const V series =
      splat(2) + square * (splat(2.0F / 3) + square * (splat(2.0F / 5) + square * splat(2.0F / 7)));
  return ratio * series + hn::ConvertTo(D(), exponent) * splat(std::numbers::ln2_v<float>);
}

void write_bins(const SpectrumPlan& plan, const float* powers, float* HWY_RESTRICT out,
                std::ptrdiff_t stride) {
  const V floor = splat(plan.floor);
  const float log_scale = plan.log_scale;
  for (const MelFilter& filter : plan.filters) {
    V sum = splat(0);
    for (std::ptrdiff_t k = filter.first; const float weight : filter.weights)
      sum = sum + get(powers, k++) * splat(weight);
    hn::StoreU(log_scale != 0 ? natural_log(hn::Max(sum, floor)) * splat(log_scale) : sum, D(),
               out);
    out += stride;
  }
}

}  // namespace

void write_spectra(const SpectrumPlan& plan, const float* samples, std::ptrdiff_t frames,
                   float* scratch, float* out, std::ptrdiff_t stride) {
  for (std::ptrdiff_t frame = 0; frame < frames; frame += kLanes) {
    float* from = scratch;
    float* to = scratch + (plan.fft_size + 4) * kLanes;
    if (plan.removes_mean || plan.preemphasis != 0) {
      load_frames<false>(plan, samples + frame * plan.hop, from);
      emphasize_and_window(plan, from);
    } else {
      load_frames<true>(plan, samples + frame * plan.hop, from);
    }
    for (const FftPass& pass : plan.passes) {
      switch (pass.radix) {
        case 2: run_pass<2>(pass, from, to); break;
        case 4: run_pass<4>(pass, from, to); break;
        case 5: run_pass<5>(pass, from, to); break;
        default: run_pass_of_any_radix(pass, from, to);
      }
      std::swap(from, to);
    }
    write_powers(plan, from, to);
    write_bins(plan, to, out + frame, stride);
  }
}

void transpose_values(const float* values, std::ptrdiff_t rows, std::ptrdiff_t count,
                      std::ptrdiff_t stride, float* out) {
  for (std::ptrdiff_t at = 0; at < count; at += 4) {
    std::ptrdiff_t row = 0;
    for (; row + 4 <= rows && at + 4 <= count; row += 4) {
      hn::Vec<D4> square[4];
      for (int i = 0; i < 4; ++i) square[i] = hn::LoadU(D4(), values + (row + i) * stride + at);
      transpose(D4(), square);
      for (int i = 0; i < 4; ++i) hn::StoreU(square[i], D4(), out + (at + i) * rows + row);
    }
    for (; row < rows; ++row) {
      for (std::ptrdiff_t i = at; i < std::min(at + 4, count); ++i)
        out[i * rows + row] = values[row * stride + i];
    }
  }
}

}  // namespace infeed::audio::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infeed::audio {

HWY_EXPORT(write_spectra);
HWY_EXPORT(transpose_values);

void write_spectra(const SpectrumPlan& plan, const float* samples, std::ptrdiff_t frames,
                   float* scratch, float* out, std::ptrdiff_t stride) {
  HWY_DYNAMIC_DISPATCH(write_spectra)(plan, samples, frames, scratch, out, stride);
}

void transpose_values(const float* values, std::ptrdiff_t rows, std::ptrdiff_t count,
                      std::ptrdiff_t stride, float* out) {
  HWY_DYNAMIC_DISPATCH(transpose_values)(values, rows, count, stride, out);
}

}  // namespace infeed::audio
#endif
