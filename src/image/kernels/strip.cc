#include "image/kernels/strip.h"

#include <algorithm>
#include <bit>

#include "image/canvas.h"
#include "image/coefficients.h"
#include "image/kernels/shuffle_tables.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels/strip.cc"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include "image/kernels/idct-inl.h"
#include "image/kernels/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infeed::image::HWY_NAMESPACE {
namespace {

using D8 = hn::Repartition<std::uint8_t, D16>;
constexpr int kVectorBytes = 2 * kLanes;

// A tile is spread this many turns before its IDCT, so that its narrow stores have drained when the
// wide loads ask for them. In each turn, the spreading's scalar work overlaps the IDCT's vectors.
constexpr int kLead = 3;

// One column of blocks of a strip, with their zeros put back.
struct SpreadTile {
  // In zigzag order. Each has a block with VBMI2, and otherwise a quarter of each block.
  HWY_ALIGN std::uint8_t parts[4][kVectorBytes];
  HWY_ALIGN std::int16_t dc[kLanes];  // The first of each block's 8; else zero.
  std::array<const std::uint8_t*, kBlocksPerTile> patches;
  bool wide;
};

// A vector of the block's values that are not zero, from the `first` on.
HWY_INLINE hn::Vec<D8> values_of(const Block& block, int first) {
  const D8 d;
  const hn::RebindToUnsigned<D16> du;
  const auto pairs = hn::PromoteTo(
      du, hn::LoadU(hn::Rebind<std::uint8_t, D16>(), block.values + block.pairs + first / 2));
  const auto codes = hn::And(hn::Or(pairs, hn::ShiftLeft<4>(pairs)), hn::Set(du, 0x0F0F));
  const auto table = hn::LoadDup128(d, reinterpret_cast<const std::uint8_t*>(kNibbleValues.data()));
  const auto small = hn::TableLookupBytes(table, hn::BitCast(d, codes));
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  return {_mm512_mask_loadu_epi8(small.raw, _bzhi_u64(~0ULL, 2 * block.pairs), block.values)};
#else
  const auto is_byte = hn::LoadU(d, &kOnesThenZeros[kBlockArea - 2 * block.pairs + first]);
  return hn::IfVecThenElse(is_byte, hn::LoadU(d, block.values + first), small);
#endif
}

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL
// Highway 1.0 has no names for VBMI's permutations and expansion.
HWY_INLINE void spread(const Block& block, int part, SpreadTile& tile) {
  _mm512_store_si512(tile.parts[part],
                     _mm512_maskz_expand_epi8(block.mask, values_of(block, 0).raw));
}

// Each pair of rows of all the blocks, as kZigzagControls has them.
HWY_INLINE std::array<hn::Vec<D8>, 4> pairs_of_rows(const SpreadTile& tile) {
  const D8 d;
  const auto half = [&](int first_block, int first_pair) HWY_ATTR {
    return hn::Vec<D8>{
        _mm512_permutex2var_epi8(hn::Load(d, tile.parts[first_block]).raw,
                                 hn::Load(d, kZigzagOfTwoBlocks[first_pair / 2].data()).raw,
                                 hn::Load(d, tile.parts[first_block + 1]).raw)};
  };
  return {hn::ConcatLowerLower(d, half(2, 0), half(0, 0)),
          hn::ConcatUpperUpper(d, half(2, 0), half(0, 0)),
          hn::ConcatLowerLower(d, half(2, 2), half(0, 2)),
          hn::ConcatUpperUpper(d, half(2, 2), half(0, 2))};
}
#else
HWY_INLINE void spread(const Block& block, int part, SpreadTile& tile) {
  HWY_ALIGN std::uint8_t packed[kBlockArea];
#pragma GCC unroll 4
  for (int first = 0; first < kBlockArea; first += kVectorBytes) {
    if (first >= 32 && std::popcount(block.mask) <= 32) break;
    hn::Store(values_of(block, first), D8(), packed + first);
  }
  const hn::Full64<std::uint8_t> d;
  const std::uint8_t* values = packed;
#pragma GCC unroll 8
  for (int byte = 0; byte < 8; ++byte) {
    const auto mask = static_cast<std::uint8_t>(block.mask >> 8 * byte);
    const auto control = hn::Load(d, kSpreadControls[mask].data());
    hn::Store(hn::TableLookupBytesOr0(hn::LoadU(d, values), control), d,
              &tile.parts[byte / 2][part * 16 + byte % 2 * 8]);
    values += std::popcount<unsigned>(mask);
  }
}

HWY_INLINE std::array<hn::Vec<D8>, 4> pairs_of_rows(const SpreadTile& tile) {
  const D8 d;
  std::array<hn::Vec<D8>, 4> pairs;
#pragma GCC unroll 4
  for (int pair = 0; pair < 4; ++pair) {
    pairs[pair] = hn::Zero(d);
#pragma GCC unroll 4
    for (int quarter = 0; quarter < 4; ++quarter) {
      const ZigzagControl& control = kZigzagControls[pair][quarter];
      if (!control.used) continue;
      pairs[pair] =
          hn::Or(pairs[pair], hn::TableLookupBytesOr0(hn::Load(d, tile.parts[quarter]),
                                                      hn::LoadDup128(d, control.bytes.data())));
    }
  }
  return pairs;
}
#endif

using Cursors = std::array<const std::uint8_t*, kBlocksPerTile>;

// Takes the next block of each row.
HWY_INLINE void spread_tile(Cursors& cursors, SpreadTile& tile) {
#pragma GCC unroll 4
  for (int part = 0; part < kBlocksPerTile; ++part) {
    const Block block = read_block(cursors[part]);
    cursors[part] = block.end;
    if (HWY_UNLIKELY(block.patches != nullptr)) {
      tile.patches[part] = block.patches;
      tile.wide = true;
    }
    tile.dc[part * 8] = block.dc;
    spread(block, part, tile);
  }
}

HWY_NOINLINE void apply_patches(SpreadTile& spread, std::int16_t* rows) {
  for (int block = 0; block < kBlocksPerTile; ++block) {
    if (spread.patches[block] == nullptr) continue;
    for_each_patch(spread.patches[block], [&](int position, std::int16_t value) {
      rows[position / 8 * kLanes + block * 8 + position % 8] = value;
    });
  }
  spread.patches = {};
  spread.wide = false;
}

// Undoes the zigzag, and leaves `spread` ready for its next use.
HWY_INLINE Tile to_rows(SpreadTile& spread) {
  const D16 d;
  const std::array<hn::Vec<D8>, 4> pairs = pairs_of_rows(spread);
  Tile rows;
#pragma GCC unroll 4
  for (int pair = 0; pair < 4; ++pair) {
    rows[2 * pair] = hn::ShiftRight<8>(hn::ShiftLeft<8>(hn::BitCast(d, pairs[pair])));
    rows[2 * pair + 1] = hn::ShiftRight<8>(hn::BitCast(d, pairs[pair]));
  }
  rows[0] = hn::Or(rows[0], hn::Load(d, spread.dc));
  if (HWY_UNLIKELY(spread.wide)) {
    HWY_ALIGN std::int16_t values[8 * kLanes];
#pragma GCC unroll 8
    for (int row = 0; row < 8; ++row) hn::Store(rows[row], d, values + row * kLanes);
    apply_patches(spread, values);
#pragma GCC unroll 8
    for (int row = 0; row < 8; ++row) rows[row] = hn::Load(d, values + row * kLanes);
  }
  return rows;
}

// Fetches the next strip's blocks from memory a little at a time, while this one is computed.
class Lookahead {
 public:
  Lookahead(const CoefficientPlane& plane, const StripBlocks& blocks) {
    for (int block = 0; block < kBlocksPerTile; ++block) {
      const int row = std::min(blocks.first_row + kBlocksPerTile + block, blocks.end_row - 1);
      next_[block] = plane.group(row, blocks.first_column / kBlocksPerGroup);
      const std::uint8_t* end = plane.group(row, divide_up(blocks.end_column, kBlocksPerGroup));
      strides_[block] = (end - next_[block]) / (blocks.end_column - blocks.first_column) + 1;
    }
  }

