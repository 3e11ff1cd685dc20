#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "staging/area.h"

namespace infeed {

// What it would cost and save to stage one record.
struct Candidate {
  std::int64_t source_bytes;
  std::int64_t decoded_bytes;
  double read_seconds;    // Saved each epoch by keeping either.
  double decode_seconds;  // Saved too by keeping the entry.
};

// Chooses what to keep of each record, so that the room saves the most time. One thread at a time.
//
// It is a knapsack filled as the records come, since nothing is evicted. Those seen so far stand
// for those to come, and give a price: the seconds a byte must save for the room to last exactly.
// Each record then keeps whatever saves the most beyond the price of its bytes.
class Admission {
 public:
  // `records_to_come` counts this one.
  std::optional<EntryKind> choose(const Candidate& candidate, std::int64_t room,
                                  std::int64_t records_to_come);

  // Of the candidates so far, or zero.
  std::int64_t mean_decoded_bytes() const {
    return candidates_ == 0 ? 0 : decoded_bytes_ / candidates_;
  }

 private:
  static constexpr int kGradesPerOctave = 8;
  static constexpr int kGrades = 40 * kGradesPerOctave;

  static int grade_of(double seconds, std::int64_t bytes);

  std::array<std::int64_t, kGrades> bytes_by_grade_{};
  std::int64_t candidates_ = 0;
  std::int64_t decoded_bytes_ = 0;
};

}  // namespace infeed
