#include "loader/config.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "base/host_limits.h"
#include "base/log.h"
#include "base/overloaded.h"
#include "base/words.h"
#include "infeed/host.h"
#include "loader/launcher.h"
#include "loader/make_sampler.h"
#include "stream/stream_impl.h"

namespace infeed {
namespace {

constexpr int kMostThreads = 4096;

// A loop still holds one batch when it is handed the next.
constexpr int kStepsInUse = 2;

RankRows own_rows(const LoaderOptions& options) {
  const bool complete = options.world_size == 1 || (options.rank && options.world_size);
  const RankInfo found =
      resolve_rank(options.rank, options.world_size, complete ? RankInfo() : launcher_rank());
  if (!found.origin.empty()) {
    log(LogLevel::kInfo,
        fmt::format("This is rank {} of {}, by {}.", found.rank, found.world_size, found.origin));
  }
  RankRows own{found.rank, found.world_size, options.further_ranks};
  for (const int rank : own.further_ranks) {
    if (rank < 0 || rank >= own.world_size || own.world_size < own.ranks()) {
      fail<ConfigError>("further_ranks has {}, but there are only {}.", rank,
                        counted(own.world_size, "rank"));
    }
  }
  return own;
}

void check_shared(std::int64_t rows, int world_size) {
  if (rows % world_size == 0) return;
  fail<ConfigError>("global_batch_size is {}, which {} ranks cannot share equally. Use {}.", rows,
                    world_size, round_up(rows, world_size));
}

// The largest, if the buckets have their own.
template <class Bucket>
std::optional<std::int64_t> rows_of_buckets(const LoaderOptions& options, int world_size) {
  const auto* buckets = std::get_if<std::vector<Bucket>>(&options.buckets);
  if (buckets == nullptr ||
      std::ranges::none_of(*buckets, [](auto& one) { return one.global_batch_size.has_value(); }))
    return std::nullopt;
  if (options.batch_size || options.global_batch_size)
    fail<ConfigError>("The buckets have their own batch sizes. Leave the loader's out.");
  std::int64_t largest = 0;
  for (const Bucket& bucket : *buckets) {
    const std::int64_t rows = bucket.global_batch_size.value_or(0);
    check_count("A bucket's global batch size", rows, kMostRows);
    check_shared(rows, world_size);
    largest = std::max(largest, rows);
  }
  return largest;
}

std::int64_t global_rows(const LoaderOptions& options, int world_size) {
  if (const auto rows = rows_of_buckets<SizeBucket>(options, world_size)) return *rows;
  if (const auto rows = rows_of_buckets<ImageBucket>(options, world_size)) return *rows;
  if (options.batch_size.has_value() == options.global_batch_size.has_value()) {
    fail<ConfigError>(
        "Give either batch_size (this rank's rows) or global_batch_size (all ranks').");
  }
  check_count("batch_size", options.batch_size, kMostRows / world_size);
  check_count("global_batch_size", options.global_batch_size, kMostRows);
  const std::int64_t rows =
      options.global_batch_size.value_or(options.batch_size.value_or(0) * world_size);
  check_shared(rows, world_size);
  return rows;
}

// There it would be taken for a class, and shift the numbers of the others.
void check_stage_dir(const std::filesystem::path& folder, const Table& table) {
  if (folder.empty()) fail<ConfigError>("stage_dir is empty. Give it a folder, or leave it out.");
  if (table.summary().medium != Medium::kFiles) return;
  std::error_code ignored;
  const std::string& location = table.summary().location;
  const std::string inside =
      std::filesystem::weakly_canonical(std::filesystem::absolute(folder), ignored)
          .lexically_relative(location)
          .string();
  if (!inside.empty() && !inside.starts_with('.')) {
    fail<ConfigError>("stage_dir {} is inside the data set {}. Choose a folder outside it.",
                      folder.string(), location);
  }
}

std::vector<Blend::Part> parts_of(const LoaderData& data) {
  return std::visit(Overloaded{[](const Blend& blend) { return blend.parts(); },
                               [](const auto& one) { return std::vector<Blend::Part>{one}; }},
                    data);
}

}  // namespace

LoaderConfig::LoaderConfig(const LoaderData& data, const std::vector<NamedField>& fields,
                           LoaderOptions given, std::shared_ptr<const Sampler> own_sampler)
    : options(std::move(given)),
      has_options(own_sampler == nullptr),
      own(own_rows(options)),
      global_batch_size(global_rows(options, own.world_size)),
      sampler(std::move(own_sampler)) {
  if (options.stage_bytes.value_or(0) < 0) {
    fail<ConfigError>("stage must be a size, not {}.", options.stage_bytes.value_or(0));
  }
  const std::vector<Blend::Part> given_parts = parts_of(data);
  if (options.stage_dir) {
    for (const Blend::Part& part : given_parts)
      check_stage_dir(*options.stage_dir, sample_of(part).table());
    options.stage_dir = std::filesystem::absolute(*options.stage_dir);
  }
  check_count("threads", options.threads, kMostThreads);
  if (const auto* one = std::get_if<Dataset>(&data); one != nullptr && one->size() == 0 && !sampler)
    fail<ConfigError>("The data set has no records. Check select() and split().");
  parts = make_parts(given_parts, fields, options);
  if (!sampler) choose_sampler(data, fields);
  if (!has_options && !parts[0].preparers.empty())
    fail<ConfigError>("{} plans its own rows, so it takes no sampler.",
                      parts[0].preparers[0]->facts().field);

  const FieldWriters& writers = parts[0].writers;
  for (std::size_t field = 0; field < fields.size(); ++field) {
    const std::string& name = fields[field].name;
    for (const RowSpec& output : writers[field]->outputs()) {
      outputs.push_back(output);
      names.push_back(
          fmt::format("{}{}{}", name, name.empty() || output.name.empty() ? "" : ".", output.name));
    }
    prefers_batches = prefers_batches || writers[field]->prefers_batches();
  }
  options.weights = {};  // The sampler has all that it needs of them.
  if (!options.mix.empty()) mixer.emplace(options.mix, outputs);
  for (const Blend::Part& part : given_parts) {
    for (const ColumnView& column : sample_of(part).table().columns())
      prefers_batches = prefers_batches || column.source().summary().medium == Medium::kCode;
    const auto* stream = std::get_if<Stream>(&part);
    has_streams = has_streams || stream != nullptr;
    has_remote_streams =
        has_remote_streams || (stream != nullptr && stream->impl().corpus().facts().is_remote);
  }
  size_buffers();
}

void LoaderConfig::choose_sampler(const LoaderData& data, const std::vector<NamedField>& fields) {
  const SamplerRequest request{fields, options, own, global_batch_size};
  check_sampling(request, parts, std::holds_alternative<Dataset>(data));
  lay_out_rows(parts, options);
  sampler = std::visit(
      Overloaded{[&](const Dataset&) { return make_sampler(request, parts[0]); },
                 [&](const Stream& stream) { return make_sampler(request, stream, parts[0]); },
                 [&](const Blend& blend) { return make_sampler(request, blend, parts); }},
      data);
  if (const auto* in_buckets = dynamic_cast<const BucketSampler*>(sampler.get()))
    buckets = in_buckets->buckets();
}

BucketShape LoaderConfig::bucket_shape(int bucket) const {
  if (buckets.empty()) return {};
  if (buckets[bucket].seconds) return {.seconds = buckets[bucket].seconds};
  return buckets[bucket].size ? BucketShape{.size = buckets[bucket].size}
                              : BucketShape{buckets[bucket].length};
}

std::vector<StepShape> LoaderConfig::step_shapes() const {
  if (buckets.empty()) return {sampler->usual_shape()};
  std::vector<StepShape> shapes;
  shapes.reserve(buckets.size());
  for (int number = 0; const LengthBucket& bucket : buckets)
    shapes.push_back(
        {options.stack, bucket.global_batch_size / own.world_size * own.ranks(), number++});
  return shapes;
}

std::vector<std::int64_t> LoaderConfig::tensor_shape(std::size_t output,
                                                     const StepShape& step) const {
  std::vector<std::int64_t> sides{step.rows};
  if (options.stack > 1) sides.insert(sides.begin(), step.batches);
  std::ranges::copy(outputs[output].shape_in(bucket_shape(step.bucket)), std::back_inserter(sides));
  return sides;
}

std::vector<std::vector<std::int64_t>> LoaderConfig::tensor_shapes(std::size_t output) const {
  std::vector<std::vector<std::int64_t>> shapes;
  for (const StepShape& step : step_shapes()) shapes.push_back(tensor_shape(output, step));
  return shapes;
}

std::size_t LoaderConfig::tensor_bytes(std::size_t output) const {
  std::size_t bytes = 0;
  for (const StepShape& step : step_shapes())
    bytes = std::max<std::size_t>(
        bytes, outputs[output].in_bucket(bucket_shape(step.bucket)).bytes() * step.size());
  return bytes;
}

void LoaderConfig::size_buffers() {
  double bytes = 1;
  std::int64_t rows = 1;
  for (const StepShape& step : step_shapes()) {
    double own_bytes = 0;
    for (const RowSpec& output : outputs)
      own_bytes += static_cast<double>(output.in_bucket(bucket_shape(step.bucket)).bytes()) *
                   static_cast<double>(step.size());
    if (own_bytes >= bytes) std::tie(bytes, rows) = std::pair(own_bytes, step.size());
  }
  const double row_bytes = bytes / static_cast<double>(rows);
  const auto available = static_cast<double>(HostLimits().available_memory());
  if (bytes * (kStepsInUse + 1) > available) {
    fail<ConfigError>(
        "A step of {} takes {} ({} a row), and {} steps are in memory at once, but only {} is "
        "available. Use a batch of at most {}, smaller rows or a narrower dtype.",
        counted(rows, "row"), in_binary_units(bytes), in_binary_units(row_bytes), kStepsInUse + 1,
        in_binary_units(available),
        with_commas(static_cast<std::int64_t>(available / row_bytes / (kStepsInUse + 1)) /
                    options.stack));
  }
  step_bytes = static_cast<std::int64_t>(bytes);

  // Enough to ride out a slow record, and to give every thread a few rows. Very many threads take
  // more at a time.
  const std::int64_t threads = options.threads.value_or(usable_cores());
  const double wanted = static_cast<double>(
      std::max<std::int64_t>(3, divide_up(std::max(8 * threads, threads * threads / 8), rows)));
  steps_ahead = static_cast<int>(std::clamp(available / 2 / bytes - kStepsInUse, 1.0, wanted));
}

std::int64_t LoaderConfig::records() const {
  std::int64_t records = 0;
  for (const LoaderPart& part : parts)
    records += part.data.table().summary().streamed ? 0 : part.data.size();
  return records;
}

std::int64_t LoaderConfig::buffer_bytes() const { return step_bytes * (steps_ahead + kStepsInUse); }

}  // namespace infeed
