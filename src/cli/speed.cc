#include "cli/speed.h"

#include <algorithm>
#include <ctime>

#include "base/clock.h"
#include "cli/terminal.h"

namespace infeed::cli {
namespace {

// Later epochs go on for at least this long, since a small data set's are over in no time.
constexpr double kLeastSeconds = 1;

double core_seconds_now() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

Speed run_epochs(Loader& loader, const std::string& title, int epochs, double least_seconds) {
  const std::int64_t planned = loader.size() * loader.batch_size() * epochs;
  ProgressBar bar(title);
  const double start = seconds_now();
  const double core_start = core_seconds_now();
  std::int64_t rows = 0;
  for (int epoch = 0; epoch < epochs || seconds_now() - start < least_seconds; ++epoch) {
    for (const Batch& batch : loader.epoch())
      bar.show(std::min(rows += batch.tensors[0].shape[0], planned), planned);
  }
  return {static_cast<double>(rows), seconds_now() - start, core_seconds_now() - core_start};
}

}  // namespace

Speed time_stream(Loader& loader, double seconds) {
  ProgressBar bar("streaming");
  Steps steps = loader.repeat();
  steps.next();
  const double start = seconds_now();
  const double core_start = core_seconds_now();
  double rows = 0;
  while (rows == 0 || seconds_now() - start < seconds) {
    rows += static_cast<double>(steps.next().value().tensors[0].shape[0]);
    bar.show(static_cast<std::int64_t>(std::min(seconds_now() - start, seconds) * 100 / seconds),
             100);
  }
  return {rows, seconds_now() - start, core_seconds_now() - core_start};
}

Speed time_first_epoch(Loader& loader) { return run_epochs(loader, "first epoch", 1, 0); }

Speed time_later_epochs(Loader& loader, int epochs) {
  return run_epochs(loader, "later epochs", epochs, kLeastSeconds);
}

}  // namespace infeed::cli
