#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "base/words.h"
#include "cli/accelerator.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "cli/speed.h"
#include "dataset/format_names.h"
#include "infeed/infeed.h"
#include "sampling/lanes.h"
#include "stream/lane_layout.h"

namespace infeed::cli {
namespace {

constexpr std::int64_t kRowsForEachChip = 128;
constexpr double kBytesOfStreamedRead = 4 << 20;

// For one record.
struct Measured {
  std::int64_t records;
  double first_per_core;
  double later_per_core;
  double source_bytes;
  double staged_bytes;
  double row_bytes;
  bool is_request;  // Text files and Parquet are downloaded whole, and a stream in runs.
};

Measured measure(const Input& input, const CommonFlags& common, const PlanFlags& flags) {
  const double wanted = input.tokenizer ? 50'000 : 1000;
  const Dataset sample =
      input.data.split(std::min(1.0, wanted / static_cast<double>(input.data.size()))).second;
  const Field field = input.main_field({transforms::RandomResizedCrop{{flags.size, flags.size}},
                                        transforms::RandomHorizontalFlip{}});
  const LoaderOptions options{.batch_size = 64,
                              .shuffle = true,
                              .last = Last::kShort,
                              .world_size = 1,
                              .threads = common.threads.value_or(usable_cores()),
                              .on_error = OnError::kSkip};
  const Stream* stream = input.stream();
  LoaderOptions one_lane = options;  // So that little is read that is not used.
  one_lane.lanes = 1;
  const std::vector<NamedField> fields{{"", field}};
  Loader loader =
      stream != nullptr ? Loader(*stream, fields, one_lane) : Loader(sample, fields, options);
  const Speed first = stream != nullptr ? time_stream(loader, 2) : time_first_epoch(loader);
  const Speed later = stream != nullptr ? first : time_later_epochs(loader, 2);
  const Inspection found = inspect(sample, {.roles = input.flags.roles,
                                            .tokenizer = input.tokenizer,
                                            .max_length = input.flags.max_length,
                                            .sample_rate = input.flags.sample_rate});
  const auto each = [&](std::int64_t bytes) {
    return static_cast<double>(bytes) / static_cast<double>(sample.size());
  };
  double row_bytes = 0;
  for (const Tensor& tensor : loader.batch(0).tensors)
    row_bytes += static_cast<double>(tensor.size() * size_of(tensor.dtype)) /
                 static_cast<double>(tensor.shape[0]);
  const Format format = format_named(found.format);
  return {sample.size(),
          first.per_core_second(),
          later.per_core_second(),
          stream != nullptr && found.format != "folder" && !found.roles.root
              ? static_cast<double>(input.stored_bytes()) / static_cast<double>(input.records())
              : each(found.source_bytes),
          stream != nullptr ? 0 : each(found.staging_bytes),
          row_bytes,
          found.format == "folder" || found.roles.root.has_value() ||
              (stream == nullptr && !is_text(format) && !needs_pyarrow(format))};
}

// The share of the records that the busiest host meets.
double largest_share(std::int64_t lanes, std::int64_t hosts) {
  std::int64_t most = 0;
  for (std::int64_t host = 0; host < hosts; ++host)
    most = std::max(most, divide_up((host + 1) * lanes, hosts) - host * lanes / hosts);
  return static_cast<double>(most) / static_cast<double>(lanes);
}

struct Need {
  bool fits() const { return needs <= has.value_or(needs); }

  Json json() const {
    return {{"needs", needs}, {"has", has ? Json(*has) : Json()}, {"fits", fits()}};
  }

