#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "image/jpeg/dense_block.h"
#include "image/jpeg/step_tables.h"

// The inner loop of Huffman decoding (T.81, F.2.2). Each look-up must wait for the one before it,
// so one core decodes several stretches of the data at once.
namespace infeed::image::jpeg {

// A stretch may pass its end bit by this many bytes, which must be readable.
inline constexpr int kEntropyPadding = StepTables::kMostBlocksAtOnce * kBlockArea * 4 + 24;

// Where an MCU starts.
struct McuStart {
  std::int64_t bit;
  int mcu;
};

// A part of a scan, and how far it has been decoded. The data has no stuffed zeros.
//
// Any bits can be decoded. Where they are not valid, a block's DC lacks its kDcBias.
struct Stretch {
  std::int64_t bit = 0;
  std::int64_t coefficient = 0;  // The next one, counted from the start of `blocks`.

  // It stops at the end of so many MCUs, or a few blocks after the bit.
  int end_mcu = 0;
  std::int64_t end_bit = std::numeric_limits<std::int64_t>::max();

  DenseBlock* blocks = nullptr;    // With room for one more than its MCUs have.
  std::vector<McuStart> passed{};  // Some of the MCUs, every few blocks.
};

// So many stretches keep the processor busy, without vectors and with them.
inline constexpr int kScalarReaders = 4;
inline constexpr int kVectorReaders = 16;

bool has_vector_reader();

// The blocks of all the stretches lie in one array, in their order.
void decode_stretches(const StepTables& tables, const std::uint8_t* data,
                      std::span<Stretch> stretches);

}  // namespace infeed::image::jpeg
