#pragma once

#include "audio/signal.h"
#include "base/random.h"
#include "infeed/audio.h"

// Their arguments have been checked.
namespace infeed::audio {

void apply_gain(const Gain& gain, Signal& wave, Random& random);
void add_noise(const Samples& noise, const Interval& snr, Signal& wave, Random& random,
               Floats& scratch);
void spec_augment(const SpecAugment& augment, Signal& features, Random& random, Floats& scratch);
void normalize(const Normalize& moments, Signal& signal);

}  // namespace infeed::audio
