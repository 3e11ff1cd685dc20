#include <fmt/format.h>

#include <cmath>

#include "base/clock.h"
#include "base/words.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "cli/speed.h"
#include "cli/terminal.h"
#include "infeed/infeed.h"
#include "staging/budget.h"

namespace infeed::cli {
namespace {

Json json_of(const Speed& speed) {
  return {{"samples_per_second", speed.per_second()},
          {"samples_per_core_second", speed.per_core_second()},
          {"seconds", speed.seconds}};
}

void print(const Speed& speed, std::string_view title, std::string_view noun) {
  fmt::print("{:<13}{:>9} {}s/s  {:>9} per core\n", title,
             with_commas(std::llround(speed.per_second())), noun,
             with_commas(std::llround(speed.per_core_second())));
}

std::string describe_work(const Input& input, const BenchFlags& flags, int threads) {
  return fmt::format("{}, on {} with {}",
                     input.has_tokens() ? fmt::format("{} tokens each", input.flags.max_length)
                     : input.has_clips()
                         ? fmt::format("LogMel of {} s each", input.flags.clip_seconds)
                         : fmt::format("RandomResizedCrop({}) and flip", flags.size),
                     counted(threads, "thread"), simd_target());
}

// A stream stages nothing, so all its passes are alike.
int bench_stream(const Input& input, const CommonFlags& common, const BenchFlags& flags,
                 Loader loader) {
  const double start = seconds_now();
  loader.batch(0);
  const double first_batch_seconds = seconds_now() - start;
  const Speed speed = time_stream(loader, flags.seconds);
  const Stats stats = loader.stats();
  if (common.json) {
    print_json({{"records", input.records()},
                {"threads", stats.threads},
                {"simd", simd_target()},
                {"stream",
                 {{"lanes", loader.lanes()},
                  {"first_batch_seconds", first_batch_seconds},
                  {"bottleneck", name_of(stats.bottleneck)}}},
                {"first_epoch", json_of(speed)},
                {"later_epochs", json_of(speed)},
                {"staged_records", 0},
                {"staged_bytes", 0},
                {"skipped", stats.skipped.size()}});
    return kFine;
  }
  fmt::print("A stream of about {} in {}, {}\n", counted(input.records(), input.noun()),
             counted(loader.lanes(), "lane"), describe_work(input, flags, stats.threads));
  fmt::print("{:<13}{:>9.2f} s\n", "first batch", first_batch_seconds);
  print(speed, "then", input.noun());
  fmt::print("{:<13}{:>9}\n", "bottleneck", name_of(stats.bottleneck));
  if (!stats.skipped.empty()) fmt::print("{:<13}{:>9}\n", "skipped", stats.skipped.size());
  return kFine;
}

}  // namespace

int bench(const Input& input, const CommonFlags& common, const BenchFlags& flags) {
  const Dataset& data = input.data;
  const Field field =
      input.is_for_language_model()
          ? input.language_field()
          : input.main_field({transforms::RandomResizedCrop{{flags.size, flags.size}},
                              transforms::RandomHorizontalFlip{}});
  const LoaderOptions options{.batch_size = flags.batch_size,
                              .shuffle = true,
                              .last = Last::kShort,
                              .world_size = 1,
                              .threads = common.threads.value_or(usable_cores()),
                              .stage_bytes = parse_stage_size(flags.stage),
                              .stage_dir = input.flags.open.stage_dir,
                              .on_error = flags.skip ? OnError::kSkip : OnError::kRaise};
  if (const Stream* stream = input.stream())
    return bench_stream(input, common, flags, Loader(*stream, {{"", field}}, options));
  const Speed before = Speed::so_far();  // Packed text is tokenized when the loader is built.
  Loader loader(data, {{"", field}}, options);
  const Speed first = Speed::since(before, time_first_epoch(loader).rows);
  const Speed later = time_later_epochs(loader, flags.epochs - 1);
  const Stats stats = loader.stats();
  if (!stats.stage_dir_trouble.empty())
    complain("--stage-dir cannot be written: " + stats.stage_dir_trouble);

  if (common.json) {
    print_json({{"records", data.size()},
                {"threads", stats.threads},
                {"simd", simd_target()},
                {"first_epoch", json_of(first)},
                {"later_epochs", json_of(later)},
                {"staged_records", stats.staged_records},
                {"staged_bytes", stats.staged_bytes},
                {"skipped", stats.skipped.size()}});
    return kFine;
  }
  fmt::print("{}, {}\n",
             counted(data.size(), input.is_for_language_model() ? "record" : input.noun()),
             describe_work(input, flags, stats.threads));
  print(first, "first epoch", input.noun());
  print(later, "later epochs", input.noun());
  fmt::print("{:<13}{:>9} {}s in {}\n", "staged", with_commas(stats.staged_records), input.noun(),
             in_binary_units(static_cast<double>(stats.staged_bytes)));
  if (!stats.skipped.empty()) fmt::print("{:<13}{:>9}\n", "skipped", stats.skipped.size());
  return kFine;
}

}  // namespace infeed::cli
