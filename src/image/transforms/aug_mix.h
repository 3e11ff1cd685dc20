#pragma once

#include "image/transforms/step.h"

namespace infeed::image {

struct Mixture {
  // Where fractions of a level are cut off, each time at the cost of half a level.
  enum class Cuts { kAtEnd, kAlsoOfCopies, kAfterEachCopy };

  int width;  // The changed copies.
  int depth;  // The operations on each, or unless it is positive from 1 to 3.
  double alpha;
  Cuts cuts = Cuts::kAtEnd;
};

// AugMix (Hendrycks and others, 2019). `operation` applies a random one, and keeps the size.
Step make_aug_mix(Mixture mixture, Step operation, ImageSpec& spec);

}  // namespace infeed::image
