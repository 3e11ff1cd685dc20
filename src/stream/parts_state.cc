#include "stream/parts_state.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/environment.h"
#include "base/fail.h"
#include "sampling/state.h"

namespace infeed {
namespace {

using Numbers = std::vector<std::int64_t>;

constexpr std::size_t kNumbersOfLane = 8;
constexpr std::size_t kNumbersOfRun = 4;

[[noreturn]] void fail_damaged() {
  fail<ConfigError>("The state's parts are damaged. Pass what state_dict() gave, unchanged.");
}

Numbers numbers_of(std::int64_t lane, const LaneState& state) {
  const LaneBookmark& mark = state.bookmark;
  Numbers numbers{lane,        state.batch,   state.rows,
                  mark.row,    mark.pass,     mark.first_row_of_pass,
                  mark.window, mark.next_turn};
  for (const auto& [turn, at] : mark.open_runs)
    numbers.insert(numbers.end(), {turn, at.offset, at.records, at.lines});
  return numbers;
}

LaneState lane_state_in(const Numbers& numbers) {
  constexpr std::size_t kMostOpenRuns = 64;
  if (numbers.size() < kNumbersOfLane || (numbers.size() - kNumbersOfLane) % kNumbersOfRun != 0 ||
      numbers.size() > kNumbersOfLane + kMostOpenRuns * kNumbersOfRun ||
      std::ranges::max(numbers) > kLastStep / 2 || numbers[5] > numbers[3] ||
      numbers[3] > numbers[2] || std::ranges::count_if(numbers, [](std::int64_t one) {
                                   return one < 0;
                                 }) > (numbers[5] == LaneBookmark::kUnknown ? 1 : 0))
    fail_damaged();
  LaneState state{
      numbers[1], numbers[2], {numbers[3], numbers[4], numbers[5], numbers[6], numbers[7]}};
  for (std::size_t at = kNumbersOfLane; at < numbers.size(); at += kNumbersOfRun)
    state.bookmark.open_runs.push_back(
        {numbers[at], {numbers[at + 1], numbers[at + 2], numbers[at + 3]}});
  return state;
}

nlohmann::json json_of(const PartState& part) {
  nlohmann::json json{{"fingerprint", fmt::to_string(part.fingerprint)}, {"count", part.count}};
  if (part.lanes == 0) return json;
  std::vector<Numbers> places;
  places.reserve(part.places.size());
  for (const auto& [lane, state] : part.places) places.push_back(numbers_of(lane, state));
  json.update({{"lanes", part.lanes},
               {"bytes", part.bytes},
               {"choices", fmt::to_string(part.choices)},
               {"sketch", part.sketch},
               {"commits", part.commits},
               {"rows_per_pass", part.rows_per_pass.value_or(0)},
               {"places", places}});
  return json;
}

PartState part_in(const nlohmann::json& json) {
  const auto hash_in = [&](const char* key) {
    return whole_text_as<std::uint64_t>(json.at(key).get<std::string>()).value_or(0);
  };
  PartState part{hash_in("fingerprint"), json.at("count"), json.value<std::int64_t>("lanes", 0)};
  if (part.lanes == 0) return part;
  part.bytes = json.at("bytes");
  part.choices = hash_in("choices");
  json.at("sketch").get_to(part.sketch);
  json.at("commits").get_to(part.commits);
  if (const std::int64_t rows = json.at("rows_per_pass"); rows > 0) part.rows_per_pass = rows;
  for (const Numbers& numbers : json.at("places").get<std::vector<Numbers>>()) {
    LaneState state = lane_state_in(numbers);
    if (numbers[0] >= part.lanes) fail_damaged();
    part.places[numbers[0]] = std::move(state);
  }
  return part;
}

void add_places(const PartState& more, PartState& part) {
  if (more.fingerprint != part.fingerprint || more.choices != part.choices ||
      more.lanes != part.lanes)
    fail<ConfigError>("The states are of different data or lanes. Pass those of one job.");
  if (more.rows_per_pass) part.rows_per_pass = more.rows_per_pass;
  for (const auto& [lane, state] : more.places) {
    LaneState& known = part.places[lane];
    if (std::pair(state.batch, state.bookmark.row) >= std::pair(known.batch, known.bookmark.row))
      known = state;
  }
}

}  // namespace

PartsState PartsState::of(const LoaderState& state) {
  PartsState found;
  try {
    const auto json = nlohmann::json::parse(state.parts);
    for (const nlohmann::json& part : json.at("parts")) found.parts.push_back(part_in(part));
    for (const nlohmann::json& phase : json.at("weights"))
      found.phases.push_back({phase.at(0), phase.at(1).get<std::vector<double>>()});
  } catch (const nlohmann::json::exception&) {
    fail_damaged();
  }
  return found;
}

std::string PartsState::to_text() const {
  nlohmann::json json{{"parts", nlohmann::json::array()}, {"weights", nlohmann::json::array()}};
  for (const PartState& part : parts) json["parts"].push_back(json_of(part));
  for (const auto& [step, shares] : phases)
    json["weights"].push_back(nlohmann::json::array({step, shares}));
  return json.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

bool is_partial(const LoaderState& state) {
  if (state.parts.empty() || state.step == 0) return false;
  return std::ranges::any_of(PartsState::of(state).parts, [&](const PartState& part) {
    return std::ranges::count_if(part.places, [&](const auto& place) {
             return place.second.batch / std::max<std::int64_t>(state.stack, 1) == state.step;
           }) < part.lanes;
  });
}

LoaderState merge_states(const std::vector<LoaderState>& states) {
  if (states.empty()) fail<ConfigError>("The list of states is empty. Give it each rank's.");
  LoaderState merged = states[0];
  if (states.size() == 1) return merged;
  for (const LoaderState& state : states) {
    check_same_sequence(state, merged);
    if (state.step == merged.step) continue;
    fail<ConfigError>("The states are of the steps {} and {}. Pass those of one checkpoint.",
                      merged.step, state.step);
  }
  if (merged.parts.empty()) return merged;
  PartsState all = PartsState::of(merged);
  for (const LoaderState& state : states) {
    const PartsState more = PartsState::of(state);
    if (more.parts.size() != all.parts.size() || more.phases != all.phases)
      fail<ConfigError>("The states are of different blends. Pass those of one job.");
    for (std::size_t part = 0; part < all.parts.size(); ++part)
      add_places(more.parts[part], all.parts[part]);
  }
  merged.parts = all.to_text();
  return merged;
}

}  // namespace infeed
