#include "staging/admission.h"

#include <algorithm>
#include <cmath>

namespace infeed {

// On a log scale, up from a second saved for each 32 TiB.
int Admission::grade_of(double seconds, std::int64_t bytes) {
  const double worth = seconds / static_cast<double>(std::max<std::int64_t>(bytes, 1));
  const double grade = (std::log2(std::max(worth, 0x1p-45)) + 45) * kGradesPerOctave;
  return std::min(static_cast<int>(grade), kGrades - 1);
}

std::optional<EntryKind> Admission::choose(const Candidate& candidate, std::int64_t room,
                                           std::int64_t records_to_come) {
  // The source is a step on the way to the entry only if its bytes save more than those after it.
  const std::int64_t extra_bytes = candidate.decoded_bytes - candidate.source_bytes;
  const int source_grade = grade_of(candidate.read_seconds, candidate.source_bytes);
  int decoded_grade = grade_of(candidate.decode_seconds, extra_bytes);
  const bool two_steps = extra_bytes > 0 && source_grade > decoded_grade;
  if (two_steps) {
    bytes_by_grade_[source_grade] += candidate.source_bytes;
    bytes_by_grade_[decoded_grade] += extra_bytes;
  } else {
    decoded_grade =
        grade_of(candidate.read_seconds + candidate.decode_seconds, candidate.decoded_bytes);
    bytes_by_grade_[decoded_grade] += candidate.decoded_bytes;
  }
  ++candidates_;
  decoded_bytes_ += candidate.decoded_bytes;

  // The price is the lowest grade for which there is room once all better ones have theirs.
  const double scale = static_cast<double>(records_to_come) / static_cast<double>(candidates_);
  double left = static_cast<double>(room);
  int price = kGrades - 1;
  for (; price > 0; --price) {
    left -= static_cast<double>(bytes_by_grade_[price]) * scale;
    if (left < 0) break;
  }
  if (decoded_grade >= price && candidate.decoded_bytes <= room) return EntryKind::kDecoded;
  if (source_grade >= price && candidate.source_bytes <= room) return EntryKind::kSource;
  return std::nullopt;
}

}  // namespace infeed
