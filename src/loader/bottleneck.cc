#include "loader/bottleneck.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/words.h"

namespace infeed {
namespace {

constexpr double kHarmlessWait = 0.05;
constexpr double kHarmlessTransfer = 0.1;

Bottleneck bottleneck_of(const Stats& stats, const WorkTotals& work) {
  if (stats.transfer_fraction > std::max(kHarmlessTransfer, stats.wait_fraction))
    return Bottleneck::kTransfer;
  if (stats.wait_fraction < kHarmlessWait) return Bottleneck::kConsumer;
  return work.storage_seconds > work.compute_seconds ? Bottleneck::kStorage : Bottleneck::kCpu;
}

// Empty if nearly all rows came from cache entries.
std::string staging_advice(const WorkTotals& work, const Resources& given) {
  if (work.misses * 10 <= work.rows) return "";
  if (!given.staging)
    return R"(Staging is off: pass stage="auto" to read and decode each record only once. )";
  if (given.staged.full) {
    return fmt::format(
        "The staging area is full at {}: give `stage` more memory, or add a stage_dir on a local "
        "disk. ",
        in_binary_units(static_cast<double>(given.staged.bytes)));
  }
  return "Records are still being staged, so later epochs will be faster; with a stage_dir, later "
         "runs will start so. ";
}

std::string cpu_advice(const Counters& recent, const Resources& given) {
  if (given.threads < given.cores) {
    return fmt::format("Only {} of this rank's {} cores are at work: leave `threads` out.",
                       given.threads, given.cores);
  }
  const std::string now = fmt::format("This rank has {}", counted(given.cores, "core"));
  // A loop that does next to nothing can never be kept up with.
  if (recent.wait_seconds > 0.95 * recent.seconds) return now + "; more would be faster.";
  const double cores = recent.threads_needed() * std::min(1.0, 1.0 * given.cores / given.threads);
  return fmt::format(
      "{}, and it would take about {:.0f} to keep up. Add cores, or make smaller rows.", now,
      std::max(std::ceil(cores), given.cores + 1.0));
}

std::string advice_for(Bottleneck bottleneck, const Counters& recent, const Resources& given) {
  switch (bottleneck) {
    case Bottleneck::kStorage:
      return fmt::format(
          "{}A read takes {:.1f} ms: pass threads={} to have more at once, or move the data to a "
          "faster disk.",
          staging_advice(recent.work, given),
          recent.work.storage_seconds * 1e3 /
              static_cast<double>(std::max<std::int64_t>(recent.work.rows, 1)),
          4 * given.threads);
    case Bottleneck::kCpu: return staging_advice(recent.work, given) + cpu_advice(recent, given);
    case Bottleneck::kTransfer:
      return "Copy fewer bytes: send uint8 and normalize on the device, or copy the next batch "
             "while this one is in use.";
    case Bottleneck::kConsumer: break;
  }
  return "The loader keeps up, so the model sets the pace.";
}

}  // namespace

Stats make_stats(const Counters& recent, const Resources& resources) {
  Stats stats;
  stats.threads = resources.threads;
  stats.staged_records = resources.staged.records;
  stats.staged_bytes = resources.staged.bytes;
  if (recent.seconds <= 0) {
    stats.advice = "It takes two batches to tell who waits for whom.";
    return stats;
  }
  stats.samples_per_second = static_cast<double>(recent.rows) / recent.seconds;
  stats.wait_fraction = std::min(recent.wait_seconds / recent.seconds, 1.0);
  stats.transfer_fraction = std::min(recent.transfer_seconds / recent.seconds, 1.0);
  stats.bottleneck = bottleneck_of(stats, recent.work);
  stats.advice = advice_for(stats.bottleneck, recent, resources);
  return stats;
}

}  // namespace infeed
