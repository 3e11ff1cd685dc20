#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "infeed/dataset.h"
#include "infeed/fields.h"

namespace infeed {

/// The columns to look at. One that is left out is chosen by its name and its first values.
struct Roles {
  std::optional<std::string> image{};
  std::optional<std::string> label{};
  std::optional<std::string> text{};
  std::optional<std::filesystem::path> root{};  ///< Of the files that `image` or `audio` names.
  std::optional<std::string> audio{};
};

/// Fills in the roles that some column fits. Throws ConfigError, or DataError if no record is
/// valid.
Roles find_roles(const Dataset& data, Roles given = {});

struct InspectOptions {
  Roles roles{};
  std::shared_ptr<const Tokenizer> tokenizer{};  ///< Without one, texts are measured in characters.
  int max_length = 128;
  bool check = false;  ///< Reads and decodes every record, rather than a sample.
  /// Called now and then. It may throw, to give up.
  std::function<void(std::int64_t done, std::int64_t total)> on_progress{};
  int sample_rate = 16000;  ///< At which clips would be staged.
};

struct Spread {
  std::int64_t least = 0;
  std::int64_t median = 0;
  std::int64_t percentile_95 = 0;
  std::int64_t most = 0;
};

/// Of the clips that were sampled.
struct ClipFacts {
  struct Bucketing {
    std::vector<double> seconds;  ///< As a loader would choose them.
    double padding_fraction;
  };

  double hours = 0;                                 ///< Of all the records, by that sample.
  std::vector<std::pair<int, std::int64_t>> rates;  ///< Each with its number of clips.
  Spread milliseconds;
  std::vector<std::pair<double, std::int64_t>>
      histogram;                      ///< The clips up to so many seconds, in steps.
  std::vector<Bucketing> bucketings;  ///< For 1, 2, 4, 8 and 16 buckets.
  std::int64_t overstated = 0;        ///< Clips whose manifest tells of more than they have.
};

struct Inspection {
  struct BadRecord {
    std::int64_t record;
    std::string place;  ///< Its file, and its line or key.
    std::string cause;
  };

  std::string format;
  std::int64_t records = 0;
  std::vector<std::pair<std::string, std::string>>
      columns;  ///< Each name, and the kind of its values.
  Roles roles;
  std::int64_t sampled = 0;   ///< The records that the figures below come from,
  std::int64_t labelled = 0;  ///< but for the classes, which come from this many.
  std::vector<std::pair<std::string, std::int64_t>> classes;  ///< Commonest first.
  Spread widths;
  Spread heights;
  Spread lengths;                  ///< In tokens, the special ones included, or in characters.
  double cut_share = 0;            ///< Of the texts, by `max_length`.
  std::int64_t staging_bytes = 0;  ///< For all the records' images, and tokens.
  std::int64_t source_bytes = 0;   ///< Of all their images and texts, as they are stored.
  std::vector<BadRecord> bad;      ///< Of those that were read.
  ClipFacts clips;
};

/// Tells what a data set holds. Throws ConfigError.
Inspection inspect(const Dataset& data, const InspectOptions& options = {});

}  // namespace infeed
