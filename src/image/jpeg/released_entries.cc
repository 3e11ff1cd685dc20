#include "image/jpeg/released_entries.h"

#include <algorithm>
#include <bit>

#include "image/jpeg/coefficient_packer.h"

// Revision 0 differs only in its packed coefficients. After a plane's quantization steps it has
//   u32[rows][groups + 1]  the offset in the image of each group of blocks, and of the row's end
// and a block is
//   i16                    DC << 4 | n, where n is 0 to 8, or 9 for a wide block
//   u8[n]                  the mask, of which a wide block has all 8 bytes
//   i8[bits set]           the coefficients
// and then the patches of a wide block.
namespace infeed::image::jpeg {
namespace {

const std::uint8_t* unpack_released_block(const std::uint8_t* at, DenseBlock& block) {
  const int head = load<std::int16_t>(at);
  const int length = std::min(head & 15, 8);
  std::uint64_t mask = 0;
  std::memcpy(&mask, at + 2, length);
  at += 2 + length;
  block = {{static_cast<std::int16_t>(head >> kDcShift)}};
  for (; mask != 0; mask &= mask - 1)
    block.values[std::countr_zero(mask) + 1] =
        load<std::int8_t>(at++);  // NOLINT(bugprone-signed-char-misuse)
  if ((head & 15) == length) return at;
  for_each_patch(at, [&](int position, std::int16_t value) {
    block.values[std::ranges::find(kZigzagPositions, position) - kZigzagPositions.begin()] = value;
  });
  return at + 1 + *at * kPatchBytes;
}

}  // namespace

void upgrade_entry(ByteBuffer& entry) {
  const ImageHeader header = StagedImage(entry.view()).header();
  if (header.encoding != Encoding::kCoefficients) return;
  CoefficientPacker packer;
  DenseBlocks scratch;
  packer.begin(header);
  for (int i = 0; i < header.plane_count(); ++i) {
    const PlaneHeader& plane = header.planes[i];
    packer.set_quant_table(i, load<QuantTable>(entry.data() + plane.offset));
    const std::uint8_t* offsets = entry.data() + plane.offset + sizeof(QuantTable);
    const int columns = blocks_in(plane.width);
    DenseBlock* const blocks = scratch.reset(columns);
    for (int y = 0; y < blocks_in(plane.height); ++y) {
      const std::uint8_t* at = entry.data() + load<std::uint32_t>(offsets);
      offsets += sizeof(std::uint32_t) * (groups_in(plane.width) + 1);
      for (int x = 0; x < columns; ++x) at = unpack_released_block(at, blocks[x]);
      packer.pack_row(i, y, {blocks, blocks + columns});
    }
  }
  entry.clear();
  entry.append(packer.finish(header.scans).bytes());
}

}  // namespace infeed::image::jpeg
