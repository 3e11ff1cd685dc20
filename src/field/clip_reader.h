#pragma once

#include <map>

#include "audio/resampler.h"
#include "field/field.h"

namespace infeed {

// A clip that has been opened, and what one thread keeps for the next.
struct OpenedClip {
  audio::Samples samples;  // At the reader's rate.
  audio::Misstated duration{};

  Datum value;
  audio::Floats decoded;  // Mono, at the clip's own rate.
  audio::Floats resampled;
  audio::Floats inputs;
  ByteBuffer entry;
  std::map<std::pair<int, int>, audio::Resampler> resamplers;  // By their two rates.
};

// Gets a column's clips at one sample rate, from the cache or else from the source. It throws with
// the cause, for the caller to add the record's location.
class ClipReader {
 public:
  // Throws ConfigError.
  ClipReader(const Table& table, const Audio& field);

  const ColumnView& column() const { return column_; }
  const std::optional<StagedKind>& staged_kind() const { return staged_kind_; }

  // The samples last until `clip` is used again. `staged` is of the reader's kind, if it has one.
  void read(std::int64_t record, StagedColumn* staged, Workspace& workspace,
            OpenedClip& clip) const;

  // Makes the clip's entry of a value of the column, and gives the rate that the value has.
  int decode(Datum& value, OpenedClip& clip) const;

  // How many samples `read` would give, from the file's header where that tells.
  std::int64_t measure(std::int64_t record, Cursor& cursor, OpenedClip& clip) const;

  // Whether the field takes a part of a clip that is longer than its seconds.
  bool cuts() const {
    return overlong_ == audio::Overlong::kTruncate || overlong_ == audio::Overlong::kRandomCrop;
  }

  // Otherwise this throws for such a clip.
  void check_fit(std::int64_t samples) const;

 private:
  std::int64_t resampled_length(std::int64_t frames, int own_rate) const;
  void check_early(std::int64_t frames, int own_rate) const;
  void read_staged(std::int64_t record, StagedColumn& staged, Workspace& workspace,
                   OpenedClip& clip) const;
  int decode_mono(Datum& value, audio::Floats& out) const;
  void mix_array(Datum& array, audio::Floats& out) const;

  ColumnView column_;
  std::optional<ColumnView> names_;  // Of the files, under a root.
  int rate_;
  int source_rate_;
  std::int64_t max_bytes_;
  std::optional<std::string> column_of_rates_;
  double seconds_;
  audio::Overlong overlong_;
  bool checks_early_;
  std::optional<StagedKind> staged_kind_;
};

// Of bytes that begin as a sound file does, or an object with "array" and "sampling_rate".
bool is_clip(const Datum& value);

}  // namespace infeed