  HWY_INLINE void advance() {
#pragma GCC unroll 4
    for (int block = 0; block < kBlocksPerTile; ++block) {
      hwy::Prefetch(next_[block]);
      next_[block] += strides_[block];
    }
  }

 private:
  std::array<const std::uint8_t*, kBlocksPerTile> next_;
  std::array<std::ptrdiff_t, kBlocksPerTile> strides_;
};

template <class D>
HWY_INLINE hn::Vec<D> gather_samples(D d, const std::uint8_t* const* rows, int x) {
  if constexpr (hn::MaxLanes(D()) == 8) {
    return hn::PromoteTo(d, hn::LoadU(hn::Rebind<std::uint8_t, D>(), rows[0] + x));
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, gather_samples(half, rows + hn::MaxLanes(half), x),
                       gather_samples(half, rows, x));
  }
}

// The coefficients at the positions 0, 1, 8 and 9, which are the zigzag's 0, 1, 2 and 4.
HWY_INLINE std::array<std::int64_t, 4> lowest_coefficients(const Block& block) {
  const auto value = [&](int bit) {
    const int before = std::popcount(block.mask & ((1U << bit) - 1));
    return block.value(before) * static_cast<std::int64_t>(block.mask >> bit & 1);
  };
  std::array<std::int64_t, 4> lowest{block.dc, value(0), value(1), value(3)};
  if (HWY_UNLIKELY(block.patches != nullptr)) {
    for_each_patch(block.patches, [&](int position, std::int16_t wide) {
      for (int i = 0; i < 4; ++i) lowest[i] = position == i / 2 * 8 + i % 2 ? wide : lowest[i];
    });
  }
  return lowest;
}

}  // namespace

