#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "infeed/log.h"
#include "loader/workers.h"

namespace infeed {

// Finding a record's line can take a pass over its file, so that waits until no lock is held.
struct Message {
  LogLevel level;
  std::string text;
  std::optional<std::int64_t> record{};  // Whose location goes in place of the "{}".
  int part = 0;
};
using Messages = std::vector<Message>;

void emit(const LoaderConfig& config, const Messages& messages);

// Counts a loader's tokens and all that it cuts or skips, and warns once of each kind. One thread
// at a time.
class Tally {
 public:
  // It starts with what laying out the data sets lost, and adds the warnings of that.
  Tally(const LoaderConfig& config, Messages& messages);

  void add(const Outcome& outcome, Messages& messages);

  // It needs the stats' rate of samples.
  void fill(Stats& stats) const;

 private:
  void add_skip(const Skip& skip, int part, Messages& messages);
  void add_losses(const Losses& losses, int part, Messages& messages);
  void add_notice(const RecordNotice& given, Messages& messages);

  const LoaderConfig& config_;
  std::map<std::tuple<int, std::int64_t, std::string>, SkippedRecord> skipped_;
  std::int64_t unlisted_ = 0;
  // By notice and part, for each record of a data set.
  std::map<std::pair<Notice, int>, std::vector<bool>> is_counted_;
  std::map<Notice, std::int64_t> counts_;
  std::int64_t cut_tokens_ = 0;
  std::int64_t rows_ = 0;
  PaddedCounts tokens_;
  PaddedCounts audio_;
  std::set<Notice> told_of_;
  bool told_of_overlong_ = false;
};

}  // namespace infeed
