#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "stream/corpus.h"

namespace infeed {

// Which runs each lane reads in a pass, and in which order. Runs of like weight form groups with
// one for each lane, so that all lanes end a pass at about the same step. A lane visits its groups
// in a random order that spreads any few turns in a row evenly over the corpus, which may be
// sorted. Stored states resume by its answers, so they must never change.
class Deal {
 public:
  struct Turn {
    std::int64_t number;  // Not every number is a turn.
    std::int64_t run;
  };

  Deal(const Corpus& corpus, const StreamStart& start, std::int64_t lanes);

  std::int64_t runs() const { return runs_; }

  // The numbers of a pass's turns are below this.
  std::int64_t turns(bool shuffled) const;

  // A lane's first turn from `number` on. Without a key there is one lane, in file order.
  std::optional<Turn> next(std::optional<std::uint64_t> key, std::int64_t lane,
                           std::int64_t number) const;

  // By which share of their mean weight the unluckiest lane can fall short of the others.
  double shortfall() const;

 private:
  struct Span {
    std::int64_t first_run;
    std::int64_t runs;
    std::int64_t weight;
    std::int64_t first_place = 0;
  };

  const Span& span_at(std::int64_t place) const;

  std::int64_t first_run_;
  std::int64_t lanes_;
  std::int64_t runs_ = 0;
  std::vector<Span> spans_;  // Heaviest first, if there are several lanes.
};

}  // namespace infeed
