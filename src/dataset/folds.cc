#include "dataset/folds.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace infeed {
namespace {

std::size_t records_in(const RecordSets& sets) {
  std::size_t count = 0;
  for (const auto& set : sets) count += set.size();
  return count;
}

}  // namespace

std::vector<int> deal_records(RecordSets strata, int folds, Random& random) {
  std::vector<int> assigned(records_in(strata));
  shuffle(strata, random);
  for (std::size_t dealt = 0; auto& records : strata) {
    shuffle(records, random);
    for (const std::int64_t record : records) assigned[record] = static_cast<int>(dealt++ % folds);
  }
  return assigned;
}

// The largest group first, each to the fold where it adds least to the squares of the strata's
// shares, and among such folds to the smallest.
std::vector<int> deal_groups(RecordSets groups, const RecordSets& strata, int folds,
                             Random& random) {
  std::vector<std::size_t> stratum_of(records_in(strata));
  for (std::size_t stratum = 0; stratum < strata.size(); ++stratum) {
    for (const std::int64_t record : strata[stratum]) stratum_of[record] = stratum;
  }
  shuffle(groups, random);
  std::ranges::stable_sort(groups, std::greater(), [](const auto& group) { return group.size(); });

  std::vector<int> assigned(stratum_of.size());
  std::vector<double> shares(strata.size() * folds);
  std::vector<std::size_t> sizes(folds);
  std::vector<int> numbers(folds);
  std::iota(numbers.begin(), numbers.end(), 0);
  for (const auto& group : groups) {
    std::map<std::size_t, double> own;
    for (const std::int64_t record : group)
      own[stratum_of[record]] += 1 / static_cast<double>(strata[stratum_of[record]].size());
    const int fold = std::ranges::min(numbers, {}, [&](int number) {
      double overlap = 0;
      for (const auto& [stratum, share] : own) overlap += share * shares[stratum * folds + number];
      return std::pair(overlap, sizes[number]);
    });
    for (const auto& [stratum, share] : own) shares[stratum * folds + fold] += share;
    sizes[fold] += group.size();
    for (const std::int64_t record : group) assigned[record] = fold;
  }
  return assigned;
}

}  // namespace infeed
