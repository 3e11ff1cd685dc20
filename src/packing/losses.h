#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "dataset/table.h"
#include "infeed/stats.h"

namespace infeed {

// A record that is left out.
struct Skip {
  Skip(const Table& table, std::int64_t record, const std::string& cause, int given_part = 0);

  int part;  // Of a blend.
  SkippedRecord shown;
  std::string location;  // Of a stream's record, which has no number that lasts.
};

// What was cut or left out of some records when they were laid out in rows.
struct Losses {
  void skip(const Table& table, std::int64_t record, const std::string& cause);
  void add(const Losses& more);
  bool is_empty() const { return skipped_records == 0 && truncated == 0; }

  std::vector<Skip> skipped;  // The first of them.
  std::int64_t skipped_records = 0;
  std::int64_t truncated = 0;
  std::int64_t cut_tokens = 0;   // Of the truncated, and of those skipped for their length.
  std::string first_truncation;  // To warn of.
};

}  // namespace infeed