// The filter that follows is nearly straight within a block, so the samples are set to have the
// block's first moments rather than the means of its quarters.
void reduced_strip(StagedImage image, int plane_index, const StripBlocks& blocks,
                   std::int16_t* HWY_RESTRICT columns) {
  constexpr int kRows = kLanes / 2;
  constexpr std::array<std::int64_t, 4> kGains{4096, 4665, 4665, 5312};  // Over 1 << 15.
  const CoefficientPlane plane(image, image.header().planes[plane_index]);
  std::array<std::int64_t, 4> steps{};
  for (int i = 0; i < 4; ++i) steps[i] = kGains[i] * plane.quant()[i / 2 * 8 + i % 2];
  const int rows = std::min(kRows, blocks.end_row - blocks.first_row);
  std::array<const std::uint8_t*, kRows> cursors{};
  for (int row = 0; row < rows; ++row)
    cursors[row] = plane.seek(blocks.first_row + row, blocks.first_column);

  const auto sample = [](std::int64_t sum) {
    return static_cast<std::int16_t>(std::clamp<std::int64_t>(sum >> (15 - kStripFractionBits),
                                                              -128 * (1 << kStripFractionBits),
                                                              127 << kStripFractionBits));
  };
  for (int column = blocks.first_column; column < blocks.end_column;
       ++column, columns += 2 * kLanes) {
    for (int row = 0; row < rows; ++row) {
      const Block block = read_block(cursors[row]);
      cursors[row] = block.end;
      hwy::Prefetch(block.end + 256);
      std::array<std::int64_t, 4> c = lowest_coefficients(block);
      for (int i = 0; i < 4; ++i) c[i] *= steps[i];
      columns[2 * row] = sample(c[0] + c[1] + (c[2] + c[3]));
      columns[2 * row + 1] = sample(c[0] + c[1] - (c[2] + c[3]));
      columns[kLanes + 2 * row] = sample(c[0] - c[1] + (c[2] - c[3]));
      columns[kLanes + 2 * row + 1] = sample(c[0] - c[1] - (c[2] - c[3]));
    }
  }
}

int strip_height() { return kLanes; }

void strip_from_coefficients(StagedImage image, int plane_index, const StripBlocks& blocks,
                             std::int16_t* HWY_RESTRICT columns) {
  const CoefficientPlane plane(image, image.header().planes[plane_index]);
  const Idct idct(plane.quant());
  Lookahead lookahead(plane, blocks);

  Cursors cursors;
  for (int block = 0; block < kBlocksPerTile; ++block) {
    const int row = std::min(blocks.first_row + block, blocks.end_row - 1);
    cursors[block] = plane.seek(row, blocks.first_column);
  }
  std::array<SpreadTile, kLead + 1> ring;
  for (SpreadTile& tile : ring) {
    hn::Store(hn::Zero(D16()), D16(), tile.dc);
    tile.patches = {};
    tile.wide = false;
  }

  const std::size_t tiles = blocks.end_column - blocks.first_column;
  for (std::size_t turn = 0; turn < tiles + kLead; ++turn) {
    if (turn < tiles) spread_tile(cursors, ring[turn % ring.size()]);
    if (turn < kLead) continue;
    lookahead.advance();
    idct(to_rows(ring[(turn - kLead) % ring.size()]), columns);
    columns += kBlockSide * kLanes;
  }
}

void strip_from_pixels(StagedImage image, int plane, const StripBlocks& blocks,
                       std::int16_t* HWY_RESTRICT columns) {
  const D16 d;
  const int last_row = std::min(blocks.end_row * kBlockSide, image.header().height) - 1;
  std::array<const std::uint8_t*, kLanes> rows;
  for (int y = 0; y < kLanes; ++y) {
    rows[y] = pixel_row(image, plane, std::min(blocks.first_row * kBlockSide + y, last_row));
  }
  for (int column = blocks.first_column; column < blocks.end_column; ++column) {
    Tile tile;
#pragma GCC unroll 8
    for (int y = 0; y < 8; ++y) {
      const V16 samples = gather_samples(d, &rows[y], column * kBlockSide);
      tile[y] = hn::ShiftLeft<kStripFractionBits>(samples - hn::Set(d, 128));
    }
    tile = transpose(tile);
#pragma GCC unroll 8
    for (int x = 0; x < 8; ++x, columns += kLanes) hn::Store(tile[x], d, columns);
  }
}

}  // namespace infeed::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infeed::image {

HWY_EXPORT(strip_height);
HWY_EXPORT(strip_from_coefficients);
HWY_EXPORT(strip_from_pixels);
HWY_EXPORT(reduced_strip);

int strip_height() { return HWY_DYNAMIC_DISPATCH(strip_height)(); }

void reduced_strip(StagedImage image, int plane, const StripBlocks& blocks, std::int16_t* columns) {
  HWY_DYNAMIC_DISPATCH(reduced_strip)(image, plane, blocks, columns);
}

void strip_from_coefficients(StagedImage image, int plane, const StripBlocks& blocks,
                             std::int16_t* columns) {
  HWY_DYNAMIC_DISPATCH(strip_from_coefficients)(image, plane, blocks, columns);
}

void strip_from_pixels(StagedImage image, int plane, const StripBlocks& blocks,
                       std::int16_t* columns) {
  HWY_DYNAMIC_DISPATCH(strip_from_pixels)(image, plane, blocks, columns);
}

}  // namespace infeed::image
#endif
