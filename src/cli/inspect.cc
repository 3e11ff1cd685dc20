#include <fmt/ranges.h>

#include <algorithm>

#include "base/words.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "cli/terminal.h"

namespace infeed::cli {
namespace {

Json json_of(const Spread& spread) {
  return {{"least", spread.least},
          {"median", spread.median},
          {"percentile_95", spread.percentile_95},
          {"most", spread.most}};
}

Json json_of(const ClipFacts& clips) {
  Json json{{"hours", clips.hours},
            {"rates", clips.rates},
            {"milliseconds", json_of(clips.milliseconds)},
            {"histogram", clips.histogram},
            {"overstated", clips.overstated},
            {"buckets", Json::array()}};
  for (const auto& [seconds, padding] : clips.bucketings)
    json["buckets"].push_back({{"seconds", seconds}, {"padding_fraction", padding}});
  return json;
}

Json json_of(const Inspection& found, const Input& input) {
  Json json{{"format", found.format},
            {"records", found.records},
            {"columns", object_of(found.columns)},
            {"sampled", found.sampled},
            {"staging_bytes", found.staging_bytes},
            {"bad", Json::array()}};
  for (const auto& [record, place, cause] : found.bad)
    json["bad"].push_back({{"record", record}, {"place", place}, {"cause", cause}});
  if (input.stream() != nullptr) json["stream"] = {{"bytes", input.stored_bytes()}};
  if (found.roles.label) json["classes"] = object_of(found.classes);
  if (found.roles.image) {
    json["images"] = {{"column", *found.roles.image},
                      {"width", json_of(found.widths)},
                      {"height", json_of(found.heights)}};
  }
  if (found.roles.audio) (json["audio"] = json_of(found.clips))["column"] = *found.roles.audio;
  if (found.roles.text) {
    json["texts"] = {{"column", *found.roles.text},
                     {input.tokenizer ? "tokens" : "characters", json_of(found.lengths)}};
    if (input.tokenizer)
      json["texts"].update(
          {{"max_length", input.flags.max_length}, {"cut_share", found.cut_share}});
  }
  return json;
}

void print_line(std::string_view title, const std::string& text) {
  fmt::print("{:<11}{}\n", title, printable(text));
}

void print_spread(std::string_view title, const Spread& spread) {
  print_line(title, fmt::format("{} to {}; median {}, 95% up to {}", with_commas(spread.least),
                                with_commas(spread.most), with_commas(spread.median),
                                with_commas(spread.percentile_95)));
}

// The commonest and the rarest.
void print_classes(const Inspection& found) {
  constexpr std::size_t kShownAtEachEnd = 5;
  print_line(
      "classes",
      fmt::format(
          "{} in '{}'{}", with_commas(std::ssize(found.classes)), found.roles.label.value_or(""),
          found.labelled < found.records ? ", among " + counted(found.labelled, "record") : ""));
  std::int64_t labels = 0;  // A record may have several.
  for (const auto& [name, count] : found.classes) labels += count;
  for (std::size_t i = 0; i < found.classes.size(); ++i) {
    const bool between = i >= kShownAtEachEnd && i + kShownAtEachEnd < found.classes.size();
    const auto& [name, count] = found.classes[i];
    if (!between)
      print_line("", fmt::format("{:>10} {:5.1f}%  {}", with_commas(count),
                                 100.0 * static_cast<double>(count) /
                                     static_cast<double>(std::max(labels, found.labelled)),
                                 name));
    if (between && i == kShownAtEachEnd) print_line("", fmt::format("{:>10}", "..."));
  }
}

void print_clips(const ClipFacts& clips, bool is_sample) {
  constexpr int kLongestBar = 40;
  if (clips.rates.empty()) return;
  print_line("hours", fmt::format("{}{:.{}f}", is_sample ? "about " : "", clips.hours,
                                  clips.hours < 1 ? 4 : 1));
  for (std::string_view title = "rates"; const auto& [rate, count] : clips.rates)
    print_line(std::exchange(title, ""),
               fmt::format("{} Hz: {}", with_commas(rate), counted(count, "clip")));
  const auto [least, median, most_of_95, most] = clips.milliseconds;
  const auto seconds = [](std::int64_t milliseconds) {
    return static_cast<double>(milliseconds) / 1000;
  };
  print_line("seconds",
             fmt::format("{:.2f} to {:.2f}; median {:.2f}, 95% up to {:.2f}", seconds(least),
                         seconds(most), seconds(median), seconds(most_of_95)));
  const std::int64_t commonest =
      std::ranges::max(clips.histogram, {}, [](const auto& step) { return step.second; }).second;
  for (const auto& [end, count] : clips.histogram)
    print_line("", fmt::format("up to {:<5g}{:>9} {}", end, with_commas(count),
                               std::string(count * kLongestBar / commonest, '#')));
  for (std::string_view title = "padding"; const auto& [lengths, padding] : clips.bucketings)
    print_line(std::exchange(title, ""),
               fmt::format("{:4.1f}% with buckets={}", 100 * padding, lengths));
  if (clips.overstated > 0)
    print_line("durations",
               fmt::format("the manifest overstates {}", counted(clips.overstated, "clip")));
}

void print(const Inspection& found, const Input& input) {
  print_line("format", found.format);
  const bool is_stream = input.stream() != nullptr;
  print_line(
      "records",
      !is_stream
          ? with_commas(found.records)
          : fmt::format("about {}, by a sample of this stream{}", with_commas(found.records),
                        input.stored_bytes() > 0
                            ? " of " + in_binary_units(static_cast<double>(input.stored_bytes()))
                            : ""));
  for (std::string_view title = "columns"; const auto& [name, kind] : found.columns)
    print_line(std::exchange(title, ""), fmt::format("{}: {}", name, kind));
  if (found.roles.label) print_classes(found);
  if (found.roles.image) {
    print_spread("widths", found.widths);
    print_spread("heights", found.heights);
  }
  print_clips(found.clips, found.sampled < found.records);
  if (found.roles.text) print_spread(input.tokenizer ? "tokens" : "characters", found.lengths);
  if (input.tokenizer)
    print_line("cut", fmt::format("{:.1f}% of '{}', at a max_length of {}", found.cut_share * 100,
                                  found.roles.text.value_or(""), input.flags.max_length));
  if (is_stream) {
    print_line("staging", "none, as a stream");
  } else if (found.roles.image || found.roles.audio || input.tokenizer) {
    print_line("staging", in_binary_units(static_cast<double>(found.staging_bytes)) + " of memory");
  } else if (found.roles.text) {
    print_line("staging", "pass --tokenizer for that, and for lengths in tokens");
  }
  print_line("bad", fmt::format("{} of the {} read{}", with_commas(std::ssize(found.bad)),
                                with_commas(found.sampled),
                                found.sampled < found.records ? "; --check reads all" : ""));
  for (const auto& [record, place, cause] : found.bad)
    print_line("", is_stream ? fmt::format("{}: {}.", place, cause)
                             : fmt::format("{}, record {}: {}.", place, record, cause));
}

}  // namespace

int inspect(const Input& input, const CommonFlags& common, bool check) {
  std::optional<ProgressBar> bar("reading");
  Inspection found = infeed::inspect(
      input.data, {input.flags.roles, input.tokenizer, input.flags.max_length, check,
                   [&](std::int64_t done, std::int64_t total) { bar->show(done, total); },
                   input.flags.sample_rate});
  bar.reset();
  if (input.stream() != nullptr) {
    found.staging_bytes = found.staging_bytes / found.records * input.records();
    found.clips.hours *= static_cast<double>(input.records()) / static_cast<double>(found.records);
    found.records = input.records();
  }
  common.json ? print_json(json_of(found, input)) : print(found, input);
  return found.bad.empty() ? kFine : kBadData;
}

}  // namespace infeed::cli
