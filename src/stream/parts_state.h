#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "stream/lane_reader.h"

// What a LoaderState's `parts` holds. docs/formats.md has the format.
namespace infeed {

struct LaneState {
  std::int64_t batch = 0;
  std::int64_t rows = 0;    // That the lane has given before that global batch.
  LaneBookmark bookmark{};  // At or before that row.
};

struct PartState {
  std::uint64_t fingerprint = 0;  // Of a stream's files, or of a data set's records.
  std::int64_t count = 0;         // Of those.

  // The rest is of a stream.
  std::int64_t lanes = 0;
  std::int64_t bytes = 0;
  std::uint64_t choices = 0;
  std::string sketch{};
  std::map<std::string, std::string> commits{};
  std::optional<std::int64_t> rows_per_pass{};
  std::map<std::int64_t, LaneState> places{};  // By lane.
};

struct PartsState {
  // Throws ConfigError.
  static PartsState of(const LoaderState& state);

  std::string to_text() const;

  std::vector<PartState> parts;
  std::vector<Blend::Phase> phases;  // Those that have begun.
};

}  // namespace infeed
