#include "stream/deal.h"

#include <algorithm>
#include <bit>
#include <functional>

#include "base/arithmetic.h"
#include "base/random.h"
#include "sampling/permutation.h"

namespace infeed {
namespace {

// The van der Corput sequence with Owen's scrambling: a random permutation of [0, 2**bits) in which
// each aligned block of 2**k numbers has one value in each 2**k-th of the range.
std::int64_t spread(std::int64_t number, int bits, std::uint64_t key) {
  std::uint64_t prefix = 1;
  for (int bit = 0; bit < bits; ++bit)
    prefix =
        prefix << 1 | ((static_cast<std::uint64_t>(number) >> bit ^ mix(key ^ mix(prefix))) & 1);
  return static_cast<std::int64_t>(prefix ^ std::uint64_t{1} << bits);
}

}  // namespace

Deal::Deal(const Corpus& corpus, const StreamStart& start, std::int64_t lanes)
    : first_run_(start.run), lanes_(lanes) {
  if (start.records > 0)
    spans_.push_back(
        {start.run, 1, std::max<std::int64_t>(corpus.run(start.run).weight - start.weight, 1)});
  const std::int64_t first_whole = start.run + std::ssize(spans_);
  for (std::int64_t end = 0; const Corpus::Segment& segment : corpus.facts().segments) {
    const std::int64_t begin = std::max(std::exchange(end, end + segment.runs), first_whole);
    if (begin < end) spans_.push_back({begin, end - begin, segment.weight});
  }
  if (lanes > 1) std::ranges::stable_sort(spans_, std::greater(), &Span::weight);
  for (Span& span : spans_) span.first_place = std::exchange(runs_, runs_ + span.runs);
}

const Deal::Span& Deal::span_at(std::int64_t place) const {
  return *std::prev(std::ranges::upper_bound(spans_, place, {}, &Span::first_place));
}

std::int64_t Deal::turns(bool shuffled) const {
  if (!shuffled) return runs_;
  return static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(divide_up(runs_, lanes_)));
}

std::optional<Deal::Turn> Deal::next(std::optional<std::uint64_t> key, std::int64_t lane,
                                     std::int64_t number) const {
  if (!key) return number < runs_ ? std::optional(Turn{number, first_run_ + number}) : std::nullopt;
  const std::int64_t end = turns(true);
  for (const int bits = std::countr_zero<std::uint64_t>(end); number < end; ++number) {
    const std::int64_t group = spread(number, bits, make_key(*key, lane));
    const std::int64_t place = group * lanes_ + permute(lane, lanes_, make_key(*key, -1, group));
    if (place >= runs_) continue;
    const Span& span = span_at(place);
    return Turn{number, span.first_run + place - span.first_place};
  }
  return std::nullopt;
}

double Deal::shortfall() const {
  double total = 0;
  double least = 0;  // The last of each whole group.
  for (const Span& span : spans_) {
    const std::int64_t lasts = (span.first_place + span.runs) / lanes_ - span.first_place / lanes_;
    total += static_cast<double>(span.runs) * static_cast<double>(span.weight);
    least += static_cast<double>(lasts) * static_cast<double>(span.weight);
  }
  return 1 - least * static_cast<double>(lanes_) / total;
}

}  // namespace infeed
