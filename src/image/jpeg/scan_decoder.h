#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "image/jpeg/entropy.h"
#include "image/jpeg/mcu_packer.h"
#include "image/jpeg/scan_data.h"

namespace infeed::image::jpeg {

using Predictions = std::array<std::int16_t, 3>;  // The last DC of each component of the scan.

// All that it takes to start decoding at an MCU.
struct EntryPoint {
  std::uint32_t bit;
  std::int32_t mcu;
  Predictions predictions;
  std::int16_t unused = 0;
};

// Cuts a sequential Huffman scan into stretches that can be decoded at once, and checks what comes
// of them. Stretches start at restart markers, at entry points, or else at guessed places: Huffman
// codes soon fall into step, so a stretch that starts anywhere comes to agree with the one before.
class ScanDecoder {
 public:
  // Stops after the last row of MCUs that is wanted, and sees no damage below it.
  void decode(const Parser& parser, McuPacker& out);

  // Of the scan that was last decoded.
  const ScanData& data() const { return data_; }
  std::span<const EntryPoint> entry_points() const { return entry_points_; }

  // Decodes little more than what is wanted, of a scan that was once decoded whole.
  void decode(const Parser& parser, Bytes data, std::span<const EntryPoint> points, McuPacker& out);

 private:
  // The MCUs that are decoded from one entry point.
  struct Segment {
    const EntryPoint* start;
    int first_mcu;
    int end_mcu;
  };

  void begin(const Parser& parser, McuPacker& out);
  void decode_intervals(int first, int end);
  void decode_long_interval(int index);
  std::span<Stretch> guess_stretches(McuStart start, int interval);
  McuStart accept_guesses(std::span<Stretch> stretches, McuStart start, int interval);
  std::optional<int> join(Stretch& earlier, const Stretch& later, int interval);
  void decode_segments(Bytes data);

  std::span<Stretch> new_stretches(std::size_t count);
  void allocate_and_decode(Bytes data, std::span<Stretch> stretches);
  bool predict(DenseBlock* blocks, int mcus);
  void accept(const Stretch& stretch, int first, int count, int first_in_scan, int interval);

  void start_replay(std::int64_t bit);
  bool replay_mcu();
  void check_rest(int interval, std::int64_t bit);
  [[noreturn]] void report_damage(int interval);

  int end_of(int interval) const;
  int whole_mcus(const Stretch& stretch) const;
  bool is_between_mcus(const Stretch& stretch) const;
  DenseBlock* mcu_of(const Stretch& stretch, int mcu) const;

  const Parser* parser_ = nullptr;
  McuPacker* out_ = nullptr;
  int per_interval_ = 0;
  int end_mcu_ = 0;  // Of those that are wanted.
  int at_once_ = 0;  // Stretches.
  StepTables tables_;
  ScanData data_;
  Predictions predictions_{};
  std::vector<EntryPoint> entry_points_;
  std::vector<Segment> segments_;
  std::vector<Stretch> stretches_;
  DenseBlocks blocks_;
  Stretch replay_;  // Goes over data again, an MCU at a time.
  DenseBlocks replayed_;
};

}  // namespace infeed::image::jpeg
