#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "infeed/dataset.h"
#include "infeed/transforms.h"

/// The transforms of an Audio field. Their arguments are checked when a Loader is built.
namespace infeed::audio {

using transforms::Interval;

enum class WindowShape { kHann, kHamming, kPovey };  ///< The first two are periodic.

/// Where the frames lie.
enum class Edges {
  kCenter,       ///< Frame t is around sample t * hop, and the ends are reflected, as in torch.
  kCenterZeros,  ///< The same with zeros, as in librosa.
  kValid,        ///< Only where a whole FFT fits, as in torch without `center`.
  kSame,         ///< One for each whole hop, and the ends are reflected, as in HiFi-GAN.
  kSnip,         ///< Only where a whole window fits, as in Kaldi.
  kNoSnip,       ///< As in Kaldi without `snip_edges`.
};

enum class MelScale { kSlaney, kHtk, kKaldi };  ///< Kaldi's triangles are straight in mels.
enum class Logarithm { kNone, kNatural, kBase10 };

/// A spectrogram of (bins, frames). The members are in the order of the steps.
struct LogMel {
  std::optional<int> n_fft{};   ///< Even. By default the first power of two that holds the window.
  std::optional<int> window{};  ///< In samples. By default `n_fft`, or without that 25 ms.
  std::optional<int> hop{};     ///< By default 10 ms.
  Edges edges = Edges::kCenter;
  bool drop_last = false;  ///< Leaves the last frame out.
  double input_scale = 1;
  bool remove_mean = false;  ///< Of each frame.
  double preemphasis = 0;
  WindowShape window_shape = WindowShape::kHann;
  int power = 2;                 ///< With 1 it takes the square root of the power spectrum,
  double power_offset = 0;       ///< after adding this.
  std::optional<int> bins = 80;  ///< Without a number, the FFT's own.
  double f_min = 0;
  double f_max = 0;  ///< Zero or less counts from half the sample rate.
  MelScale mel_scale = MelScale::kSlaney;
  bool by_area = true;  ///< Gives each triangle the same area, rather than the same height.
  Logarithm log = Logarithm::kNatural;
  double floor = 1e-10;                   ///< Before the logarithm.
  std::optional<double> dynamic_range{};  ///< Raises each value to the row's highest less this.
  double scale = 1;
  double offset = 0;
  std::optional<int> cepstra{};      ///< Keeps so many terms of an orthonormal DCT, as MFCCs.
  bool time_first = false;           ///< Gives (frames, bins).
  std::optional<int> sample_rate{};  ///< If it is given, a field of another is refused.

  /// Those systems' features, each in its own layout.
  static LogMel whisper(int bins = 80);
  static LogMel kaldi(int bins = 80);
  static LogMel hifigan();

  INFEED_DECLARE(LogMel, n_fft, window, hop, edges, drop_last, input_scale, remove_mean,
                 preemphasis, window_shape, power, power_offset, bins, f_min, f_max, mel_scale,
                 by_area, log, floor, dynamic_range, scale, offset, cepstra, time_first,
                 sample_rate)
};

/// Warps and masks a spectrogram's real frames (Park et al., 2019). Each mask's width is drawn from
/// zero to below its bound, as in torchaudio.
struct SpecAugment {
  int freq_masks = 2;
  int freq_width = 27;
  int time_masks = 2;
  int time_width = 100;
  double time_share = 0.2;        ///< Of the real frames, as a further bound on each time mask.
  int time_warp = 0;              ///< The furthest that a frame moves.
  std::optional<double> value{};  ///< By default the mean of the real frames.
  double p = 1;

  INFEED_DECLARE(SpecAugment, freq_masks, freq_width, time_masks, time_width, time_share, time_warp,
                 value, p)
};

/// Plays the clip faster or slower by one of the factors, which changes its pitch too. It draws
/// only among those with which a clip that fits its row still does. It must come first.
struct SpeedPerturb {
  std::vector<double> factors{0.9, 1.0, 1.1};

  INFEED_DECLARE(SpeedPerturb, factors)
};

struct Gain {
  Interval db{-6, 6};
  double p = 1;
  bool clamp = false;  ///< To -1 and 1.

  INFEED_DECLARE(Gain, db, p, clamp)
};

/// Adds a random stretch of a random clip of `data` to the real samples. A short clip repeats.
struct AddNoise {
  Dataset data;
  Interval snr{10, 20};  ///< In decibels.
  double p = 1;
  std::string column = "audio";
  std::optional<std::filesystem::path> root{};

  INFEED_DECLARE(AddNoise, data, snr, p, column, root)
};

/// Gives the real samples, or each bin of the real frames, a mean of 0 and a variance of 1, and
/// makes the padding 0. With `mean` and `std`, for all or for each bin, it goes by those instead.
struct Normalize {
  std::vector<double> mean{};
  std::vector<double> std{};

  INFEED_DECLARE(Normalize, mean, std)
};

using Transform = std::variant<LogMel, SpecAugment, SpeedPerturb, Gain, AddNoise, Normalize>;

/// What becomes of a clip that is longer than its row.
enum class Overlong { kRaise, kSkip, kTruncate, kRandomCrop };

}  // namespace infeed::audio

namespace infeed {

/// A clip as mono floats of (samples), resampled and padded with silence, or what the transforms
/// make of that. From WAV, FLAC, MP3, Ogg Vorbis, Opus, AIFF or SPHERE, chosen by content, from an
/// array, or from the file under `root` that the column names.
struct Audio {
  std::string column = "audio";
  std::vector<audio::Transform> transforms{};
  int sample_rate = 0;
  double seconds = 0;
  audio::Overlong overlong = audio::Overlong::kRaise;
  /// The name of another Audio field, whose stretch and speed this one takes.
  std::optional<std::string> like{};
  std::optional<std::filesystem::path> root{};
  DType dtype = DType::kFloat32;     ///< Or kFloat16 or kBfloat16.
  std::string suffix{};              ///< Such as ".wav", for the names under `root` that lack it.
  std::optional<int> source_rate{};  ///< Of bare arrays. By default it is `sample_rate`.
  std::int64_t max_bytes = std::int64_t{1} << 30;
};

}  // namespace infeed