  const char* key;
  const char* title;
  double needs;
  std::optional<double> has;
  const char* otherwise;
};

void print(const Measured& measured, std::string_view noun) {
  const auto whole = [](double number) { return with_commas(std::llround(number)); };
  fmt::print("Measured on this machine, with {}, on {}:\n", simd_target(),
             counted(measured.records, noun));
  fmt::print("  first epoch   {} {}s/s per core\n", whole(measured.first_per_core), noun);
  fmt::print("  later epochs  {} {}s/s per core\n", whole(measured.later_per_core), noun);
  fmt::print("  each {:<9}{} stored, {} staged, {} in a batch\n\n", noun,
             in_binary_units(measured.source_bytes), in_binary_units(measured.staged_bytes),
             in_binary_units(measured.row_bytes));
}

void print(std::span<const Need> needs) {
  fmt::print("  {:<34}{:>9}{:>9}\n", "for each host", "needs", "has");
  for (const Need& need : needs) {
    fmt::print(
        "  {:<34}{:>9}{:>9}{}{}\n", need.title,
        need.needs < 1 ? fmt::format("{:.2g}", need.needs) : fmt::format("{:.1f}", need.needs),
        need.has ? fmt::format("{:.1f}", *need.has) : "unknown", need.fits() ? "" : "  ",
        need.fits() ? "" : need.otherwise);
  }
}

}  // namespace

int plan(const Input& input, const CommonFlags& common, const PlanFlags& flags) {
  const Accelerator pod(flags.accelerator);
  if (!std::isfinite(flags.rate) || flags.rate <= 0)
    fail<ConfigError>("--rate must be above 0, not {}.", flags.rate);
  const std::int64_t records = flags.records ? std::llround(*flags.records) : input.records();
  const std::int64_t batch =
      flags.global_batch_size.value_or(kRowsForEachChip * pod.chips * pod.hosts);
  if (batch % pod.hosts != 0) {
    fail<ConfigError>("A global batch of {} does not divide over {} hosts. Use {}.", batch,
                      pod.hosts, round_up(batch, pod.hosts));
  }
  const Stream* stream = input.stream();
  const std::int64_t lanes = stream != nullptr
                                 ? LaneLayout(stream->impl(), {batch, std::nullopt, true, 1}).lanes
                                 : default_lanes(records, batch);
  const Measured measured = measure(input, common, flags);

  const double rate = flags.rate / pod.hosts;
  const double own_records = largest_share(lanes, pod.hosts) * static_cast<double>(records);
  const double staged_gb = own_records * measured.staged_bytes / 1e9;
  const double staging_gb = pod.memory_gb / 2;  // As "auto" takes.
  std::vector<Need> needs{
      {"cores", "cores, later epochs", rate / measured.later_per_core, pod.cores,
       "The chips would wait."},
      {"first_epoch_cores", "cores, first epoch", rate / measured.first_per_core, pod.cores,
       "That epoch would be slower."},
      {"memory_gb", "memory for staging, GB", staged_gb, staging_gb,
       "The rest would be read every epoch."},
      {"network_gbits", "download, first epoch, Gbit/s", rate * measured.source_bytes * 8 / 1e9,
       pod.network_gbits, "That epoch would be slower."},
      {"transfer_gbytes", "transfer to the chips, GB/s", rate * measured.row_bytes / 1e9,
       pod.transfer_gbytes, "The chips would wait."}};

  // A host reads all of each lane that it has rows of, in every pass.
  const double read_rate = flags.rate * largest_share(lanes, pod.hosts);
  if (stream != nullptr) {
    needs = {{"cores", "cores", rate / measured.first_per_core, pod.cores, "The chips would wait."},
             {"network_gbits", "download, Gbit/s", read_rate * measured.source_bytes * 8 / 1e9,
              pod.network_gbits, "The chips would wait."},
             needs.back()};
  }

  const bool is_on_s3 = input.flags.paths.front().starts_with("s3://");
  const ObjectStore store(!flags.store.empty() ? flags.store : is_on_s3 ? "s3" : "gs");
  const double unstaged_share = stream != nullptr ? 1 : std::max(1 - staging_gb / staged_gb, 0.0);
  const double reads_of_record = measured.is_request ? 1
                                 : stream != nullptr ? measured.source_bytes / kBytesOfStreamedRead
                                                     : 0;
  const double first_dollars =
      reads_of_record * own_records * pod.hosts * store.dollars_per_million_reads / 1e6;
  if (measured.is_request) {
    const double reads = store.reads_per_second / pod.hosts;
    needs.push_back({"first_epoch_reads", "reads a second, first epoch", rate, reads,
                     "The store would throttle that epoch."});
    needs.push_back({"reads", "reads a second, later epochs", rate * unstaged_share, reads,
                     "The store would throttle every epoch."});
  }
  const int status = std::ranges::all_of(needs, &Need::fits) ? kFine : kFailedCheck;

  if (common.json) {
    std::vector<std::pair<std::string, Json>> projected{
        {"accelerator", pod.name},    {"hosts", pod.hosts}, {"records", records},
        {"global_batch_size", batch}, {"lanes", lanes},     {"samples_per_host_second", rate}};
    for (const Need& need : needs) projected.emplace_back(need.key, need.json());
    projected.emplace_back("first_epoch_read_dollars", first_dollars);
    projected.emplace_back("later_epoch_read_dollars", first_dollars * unstaged_share);
    const Json figures{{"records", measured.records},
                       {"first_epoch_per_core_second", measured.first_per_core},
                       {"later_epochs_per_core_second", measured.later_per_core},
                       {"source_bytes", measured.source_bytes},
                       {"staged_bytes", measured.staged_bytes},
                       {"row_bytes", measured.row_bytes}};
    print_json({{"measured", figures}, {"projected", object_of(projected)}});
    return status;
  }
  print(measured, input.noun());
  fmt::print("Projected, not measured, for {} on a {}:\n", counted(records, input.noun()),
             pod.name);
  fmt::print("  {} at {} {}s/s each; a global batch of {} in {}\n", counted(pod.hosts, "host"),
             with_commas(std::llround(rate)), input.noun(), with_commas(batch),
             counted(lanes, "lane"));
  print(needs);
  if (measured.is_request) {
    fmt::print(
        "\nEach record is one read. The hosts share the {} reads a second of {}, which grow only "
        "slowly under load.\nThe reads cost ${:.2f} in the first epoch, and ${:.2f} in each later "
        "one.\n",
        with_commas(std::llround(store.reads_per_second)), store.name, first_dollars,
        first_dollars * unstaged_share);
  } else if (stream != nullptr) {
    fmt::print("\nAs a stream it stages nothing. The reads of a pass cost ${:.2f} on {}.\n",
               first_dollars, store.name);
  }
  if (stream != nullptr && lanes < pod.hosts) {
    fmt::print("Hosts share lanes, and so read the same bytes. {}\n",
               LaneLayout::advice(stream->impl().corpus().runs(), pod.hosts));
  }
  fmt::print(
      "\nThis takes a host's physical cores to be like these, and counts half of its memory.\n");
  return status;
}

}  // namespace infeed::cli
