#include "stream/recount.h"

#include <algorithm>
#include <cmath>

namespace infeed {
namespace {

// Of records that are read and passed over, on one host. All are on the slow side.
constexpr double kLocalBytesPerSecond = 300e6;
constexpr double kRemoteBytesPerSecond = 100e6;
constexpr double kPreparedBytesPerSecond = 50e6;

// That a weight of runs fills. Text has about a token for every four bytes.
double rows_in(const LanePlan& plan, double weight) {
  const Stream::Impl& stream = plan.stream.impl();
  if (plan.preparers.empty() || !plan.preparers[0]->facts().rule.is_packed())
    return stream.records_in(weight);
  const Corpus::Facts& facts = stream.corpus().facts();
  const double bytes_of_token =
      facts.summary.format == "tokens" && facts.options == "uint16" ? 2 : 4;
  return weight * facts.growth * stream.recipe().kept_share / bytes_of_token /
         static_cast<double>(plan.preparers[0]->facts().rule.length);
}

double turns_in(const LanePlan& plan, std::int64_t pass) {
  return static_cast<double>(plan.deal.turns(plan.is_shuffled(pass)));
}

}  // namespace

double seconds_to_recount(const LanePlan& plan, const PartState& saved, std::int64_t lane,
                          std::int64_t row) {
  const Stream::Impl& stream = plan.stream.impl();
  const auto place = saved.places.find(lane);
  const std::int64_t from = place != saved.places.end() ? place->second.bookmark.row : 0;
  double weight = static_cast<double>(row - from) / rows_in(plan, 1);
  // The only lane needs to count one pass, and then part of another.
  if (plan.layout.lanes == 1)
    weight = std::min(weight, plan.layout.total * (saved.rows_per_pass ? 1 : 2));
  const double past_a_window =
      weight * stream.corpus().facts().growth - 2 * static_cast<double>(plan.layout.full_weight);
  if (!plan.preparers.empty()) return std::max(past_a_window, 0.0) / kPreparedBytesPerSecond;
  return std::max(past_a_window, 0.0) /
         (stream.corpus().facts().is_remote ? kRemoteBytesPerSecond : kLocalBytesPerSecond);
}

double passes_at(const LanePlan& plan, const PartState& known, std::int64_t row) {
  const auto rows = static_cast<double>(row);
  if (known.rows_per_pass) return rows / static_cast<double>(*known.rows_per_pass);
  double passes_made = 0;
  double rows_given = 0;
  for (const auto& [lane, state] : known.places) {
    const LaneBookmark& mark = state.bookmark;
    if (mark.pass == 0 && !mark.open_runs.empty()) continue;  // How far it is in those is unknown.
    passes_made += static_cast<double>(mark.pass) +
                   static_cast<double>(mark.next_turn) / turns_in(plan, mark.pass);
    rows_given += static_cast<double>(mark.row);
  }
  if (rows_given > 0) return rows * passes_made / rows_given;
  return rows * static_cast<double>(plan.layout.lanes) / rows_in(plan, plan.layout.total);
}

LaneBookmark estimated_bookmark(const LanePlan& plan, const PartState& known, std::int64_t row) {
  const double passes = std::min(passes_at(plan, known, row), static_cast<double>(row));
  const auto pass = static_cast<std::int64_t>(passes);
  return {
      .row = row,
      .pass = pass,
      .first_row_of_pass = LaneBookmark::kUnknown,
      .next_turn = static_cast<std::int64_t>((passes - std::floor(passes)) * turns_in(plan, pass))};
}

}  // namespace infeed
