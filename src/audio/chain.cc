#include "audio/chain.h"

#include <algorithm>
#include <cmath>

#include "audio/augment.h"
#include "base/check_range.h"
#include "base/fail.h"
#include "base/overloaded.h"
#include "base/words.h"

namespace infeed::audio {
namespace {

std::int64_t samples_of_row(const Audio& field) {
  check_range("Audio's sample_rate", field.sample_rate, kLowestRate, kHighestRate);
  check_range("Audio's seconds", field.seconds, 0.5 / field.sample_rate,
              std::floor(static_cast<double>(kMostSamples) / field.sample_rate));
  return std::max<std::int64_t>(std::llround(field.seconds * field.sample_rate), 1);
}

void check_spec_augment(const SpecAugment& augment) {
  for (const int count : {augment.freq_masks, augment.time_masks})
    check_range("SpecAugment's number of masks", count, 0, 1000);
  for (const int width : {augment.freq_width, augment.time_width, augment.time_warp})
    check_range("Each of SpecAugment's widths", width, 0, 1 << 20);
  check_range("SpecAugment's time_share", augment.time_share, 0, 1);
  check_range("SpecAugment's value", augment.value.value_or(0), -1e6, 1e6);
}

void check_moments(const Normalize& moments, int bins) {
  if (moments.mean.empty() && moments.std.empty()) return;
  for (const std::int64_t count : {std::ssize(moments.mean), std::ssize(moments.std)}) {
    if (count != 1 && count != bins)
      fail<ConfigError>("Normalize has {} for {}. Give mean and std one for each, or one for all.",
                        counted(count, "value"), counted(bins, "bin"));
  }
  for (const double mean : moments.mean) check_range("Normalize's mean", mean, -1e6, 1e6);
  for (const double deviation : moments.std) check_range("Normalize's std", deviation, 1e-6, 1e6);
}

}  // namespace

Chain::Chain(const Audio& field, const Chain* leader)
    : rate_(field.sample_rate),
      samples_(samples_of_row(field)),
      crops_at_random_(field.overlong == Overlong::kRandomCrop),
      transforms_(field.transforms) {
  std::vector<double> factors;
  if (leader != nullptr) {
    for (const Speed& speed : leader->speeds_) factors.push_back(speed.factor);
  } else if (const auto* perturb =
                 transforms_.empty() ? nullptr : std::get_if<SpeedPerturb>(transforms_.data())) {
    factors = perturb->factors;
    check_range("The number of SpeedPerturb's factors", static_cast<double>(factors.size()), 1, 64);
    transforms_.erase(transforms_.begin());
  }
  set_speeds(factors);
  for (const Transform& transform : transforms_) check(transform);
  steps_of(samples_);
}

void Chain::set_speeds(std::span<const double> factors) {
  constexpr int kSteps = 1000;  // The same at any rate, so that a field can follow another's.
  for (const double factor : factors) {
    check_range("Each of SpeedPerturb's factors", factor, 0.25, 4);
    speeds_.push_back({factor, Resampler(static_cast<int>(std::lround(factor * kSteps)), kSteps)});
  }
  speeds_.push_back({1, Resampler(1, 1)});
}

const Resampler& Chain::resampler_at(double speed) const {
  return std::ranges::find(speeds_, speed, &Speed::factor)->resampler;
}

void Chain::check(const Transform& transform) {
  const auto check_step = [&](const auto& own, bool takes_features) {
    if constexpr (requires { own.p; }) check_range(fmt::format("{}'s p", own.kName), own.p, 0, 1);
    if (takes_features == spectrogram_.has_value()) return;
    fail<ConfigError>("{} works on a {}. Put it {} the one LogMel.", own.kName,
                      takes_features ? "spectrogram" : "wave", takes_features ? "after" : "before");
  };
  std::visit(Overloaded{[&](const LogMel& options) {
                          check_step(options, false);
                          spectrogram_.emplace(options, rate_);
                        },
                        [&](const SpecAugment& augment) {
                          check_step(augment, true);
                          check_spec_augment(augment);
                        },
                        [](const SpeedPerturb&) {
                          fail<ConfigError>(
                              "SpeedPerturb must be the first transform, of a field that is not "
                              "like another. Move it there.");
                        },
                        [&](const Gain& gain) {
                          check_step(gain, false);
                          check_interval("Gain's db", gain.db, -200, 100);
                        },
                        [&](const AddNoise& noise) {
                          check_step(noise, false);
                          check_interval("AddNoise's snr", noise.snr, -100, 200);
                        },
                        [&](const Normalize& moments) {
                          check_moments(moments, spectrogram_ ? spectrogram_->bins() : 1);
                        }},
             transform);
}

std::int64_t Chain::samples_in(std::optional<double> bucket_seconds) const {
  return bucket_seconds
             ? std::clamp<std::int64_t>(std::llround(*bucket_seconds * rate_), 1, samples_)
             : samples_;
}

std::int64_t Chain::steps_of(std::int64_t samples) const {
  return spectrogram_ ? spectrogram_->frames_of(samples) : samples;
}

std::int64_t Chain::longest_of(std::int64_t samples) const {
  std::int64_t longest = std::min(samples, samples_);
  for (const Speed& speed : speeds_) {
    const std::int64_t own = speed.resampler.length_of(samples);
    if (own <= samples_ || crops_at_random_) longest = std::max(longest, std::min(own, samples_));
  }
  return longest;
}

Selection Chain::choose(const Samples& clip, std::int64_t width, Random& random) const {
  const Speed* chosen = &speeds_.back();
  for (int seen = 0; const Speed& speed : std::span(speeds_).first(speeds_.size() - 1)) {
    const bool may_serve =
        crops_at_random_ || clip.size() > width || speed.resampler.length_of(clip.size()) <= width;
    if (may_serve && random.below(++seen) == 0) chosen = &speed;
  }
  const std::int64_t excess = chosen->resampler.length_of(clip.size()) - width;
  const int hop = spectrogram_ ? spectrogram_->hop() : 1;
  const std::int64_t start =
      crops_at_random_ && excess > 0 ? hop * random.below(excess / hop + 1) : 0;
  return {chosen->factor, static_cast<double>(start) / rate_, excess > 0};
}

Signal& Chain::apply(const Samples& clip, const Selection& selection, std::int64_t width,
                     const Noise& noise, Random& random, Scratch& scratch) const {
  const Resampler& resampler = resampler_at(selection.speed);
  const std::int64_t start = std::llround(selection.start_seconds * rate_);
  Signal* signal = &scratch.wave;
  signal->width = width;
  signal->real = std::min(resampler.length_of(clip.size()) - start, width);
  if (signal->real < 1)
    fail<DataError>("it ends before {:g} s, where the field that it is like begins",
                    selection.start_seconds);
  signal->reset(1, std::min(signal->real + 1, width));
  signal->stored_of(0).back() = 0;
  resampler.resample(clip, start, signal->real_of(0), scratch.floats);

  for (std::size_t noises = 0; const Transform& transform : transforms_) {
    std::visit(Overloaded{[&](const LogMel&) {
                            signal = &scratch.features;
                            spectrogram_.value().apply(scratch.wave, *signal, scratch.spectrogram);
                          },
                          [&](const SpecAugment& own) {
                            if (random.chance(own.p))
                              spec_augment(own, *signal, random, scratch.floats);
                          },
                          [](const SpeedPerturb&) {},
                          [&](const Gain& own) {
                            if (random.chance(own.p)) apply_gain(own, *signal, random);
                          },
                          [&](const AddNoise& own) {
                            if (random.chance(own.p))
                              add_noise(noise(noises, random), own.snr, *signal, random,
                                        scratch.floats);
                            ++noises;
                          },
                          [&](const Normalize& own) { normalize(own, *signal); }},
               transform);
  }
  return *signal;
}

}  // namespace infeed::audio
