// The inverse DCT of Arai, Agui and Nakajima (1988), in 16-bit fixed point.

#if defined(INFEED_IMAGE_KERNELS_IDCT_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef INFEED_IMAGE_KERNELS_IDCT_INL_H_
#undef INFEED_IMAGE_KERNELS_IDCT_INL_H_
#else
#define INFEED_IMAGE_KERNELS_IDCT_INL_H_
#endif

#include "image/coefficients.h"
#include "image/kernels/strip.h"
#include "image/kernels/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infeed::image::HWY_NAMESPACE {

// Leaves room for +-1,024 levels, over twice what 8-bit samples can drive a product's input to.
// Sums may wrap around on the way: they come right again.
inline constexpr int kIdctFractionBits = 5;

// The factor that the algorithm leaves to dequantization, over 4 so that it fits Q15.
alignas(16) inline constexpr auto kAanScales = [] {
  // sqrt(2) cos(k pi / 16), and 1 for k = 0.
  constexpr std::array kFactors{1.0, 1.387039845, 1.306562965, 1.175875602,
                                1.0, 0.785694958, 0.541196100, 0.275899379};
  std::array<std::int16_t, kBlockArea> scales{};
  for (int i = 0; i < kBlockArea; ++i) {
    scales[i] = static_cast<std::int16_t>(kFactors[i / 8] * kFactors[i % 8] * 8192 + 0.5);
  }
  return scales;
}();

// Across the eight vectors. A factor above one is a sum of whole multiples and a Q15 product.
HWY_INLINE Tile idct_pass(const Tile& c) {
  const V16 sum04 = c[0] + c[4];
  const V16 diff04 = c[0] - c[4];
  const V16 sum26 = c[2] + c[6];
  const V16 diff26 = c[2] - c[6];
  const V16 turned26 = diff26 + times(diff26, q15(0.414213562)) - sum26;
  const V16 even0 = sum04 + sum26;
  const V16 even1 = diff04 + turned26;
  const V16 even2 = diff04 - turned26;
  const V16 even3 = sum04 - sum26;

  const V16 sum17 = c[1] + c[7];
  const V16 diff17 = c[1] - c[7];
  const V16 sum53 = c[5] + c[3];
  const V16 diff53 = c[5] - c[3];
  const V16 cross = sum17 - sum53;
  const V16 both = diff17 + diff53;
  const V16 shared = both + times(both, q15(0.847759065));
  const V16 odd0 = sum17 + sum53;
  const V16 odd1 = shared - diff53 - diff53 - times(diff53, q15(0.613125930)) - odd0;
  const V16 odd2 = cross + times(cross, q15(0.414213562)) - odd1;
  const V16 odd3 = shared - diff17 - times(diff17, q15(0.082392200)) - odd2;

  return {even0 + odd0, even1 + odd1, even2 + odd2, even3 + odd3,
          even3 - odd3, even2 - odd2, even1 - odd1, even0 - odd0};
}

class Idct {
 public:
  explicit Idct(const QuantTable& quant) {
    const hn::RebindToUnsigned<D16> du;
    for (int row = 0; row < 8; ++row) {
      // With the 4 of kAanScales and the 8 of the transform, 16 leaves 5 fraction bits.
      steps_[row] = hn::BitCast(D16(), hn::ShiftLeft<4>(hn::LoadDup128(du, &quant[row * 8])));
      scales_[row] = hn::LoadDup128(D16(), &kAanScales[row * 8]);
    }
  }

  // From rows of quantized coefficients to columns of a strip. Samples are rounded and clamped
  // to 8 bits as libjpeg's are, since a flat area would otherwise differ from Pillow's all over.
  HWY_INLINE void operator()(Tile tile, std::int16_t* HWY_RESTRICT columns) const {
    const D16 d;
#pragma GCC unroll 8
    for (int row = 0; row < 8; ++row) {
      tile[row] = hn::MulFixedPoint15(tile[row] * steps_[row], scales_[row]);
    }
    tile = transpose(idct_pass(tile));
    tile[0] = tile[0] + hn::Set(d, 1 << (kIdctFractionBits - 1));
    tile = idct_pass(tile);
#pragma GCC unroll 8
    for (int x = 0; x < 8; ++x) {
      const V16 sample = hn::Min(
          hn::Max(hn::ShiftRight<kIdctFractionBits>(tile[x]), hn::Set(d, -128)), hn::Set(d, 127));
      hn::Store(hn::ShiftLeft<kStripFractionBits>(sample), d, columns + x * kLanes);
    }
  }

 private:
  Tile steps_;
  Tile scales_;
};

}  // namespace infeed::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
