#pragma once

#include <cstddef>
#include <vector>

namespace infeed::audio {

// The kernel makes so many frames at a time, or half as many, with one in each lane of a vector.
inline constexpr int kFramesAtOnce = 8;

struct Twiddle {
  float re;
  float im;
};

// One pass of Stockham's FFT, which needs no reordering.
struct FftPass {
  int radix;
  int groups;
  int stride;
  std::vector<Twiddle> twiddles;  // For each group, of each output but the first.
  std::vector<Twiddle> roots;     // Of unity, for a radix that has no code of its own.
};

// The weights of the FFT's bins from `first` on.
struct MelFilter {
  int first;
  std::vector<float> weights;
};

// A real FFT is a complex one of half the size, of the even and the odd samples.
struct SpectrumPlan {
  int fft_size = 0;
  int hop = 0;
  bool removes_mean = false;
  float preemphasis = 0;
  std::vector<float> window;  // With all scaling.
  std::vector<FftPass> passes;
  std::vector<Twiddle> joins;  // Of the even and the odd samples' spectra.
  bool takes_root = false;
  float power_offset = 0;
  std::vector<MelFilter> filters;
  float floor = 0;      // Not subnormal.
  float log_scale = 0;  // Of the natural logarithm. With zero it takes none.

  std::size_t scratch_size() const { return std::size_t{2} * (fft_size + 4) * kFramesAtOnce; }
};

// Writes each filter's values in a row of their own, `stride` apart. `frames` is a multiple of
// kFramesAtOnce, and three samples past the last window can be read. `scratch` is aligned.
void write_spectra(const SpectrumPlan& plan, const float* samples, std::ptrdiff_t frames,
                   float* scratch, float* out, std::ptrdiff_t stride);

// From `rows` of `count` values, `stride` apart, to `count` rows without gaps.
void transpose_values(const float* values, std::ptrdiff_t rows, std::ptrdiff_t count,
                      std::ptrdiff_t stride, float* out);

}  // namespace infeed::audio
