#include "cli/speed.h"

#include <algorithm>
#include <ctime>

#include "base/clock.h"
#include "cli/terminal.h"

namespace infeed::cli {
namespace {

// Later epochs go on for at least this long, since a small data set's are over in no time.
constexpr double kLeastSeconds = 1;

Speed run_epochs(Loader& loader, const std::string& title, int epochs, double least_seconds) {
  const std::int64_t planned = loader.size() * loader.batch_size() * epochs;
  ProgressBar bar(title);
  const Speed start = Speed::so_far();
  std::int64_t rows = 0;
  for (int epoch = 0; epoch < epochs || seconds_now() - start.seconds < least_seconds; ++epoch) {
    for (const Batch& batch : loader.epoch())
      bar.show(std::min(rows += batch.tensors[0].shape[0], planned), planned);
  }
  return Speed::since(start, static_cast<double>(rows));
}

}  // namespace

Speed Speed::so_far() {
  return {0, seconds_now(), static_cast<double>(std::clock()) / CLOCKS_PER_SEC};
}

Speed Speed::since(const Speed& start, double rows) {
  const Speed now = so_far();
  return {rows, now.seconds - start.seconds, now.core_seconds - start.core_seconds};
}

Speed time_stream(Loader& loader, double seconds) {
  ProgressBar bar("streaming");
  Steps steps = loader.repeat();
  steps.next();
  const Speed start = Speed::so_far();
  double rows = 0;
  while (rows == 0 || seconds_now() - start.seconds < seconds) {
    rows += static_cast<double>(steps.next().value().tensors[0].shape[0]);
    bar.show(
        static_cast<std::int64_t>(std::min(seconds_now() - start.seconds, seconds) * 100 / seconds),
        100);
  }
  return Speed::since(start, rows);
}

Speed time_first_epoch(Loader& loader) { return run_epochs(loader, "first epoch", 1, 0); }

Speed time_later_epochs(Loader& loader, int epochs) {
  return run_epochs(loader, "later epochs", epochs, kLeastSeconds);
}

}  // namespace infeed::cli
