#include <fmt/format.h>

#include <algorithm>

#include "base/clock.h"
#include "base/fail.h"
#include "base/words.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "cli/terminal.h"
#include "infeed/infeed.h"

namespace infeed::cli {
namespace {

void check_written(const Stats& stats, const std::string& dir) {
  if (stats.stage_dir_trouble.empty()) return;
  fail<StorageError>(
      "{} cannot be written ({}). Make room or choose another folder, and run this again.", dir,
      stats.stage_dir_trouble);
}

}  // namespace

// Staging is a side effect of an epoch, so this runs one with the least work there can be.
int stage(const Input& input, const CommonFlags& common) {
  constexpr std::int64_t kBatchSize = 256;
  const double start = seconds_now();
  const Dataset& data = input.data;
  const std::string dir = input.flags.open.stage_dir.value();
  const bool is_language = input.is_for_language_model();  // Then building the loader stages it.
  const Field field =
      is_language ? input.language_field() : input.main_field({transforms::CenterCrop{{1, 1}}}, {});
  Loader loader(data, {{"", field}, {"valid", Valid{}}},
                {.batch_size = kBatchSize,
                 .last = Last::kShort,
                 .world_size = 1,
                 .threads = common.threads.value_or(usable_cores()),
                 .stage_bytes = 0,
                 .stage_dir = dir,
                 .on_error = is_language ? OnError::kRaise : OnError::kSkip});
  set_log_handler([](LogLevel, const std::string&) {});  // Bad records are all listed below.
  double next_check = start + 1;
  if (!is_language) {
    ProgressBar bar("staging");
    for (std::int64_t done = 0; const Batch& batch : loader.epoch()) {
      bar.show(done += batch["valid"].shape[0], data.size());
      if (seconds_now() < next_check) continue;
      check_written(loader.stats(), dir);
      next_check = seconds_now() + 5;
    }
  }
  const Stats stats = loader.stats();
  check_written(stats, dir);

  const std::int64_t staged = data.size() - stats.skipped_records;
  const double seconds = seconds_now() - start;
  std::vector<Json> bad;
  for (const auto& [record, path, cause] :
       is_language ? decltype(stats.skipped)() : stats.skipped) {
    complain(fmt::format("{}, record {}: {}. Correct or remove it.", path, record, cause));
    bad.push_back({{"record", record}, {"path", path}, {"cause", cause}});
  }
  if (common.json) {
    print_json({{"records", data.size()},
                {"staged_records", staged},
                {"seconds", seconds},
                {"skipped", bad}});
  } else {
    fmt::print("Staged {} of {} in {:.1f} s. Pass {} as the loader's stage_dir.\n",
               with_commas(staged), counted(data.size(), input.noun()), seconds, printable(dir));
  }
  return bad.empty() ? kFine : kBadData;
}

}  // namespace infeed::cli
