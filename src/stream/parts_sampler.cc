#include "stream/parts_sampler.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/fail.h"
#include "base/random.h"
#include "base/words.h"
#include "sampling/state.h"
#include "stream/recount.h"

namespace infeed {
namespace {

constexpr double kLongestRecount = 60;

std::string in_words(double seconds) {
  const auto rounded = [&](double unit) { return static_cast<std::int64_t>(seconds / unit + 0.5); };
  return seconds < 2 * 3600 ? counted(rounded(60), "minute") : counted(rounded(3600), "hour");
}

std::string describe(const std::vector<Blend::Phase>& phases) {
  std::vector<std::string> texts;
  texts.reserve(phases.size());
  for (const auto& [step, shares] : phases)
    texts.push_back(fmt::format("[{:.6g}] from step {}", fmt::join(shares, ", "), step));
  return fmt::to_string(fmt::join(texts, " and "));
}

}  // namespace

PartsSampler::PartsSampler(const Options& options)
    : data_(options.data),
      sequence_(options.rows.sequence),
      schedule_{0, sequence_.global_batch_size, sequence_.last, sequence_.stack, options.rows.own},
      pairing_(options.rows.pairing),
      cache_(options.cache) {
  using Order = LanePlan::Order;
  const std::vector<Blend::Part>& parts = data_.parts();
  const std::int64_t streams = std::ranges::count_if(
      parts, [](const Blend::Part& part) { return std::holds_alternative<Stream>(part); });
  const Order unshuffled = options.is_blend ? Order::kShuffledAfterFirstPass : Order::kFiles;
  sequence_.lanes = 1;
  for (std::size_t part = 0; part < parts.size(); ++part) {
    const auto* stream = std::get_if<Stream>(&parts[part]);
    const PartUse& use = options.uses[part];
    fingerprints_.push_back(sample_of(parts[part]).table().fingerprint() ^
                            (use.rows ? use.rows->fingerprint() : 0));
    row_tables_.push_back(use.rows);
    streams_.emplace_back();
    if (stream == nullptr) continue;
    LaneLayout::Request layout{sequence_.global_batch_size, options.lanes, sequence_.shuffle,
                               streams};
    if (!use.preparers.empty()) layout.pack = use.preparers[0]->facts().rule.pack;
    streams_.back() = std::make_unique<StreamPart>(
        *stream, StreamPart::Options{layout, sequence_.shuffle ? Order::kShuffled : unshuffled,
                                     make_key(sequence_.seed, part), use.inputs, use.label, cache_,
                                     schedule_.own.world_size / schedule_.own.ranks(),
                                     use.preparers, options.skips});
    sequence_.lanes = std::max(sequence_.lanes, streams_.back()->lanes());
  }
  std::uint64_t fingerprint = options.is_blend ? 1 : 0;
  for (const std::uint64_t of_part : fingerprints_) fingerprint = make_key(fingerprint, of_part);
  sequence_.fingerprint = fmt::format("{:016x}", fingerprint);
}

std::int64_t PartsSampler::first_batch_of(std::int64_t step) const {
  check_step("step", step, kLastStep / 4 / sequence_.global_batch_size / sequence_.stack);
  return step * sequence_.stack;
}

std::int64_t PartsSampler::split_point(std::int64_t /*step*/, std::int64_t index) const {
  if (pairing_ == Pairing::kNone) return index;
  return index + schedule_.position({0, 0, usual_shape()}, index).row % 2;
}

std::uint64_t PartsSampler::mix_key_of(const RowPosition& position) const {
  return make_key(Purpose::kMix, sequence_.seed, position.pass, position.batch, position.row / 2);
}

std::uint64_t PartsSampler::replacement_key(const RowPosition& position) const {
  return make_key(Purpose::kReplace, sequence_.seed, position.pass, position.batch, position.row);
}

PartState PartsSampler::state_of_data_set(std::size_t part) const {
  return {fingerprints_[part], sample_of(data_.parts()[part]).size()};
}

std::vector<Blend::Phase> PartsSampler::phases_before(std::int64_t step) const {
  std::vector<Blend::Phase> phases = data_.phases();
  std::erase_if(phases, [&](const Blend::Phase& phase) { return phase.step >= step; });
  return phases;
}

LoaderState PartsSampler::state(std::int64_t step) const {
  const std::int64_t batch = first_batch_of(step);
  PartsState all{{}, phases_before(step)};
  for (int part = 0; part < std::ssize(streams_); ++part) {
    all.parts.push_back(streams_[part] ? streams_[part]->state(batch, rows_of_own_lanes(part, step))
                                       : state_of_data_set(part));
  }
  LoaderState state = sequence_;
  state.step = step;
  state.parts = all.to_text();
  return state;
}

void PartsSampler::check(const PartsState& saved, std::int64_t step) const {
  if (saved.parts.size() != streams_.size()) {
    fail<ConfigError>(
        "The state has {}, and this loader has {}. Blend the same parts. One that is to join later "
        "can have the weight 0 until then.",
        counted(std::ssize(saved.parts), "part"), streams_.size());
  }
  for (std::size_t part = 0; part < streams_.size(); ++part) {
    const PartState& theirs = saved.parts[part];
    if (streams_[part]) {
      streams_[part]->check(theirs);
    } else if (const PartState own = state_of_data_set(part);
               theirs.lanes != 0 || theirs.fingerprint != own.fingerprint ||
               theirs.count != own.count) {
      fail<ConfigError>(
          "Part {} of the state is {}, and this loader's is another data set of {}, or is packed "
          "otherwise. Blend the same parts in the same order, or start again.",
          part, theirs.lanes != 0 ? "a stream" : "a data set of " + counted(theirs.count, "record"),
          counted(own.count, "record"));
    }
  }
  if (saved.phases == phases_before(step)) return;
  fail<ConfigError>(
      "Up to its step {}, the state has the weights {}, and this blend has {}. Keep those, and "
      "change them from there with .then({}, weights).",
      step, describe(saved.phases), describe(phases_before(step)), step);
}

// Every rank guesses alike, so all lanes are estimated. Only its own need be recounted.
void PartsSampler::find_missing_places(PartsState& saved, std::int64_t step,
                                       Missing missing) const {
  double seconds = 0;
  for (int part = 0; part < std::ssize(streams_); ++part) {
    if (!streams_[part]) continue;
    const LanePlan& plan = streams_[part]->plan();
    const PartState known = saved.parts[part];
    const auto row_of = [&](std::int64_t lane) {
      const auto place = known.places.find(lane);
      const bool is_current =
          place != known.places.end() && place->second.batch == first_batch_of(step);
      return is_current ? place->second.rows : rows_of_any_lane(part, known, step);
    };
    for (const std::int64_t lane : own_lanes(part))
      seconds += seconds_to_recount(plan, known, lane, row_of(lane));
    if (missing != Missing::kEstimate || plan.order == LanePlan::Order::kFiles) continue;
    for (std::int64_t lane = 0; lane < plan.layout.lanes; ++lane) {
      const std::int64_t row = row_of(lane);
      if (seconds_to_recount(plan, known, lane, row) > 0)
        saved.parts[part].places[lane] = {first_batch_of(step), row,
                                          estimated_bookmark(plan, known, row)};
    }
  }
  if (missing != Missing::kRecountIfQuick || seconds <= kLongestRecount) return;
  fail<ConfigError>(
      "The state lacks the places of some of this rank's lanes, and reading up to them again would "
      "take about {}. Pass a list of all ranks' states, or what gather_state() gave. Or pass "
      R"(missing="recount" to wait for that, or missing="estimate" to go on at once from about the )"
      "right place.",
      in_words(seconds));
}

std::int64_t PartsSampler::restore(const LoaderState& state, Missing missing) const {
  if (state.version != kNewestStateVersion) check_same_sequence(state, sequence_);
  LoaderState options = state;  // The parts tell best how these two differ.
  options.fingerprint = sequence_.fingerprint;
  options.lanes = sequence_.lanes;
  check_same_sequence(options, sequence_);
  first_batch_of(state.step);
  PartsState saved = PartsState::of(state);
  check(saved, state.step);
  check_same_sequence(state, sequence_);
  find_missing_places(saved, state.step, missing);
  for (std::size_t part = 0; part < streams_.size(); ++part) {
    if (streams_[part]) streams_[part]->restore(saved.parts[part]);
  }
  on_restore(saved);
  return state.step;
}

std::vector<Warning> PartsSampler::take_warnings() const {
  std::vector<Warning> all;
  for (const auto& stream : streams_) {
    if (stream) std::ranges::move(stream->take_warnings(), std::back_inserter(all));
  }
  if (const auto trouble = cache_ ? cache_->trouble() : std::nullopt;
      trouble && !has_told_of_cache_.exchange(true)) {
    all.push_back({LogLevel::kSlow,
                   fmt::format("Nothing more can be kept in stage_dir ({}). That costs time and "
                               "changes no batch.",
                               *trouble)});
  }
  return all;
}

void PartsSampler::stop() const {
  for (const auto& stream : streams_) {
    if (stream) stream->stop();
  }
}

}  // namespace infeed
