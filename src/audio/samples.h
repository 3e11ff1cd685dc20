#pragma once

#include <cstdint>
#include <span>

#include "base/buffer.h"
#include "base/bytes.h"

namespace infeed::audio {

inline constexpr int kLowestRate = 1000;
inline constexpr int kHighestRate = 768'000;
inline constexpr int kMostChannels = 64;
inline constexpr std::int64_t kMostSamples = 1 << 29;  // Of one clip, which is 2 GiB of floats.

using Floats = Buffer<float>;

// They throw AdvisedError past the limits above.
void check_format(std::int64_t rate, std::int64_t channels);
void check_length(std::int64_t samples);

// A view of mono samples, in 16 bits or as floats. They need not be aligned.
class Samples {
 public:
  Samples() = default;
  Samples(Bytes bytes, bool are_narrow) : bytes_(bytes), are_narrow_(are_narrow) {}
  explicit Samples(std::span<const float> floats)
      : bytes_(reinterpret_cast<const std::uint8_t*>(floats.data()), floats.size_bytes()) {}

  std::int64_t size() const { return std::ssize(bytes_) / (are_narrow_ ? 2 : 4); }

  // With zeros before the first and after the last.
  void read(std::int64_t first, std::span<float> out) const;

 private:
  Bytes bytes_;
  bool are_narrow_ = false;
};

// Throws DataError if there are none, or one is no number that a sound can have.
void check_samples(std::span<const float> samples);

// Appends them in 16 bits if that loses nothing, and gives whether it did, or else as floats.
bool append_compactly(std::span<const float> samples, ByteBuffer& out);

// A mono WAV file that holds exactly these samples.
void write_wav(std::span<const float> samples, int rate, ByteBuffer& out);

// In an order that no instruction set changes. The second is around `mean`.
double sum_of(std::span<const float> values);
double sum_of_squares(std::span<const float> values, float mean = 0);
float highest_of(std::span<const float> values);

}  // namespace infeed::audio
