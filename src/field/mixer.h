#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/random.h"
#include "field/field.h"

namespace infeed {

// MixUp (Zhang and others, 2018) and CutMix (Yun and others, 2019), of rows that have been written.
// Immutable, so any thread may call.
class Mixer {
 public:
  // A row's part of each tensor. That of a single label begins with the int64 that its field wrote.
  using Row = std::span<std::byte* const>;

  // Changes the label's spec to shares of the classes. Throws ConfigError.
  Mixer(const std::vector<transforms::Mix>& mixes, std::vector<RowSpec>& outputs);

  // Throws with the cause if the label has no place.
  void check(Row row) const;

  void mix(Row first, Row second, const BucketShape& bucket, std::uint64_t key) const;

  // For a row that has no partner.
  void leave_unmixed(Row row) const;

 private:
  struct Method {
    bool cuts;
    double alpha;
    double smoothing;
    double p;
    std::optional<transforms::Interval> sides{};
    bool corrects_share = true;
  };
  struct Picture {
    std::size_t output;
    RowSpec spec;
  };

  std::optional<std::int64_t> add_methods(const std::vector<transforms::Mix>& mixes);
  std::int64_t label_of(Row row) const;
  double swap_boxes(Row first, Row second, const BucketShape& bucket, const Method& method,
                    double share, Random& random) const;
  void mix_targets(Row first, Row second, double share, double smoothing) const;
  void write_shares(Row row, std::int64_t own, std::int64_t other, double share,
                    double smoothing) const;

  std::vector<Method> methods_;
  std::vector<double> weights_;  // Of those.
  std::vector<Picture> pictures_;
  std::size_t label_ = 0;
  std::int64_t classes_ = 0;
  bool has_several_labels_ = false;  // Then its target is floats already.
};

}  // namespace infeed
