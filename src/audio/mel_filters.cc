#include <algorithm>
#include <cmath>

#include "audio/spectrogram.h"
#include "base/check_range.h"
#include "base/fail.h"

namespace infeed::audio {
namespace {

// Slaney's scale is linear up to here, and logarithmic above.
constexpr double kKneeHertz = 1000;
constexpr double kKneeMels = 15;

double slaney_step() { return std::log(6.4) / 27; }

double to_mels(double hertz, MelScale scale) {
  if (scale != MelScale::kSlaney) return std::log1p(hertz / 700);  // No factor matters here.
  return hertz < kKneeHertz ? hertz * kKneeMels / kKneeHertz
                            : kKneeMels + std::log(hertz / kKneeHertz) / slaney_step();
}

double to_hertz(double mels, MelScale scale) {
  if (scale != MelScale::kSlaney) return 700 * std::expm1(mels);
  return mels < kKneeMels ? mels * kKneeHertz / kKneeMels
                          : kKneeHertz * std::exp((mels - kKneeMels) * slaney_step());
}

}  // namespace

std::vector<MelFilter> mel_filters(const LogMel& options, int rate, int fft_size) {
  std::vector<MelFilter> filters;
  for (int k = 0; !options.bins && k <= fft_size / 2; ++k) filters.push_back({k, {1}});
  if (!options.bins) return filters;
  check_range("LogMel's bins", *options.bins, 1, 1024);
  const double f_max = options.f_max > 0 ? options.f_max : rate / 2.0 + options.f_max;
  if (!(options.f_min >= 0 && options.f_min < f_max && f_max <= rate / 2.0)) {
    fail<ConfigError>(
        "LogMel's band is {:g} to {:g} Hz, but it must lie within 0 to {:g}, which is half the "
        "sample rate.",
        options.f_min, f_max, rate / 2.0);
  }
  const MelScale scale = options.mel_scale;
  const double lowest = to_mels(options.f_min, scale);
  const double step = (to_mels(f_max, scale) - lowest) / (*options.bins + 1);
  const auto corner = [&](int number) { return to_hertz(lowest + number * step, scale); };
  const auto place = [&](double hertz) {
    return scale == MelScale::kKaldi ? to_mels(hertz, scale) : hertz;
  };
  const double spacing = 1.0 * rate / fft_size;
  for (int bin = 0; bin < *options.bins; ++bin) {
    const double left = place(corner(bin));
    const double peak = place(corner(bin + 1));
    const double right = place(corner(bin + 2));
    const double height = options.by_area ? 2 / (corner(bin + 2) - corner(bin)) : 1;
    MelFilter& filter =
        filters.emplace_back(MelFilter{static_cast<int>(corner(bin) / spacing) + 1, {}});
    for (int k = filter.first; k <= fft_size / 2 && place(k * spacing) < right; ++k) {
      const double at = place(k * spacing);
      const double share = std::min((at - left) / (peak - left), (right - at) / (right - peak));
      filter.weights.push_back(static_cast<float>(height * std::max(share, 0.0)));
    }
  }
  return filters;
}

}  // namespace infeed::audio
