#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace infeed {

/// What sets the pace. With kConsumer, the loader keeps up.
enum class Bottleneck { kStorage, kCpu, kTransfer, kConsumer };

std::string_view name_of(Bottleneck bottleneck);

struct SkippedRecord {
  std::int64_t record = 0;  ///< Of a stream, its number in its file, or -1 where that is unknown.
  std::string path;
  std::string cause;  ///< Of a stream, it begins with the record's line, key or byte.
};

/// What a blend's part, or a stream, has given to all ranks since step 0.
struct PartStats {
  std::int64_t rows = 0;
  double passes = 0;  ///< Over its data. Of a stream, its fraction may be an estimate.
};

/// Rates, fractions and the bottleneck are of the recent past: ten seconds or 200 steps, whichever
/// is longer. They leave out the wait for the very first batch.
struct Stats {
  std::int64_t steps = 0;  ///< Handed over so far.
  double samples_per_second = 0;
  double wait_fraction = 0;      ///< Of the consumer's time, spent waiting for a batch.
  double transfer_fraction = 0;  ///< Of the consumer's time, given to Loader::add_transfer_time.
  Bottleneck bottleneck = Bottleneck::kConsumer;
  std::string advice;
  int threads = 0;  ///< At work now.

  std::int64_t records = 0;
  std::int64_t staged_records = 0;  ///< Of this data set, in memory or the stage_dir, by any rank.
  std::int64_t staged_bytes = 0;
  std::string stage_dir_trouble;       ///< Why nothing more can be kept there, if that is so.
  std::vector<SkippedRecord> skipped;  ///< Each once, by number.
  std::int64_t truncated = 0;          ///< Records so far whose text or clip was cut.
  std::vector<PartStats> parts;

  /// These are of this rank's steps so far. What is cut or skipped when a data set is packed counts
  /// once, from the start and on every rank.
  std::int64_t tokens = 0;  ///< Without the padding.
  double tokens_per_second = 0;
  double padding_fraction = 0;
  std::int64_t cut_tokens = 0;       ///< By `overlong`.
  std::int64_t skipped_records = 0;  ///< `skipped` may list only the first of them.
  std::int64_t rows_without_loss = 0;
  std::int64_t dropped_rows = 0;  ///< Of all ranks in each pass, by Last::kDrop.

  /// The first two count each record of a data set once, and the last counts in every row.
  std::int64_t clamped_boxes = 0;  ///< That reached a little past their photos.
  std::int64_t empty_boxes = 0;    ///< That were dropped, since they had no area.
  std::int64_t excess_boxes = 0;   ///< That were left out, past `max_boxes`.

  /// Of the first Audio field, in this rank's steps so far.
  double audio_seconds = 0;  ///< Without the padding.
  double audio_padding_fraction = 0;
  std::int64_t overstated_durations = 0;  ///< Records whose manifest tells of more than they have.
};

/// A few lines, with the bottleneck and the advice.
std::string to_string(const Stats& stats);

}  // namespace infeed
