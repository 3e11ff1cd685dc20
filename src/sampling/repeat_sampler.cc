#include "sampling/repeat_sampler.h"

#include <algorithm>

#include "base/arithmetic.h"

namespace infeed {

// The last block also takes an odd full draw and the short one, which would have no partners.
std::int64_t draw_in_row(std::int64_t row, std::int64_t global_batch_size, std::int64_t repeats) {
  const std::int64_t full_draws = global_batch_size / repeats;
  const std::int64_t last_block = std::max<std::int64_t>(full_draws / 2 - 1, 0);
  if (const std::int64_t block = row / (2 * repeats); block < last_block)
    return 2 * block + row % 2;
  row -= 2 * repeats * last_block;
  const std::int64_t full = full_draws - 2 * last_block;
  const std::int64_t rows_with_short = global_batch_size % repeats * (full + 1);
  return 2 * last_block +
         (row < rows_with_short ? row % (full + 1) : (row - rows_with_short) % full);
}

RepeatSampler::RepeatSampler(const Options& options)
    : LaneSampler(options),
      draws_per_batch_(divide_up(sequence_.global_batch_size, sequence_.repeats)) {}

SampledIndex RepeatSampler::at(const RowPosition& position) const {
  const std::int64_t draw =
      draw_in_row(position.row, sequence_.global_batch_size, sequence_.repeats);
  return drawn(position, lanes_.shuffle ? record_from_lanes(position, draw)
                                        : record_in_order(position, draw));
}

std::uint64_t RepeatSampler::key_of(const RowPosition& position, std::int64_t record) const {
  return RecordSampler::key_of(position, record);  // NOLINT(bugprone-parent-virtual-call)
}

// A partly filled last batch shows only some of its draws, so the next pass starts with them again.
std::int64_t RepeatSampler::record_in_order(const RowPosition& position, std::int64_t draw) const {
  const std::int64_t rows_per_step = sequence_.global_batch_size * sequence_.stack;
  const std::int64_t whole_batches = lanes_.records / rows_per_step * sequence_.stack;
  const std::int64_t draws_per_pass = std::max<std::int64_t>(whole_batches * draws_per_batch_, 1);
  const __int128_t before = static_cast<__int128_t>(position.pass) * draws_per_pass;
  return static_cast<std::int64_t>((before + position.batch * draws_per_batch_ + draw) %
                                   lanes_.records);
}

// The lanes need not divide a batch's draws, yet each must give as many as any other. So of every
// `lanes` batches, the batch of phase p gives its draw d the slot d * lanes + p, and each lane owns
// a run of `draws_per_batch_` slots.
std::int64_t RepeatSampler::record_from_lanes(const RowPosition& position,
                                              std::int64_t draw) const {
  const std::int64_t lanes = lanes_.count;
  const std::int64_t phase = (position.batch + position.pass % lanes) % lanes;
  const std::int64_t cycle = (position.batch + position.pass % lanes) / lanes;
  const std::int64_t slot = draw * lanes + phase;
  const std::int64_t lane = slot / draws_per_batch_;
  const std::int64_t first_slot = lane * draws_per_batch_;
  const auto of_earlier_phases = [&](std::int64_t slots) {
    return slots / lanes * phase + std::min(slots % lanes, phase);
  };
  const std::int64_t before = cycle * draws_per_batch_ +
                              of_earlier_phases(first_slot + draws_per_batch_) -
                              of_earlier_phases(first_slot);
  return lanes_.record(lane, position.pass, before + (slot - first_slot) / lanes);
}

}  // namespace infeed
