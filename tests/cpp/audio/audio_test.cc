#include <gtest/gtest.h>

#include <cmath>
#include <complex>
#include <numbers>

#include "audio/chain.h"
#include "audio/decoder.h"
#include "base/tensors.h"
#include "infeed/infeed.h"
#include "support/files.h"
#include "support/targets.h"

namespace infeed::audio {
namespace {

std::vector<float> random_samples(std::size_t count, Random& random) {
  std::vector<float> samples(count);
  for (float& sample : samples) sample = static_cast<float>(random.uniform(-1, 1));
  return samples;
}

// Bin after bin.
std::vector<float> stored_values(const Audio& field, const std::vector<float>& clip,
                                 std::uint64_t key) {
  const Chain chain(field);
  Chain::Scratch scratch;
  Random random(key);
  const Samples samples(clip);
  Signal& signal = chain.apply(samples, chain.choose(samples, chain.samples(), random),
                               chain.samples(), {}, random, scratch);
  std::vector<float> values;
  for (int bin = 0; bin < signal.bins; ++bin)
    std::ranges::copy(signal.stored_of(bin), std::back_inserter(values));
  return values;
}

TEST(Sounds, APowerSpectrumIsThatOfThePlainFormula) {
  Random random(1);
  for (const int size : {4, 6, 22, 64, 90, 128, 400}) {
    const std::vector<float> clip = random_samples(size, random);
    const LogMel options{
        .n_fft = size, .edges = Edges::kValid, .bins = {}, .log = Logarithm::kNone};
    const std::vector<float> powers = stored_values(
        {.transforms = {options}, .sample_rate = 1000, .seconds = size / 1000.0}, clip, 0);
    ASSERT_EQ(powers.size(), size / 2 + 1);
    for (int k = 0; k <= size / 2; ++k) {
      std::complex<double> sum;
      for (int i = 0; i < size; ++i) {
        const double angle = 2 * std::numbers::pi * i / size;
        sum += clip[i] * (0.5 - 0.5 * std::cos(angle)) * std::polar(1.0, -angle * k);
      }
      EXPECT_NEAR(std::sqrt(powers[k]), std::abs(sum), 1e-5) << size << " " << k;
    }
  }
}

TEST(Sounds, EveryInstructionSetGivesTheSameBytes) {
  Random random(2);
  for (int round = 0; round < 40; ++round) {
    LogMel options = std::array{LogMel::whisper(), LogMel::kaldi(23), LogMel::hifigan(),
                                LogMel{.n_fft = 2 * random.between(2, 99)}}[round % 4];
    options.edges = static_cast<Edges>(random.below(6));
    options.hop = random.between(40, 500);
    const Audio field{.transforms = {SpeedPerturb{{0.9, 1.37}}, Gain{}, options,
                                     SpecAugment{.time_warp = 2}, Normalize{}},
                      .sample_rate = 16000,
                      .seconds = random.uniform(0.11, 0.3),
                      .overlong = Overlong::kRandomCrop};
    const std::vector<float> clip = random_samples(random.between(1, 6000), random);
    const std::vector<float> expected = stored_values(field, clip, round);
    test::for_each_target([&] { EXPECT_EQ(stored_values(field, clip, round), expected) << round; });
  }
}

TEST(Sounds, AnyPartOfAResampledClipIsThatOfTheWhole) {
  Random random(3);
  for (const auto& [from, to] : {std::pair(48000, 16000), {8000, 11025}, {4001, 1600}}) {
    const Resampler resampler(from, to);
    const std::vector<float> clip = random_samples(4000, random);
    std::vector<float> whole(resampler.length_of(std::ssize(clip)));
    Floats scratch;
    resampler.resample(Samples(clip), 0, whole, scratch);
    test::for_each_target([&] {
      const std::int64_t first = random.below(std::ssize(whole));
      std::vector<float> part(1 + random.below(std::ssize(whole) - first));
      resampler.resample(Samples(clip), first, part, scratch);
      EXPECT_TRUE(std::equal(part.begin(), part.end(), whole.begin() + first));
    });
  }
}

TEST(Loader, GivesTheSameClipsOnAnyThreads) {
  Random random(4);
  const test::Scratch folder;
  for (int number = 0; number < 12; ++number) {
    ByteBuffer file;
    write_wav(random_samples(random.between(300, 1500), random), 8000 << number % 2, file);
    test::write(folder.path() / (std::to_string(number) + ".wav"), file.view());
  }
  const Dataset data = open(folder.path());
  const Audio field{
      .transforms = {AddNoise{data}, LogMel::kaldi(8)}, .sample_rate = 8000, .seconds = 0.2};
  const auto bytes_with = [&](int threads) {
    Loader loader(data, {{"audio", field}, {"real", PaddingMask{"audio"}}},
                  {.batch_size = 4, .shuffle = true, .threads = threads, .buckets = 2});
    std::string bytes;
    for (int step = 0; step < 6; ++step) {
      for (const Tensor& tensor : loader.batch(step).tensors) bytes += as_text(bytes_in(tensor));
    }
    return bytes;
  };
  EXPECT_EQ(bytes_with(4), bytes_with(1));
}

}  // namespace
}  // namespace infeed::audio
