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
  if (!given.staged.possible || work.misses * 10 <= work.rows) return "";
  const bool could_add_folder = given.has_options && given.staged.costly && !given.has_stage_dir;
  if (!given.staging)
    return R"(Staging is off: pass stage="auto" to read and decode each record only once. )";
  if (given.staged.full) {
    return fmt::format("The staging area is full at {}{}{}. ",
                       in_binary_units(static_cast<double>(given.staged.bytes)),
                       given.has_options ? ": give `stage` more memory" : "",
                       could_add_folder ? ", or add a stage_dir on a local disk" : "");
  }
  return fmt::format("These rows were staged as they were made, so later epochs will be faster{}. ",
                     could_add_folder ? ". With a stage_dir, so will later runs" : "");
}

std::string python_advice(Bottleneck bottleneck, const Resources& given) {
  const std::string_view parallel =
      given.serial_code ? " If __getitem__ is thread-safe, give open() parallel=True." : "";
  if (bottleneck == Bottleneck::kCpu) {
    return fmt::format(
        "Most of the time goes to Python code, such as a __getitem__, an Apply or a Lambda. Move "
        "its work to infeed's own fields, or to calls that release the GIL.{}",
        parallel);
  }
  return fmt::format("Most of the time goes to a __getitem__ that waits.{}",
                     given.serial_code ? std::string(parallel)
                                       : fmt::format(" Pass threads={} to have more calls at once.",
                                                     4 * given.threads));
}

std::string storage_advice(const WorkTotals& work, const Resources& given) {
  const double milliseconds =
      work.storage_seconds * 1e3 / static_cast<double>(std::max<std::int64_t>(work.rows, 1));
  if (given.streams) {
    return given.remote ? "The stream's lanes wait for their downloads. Run nearer to the data, or "
                          "keep them with a stage_dir and a size."
                        : "The stream's lanes wait for their files. Move those to a faster disk.";
  }
  if (given.remote) {
    return fmt::format(
        "A row waits {:.1f} ms for its download, though many are under way. Run "
        "nearer to the data, or copy it to a local disk.",
        milliseconds);
  }
  return fmt::format("A read takes {:.1f} ms: {}move the data to a faster disk.", milliseconds,
                     given.has_options ? fmt::format("pass threads={} to have more at once, or ",
                                                     4 * given.threads)
                                       : "");
}

std::string cpu_advice(const Counters& recent, const Resources& given) {
  if (given.threads < given.cores) {
    return fmt::format(
        "Only {} of this rank's {} cores are at work: {}.", given.threads, given.cores,
        given.threads_given ? "leave `threads` out" : "the loader adds more as the loop waits");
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
  const WorkTotals& work = recent.work;
  if (bottleneck == Bottleneck::kTransfer) {
    return fmt::format("Copy fewer bytes: {}.",
                       given.float_images ? "send images as uint8, and normalize them on the device"
                                          : "use smaller rows or narrower dtypes");
  }
  if (bottleneck != Bottleneck::kConsumer) {
    return staging_advice(work, given) +
           (2 * work.python_seconds > work.seconds() ? python_advice(bottleneck, given)
            : bottleneck == Bottleneck::kStorage     ? storage_advice(work, given)
                                                     : cpu_advice(recent, given));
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
