#include "loader/make_sampler.h"

#include <algorithm>

#include "base/fail.h"
#include "base/log.h"
#include "base/random.h"
#include "base/words.h"
#include "dataset/class_weights.h"
#include "sampling/repeat_sampler.h"
#include "sampling/state.h"
#include "sampling/weighted_sampler.h"
#include "stream/parts_sampler.h"

namespace infeed {
namespace {

bool has_weights(const LoaderOptions& options) {
  return !std::holds_alternative<std::monostate>(options.weights);
}

bool is_random(const LoaderOptions& options) { return options.shuffle || has_weights(options); }

std::int64_t lanes_of(const LoaderOptions& options, std::int64_t records, std::int64_t rows) {
  check_count("lanes", options.lanes, kMostRows);
  if (has_weights(options) && options.lanes > 1)
    fail<ConfigError>("weights draws from all the records, not from lanes. Leave lanes out.");
  if (!options.shuffle || has_weights(options)) return 1;
  const std::int64_t lanes = options.lanes.value_or(default_lanes(records, rows));
  if (rows % lanes != 0 || lanes > records) {
    fail<ConfigError>(
        "lanes is {}, but it must divide the global batch of {} and be at most the {}. Leave it "
        "out, or use {}.",
        lanes, rows, counted(records, "record"), default_lanes(records, rows));
  }
  return lanes;
}

Last last_of(const LoaderOptions& options, int world_size, bool has_valid) {
  if (options.last == Last::kShort && world_size > 1) {
    fail<ConfigError>(
        R"(last="short" would give {} ranks batches of different sizes. Use last="pad" with a )"
        R"(Valid() field, or last="drop".)",
        world_size);
  }
  if (options.last) return *options.last;
  if (is_random(options)) return Last::kDrop;
  if (has_valid) return Last::kPad;
  if (world_size > 1) {
    fail<ConfigError>(
        "On {} ranks the last batch is padded, and nothing would tell which rows count. Add a "
        R"(Valid() field, or pass last="drop", or world_size=1 to read everything on this rank.)",
        world_size);
  }
  return Last::kShort;
}

// With what the options alone tell.
RecordSampler::Options row_options_of(const SamplerRequest& request, bool is_endless = false) {
  const auto& [fields, options, own, rows] = request;
  const bool has_valid = std::ranges::any_of(
      fields, [](const NamedField& named) { return std::holds_alternative<Valid>(named.field); });
  if (options.on_error == OnError::kSkip && !is_random(options) && !is_endless && !has_valid) {
    fail<ConfigError>(R"(on_error="skip" fills a bad record's row with another record, which an )"
                      "evaluation would count twice. Add a Valid() field, which marks such rows.");
  }
  check_count("stack", options.stack, kMostRows / rows);
  check_count("repeats, which are rows of one global batch,", options.repeats, rows);
  check_count("steps_per_epoch", options.steps_per_epoch, kLastStep / rows / options.stack);
  const bool is_plain = !has_weights(options) && options.repeats == 1 && !options.steps_per_epoch;
  return {{.version = is_plain ? 1 : 2,
           .fingerprint = {},
           .global_batch_size = rows,
           .shuffle = is_random(options),
           .seed = options.seed,
           .last = is_endless ? Last::kDrop : last_of(options, own.world_size, has_valid),
           .stack = options.stack,
           .repeats = options.repeats,
           .steps_per_epoch = options.steps_per_epoch},
          own,
          options.mix.empty() ? Pairing::kNone : Pairing::kMixed};
}

RecordSampler::Options record_options_of(const SamplerRequest& request, const Table& table) {
  if (table.size() == 0)
    fail<ConfigError>("The data set has no records. Check select() and split().");
  RecordSampler::Options options = row_options_of(request);
  const bool is_corrected = !table.summary().correction.empty();
  options.sequence.records = table.size();
  options.sequence.fingerprint =
      fmt::format("{:016x}", is_corrected ? make_key(table.fingerprint()) : table.fingerprint());
  options.sequence.lanes = lanes_of(request.options, table.size(), request.global_batch_size);
  return options;
}

std::shared_ptr<const DiskCache> cache_of(const LoaderOptions& options, const Blend& data) {
  const auto is_data_set = [](const Blend::Part& part) {
    return std::holds_alternative<Dataset>(part);
  };
  if (!options.stage_dir || options.stage_bytes == 0) return nullptr;
  if (options.stage_bytes)
    return std::make_shared<DiskCache>(*options.stage_dir, *options.stage_bytes);
  if (std::ranges::any_of(data.parts(), is_data_set)) return nullptr;
  log(LogLevel::kSlow,
      R"(A stream keeps nothing in stage_dir without a size. Pass one, such as stage="200GiB".)");
  return nullptr;
}

PartsSampler::Options parts_options_of(const SamplerRequest& request, const Blend& data,
                                       std::span<const LoaderPart> parts, bool is_blend) {
  const LoaderOptions& given = request.options;
  if (has_weights(given) || given.repeats != 1) {
    fail<ConfigError>("{} is for a data set, not for a {}. Leave it out{}.",
                      has_weights(given) ? "weights" : "repeats", is_blend ? "blend" : "stream",
                      has_weights(given) ? ", and give blend() the weights of the parts" : "");
  }
  check_count("lanes", given.lanes, kMostRows);
  PartsSampler::Options options{row_options_of(request, is_blend || given.shuffle),
                                data,
                                is_blend,
                                {},
                                given.lanes,
                                cache_of(given, data)};
  options.rows.sequence.version = kNewestStateVersion;
  for (const LoaderPart& part : parts) {
    PartsSampler::PartUse& use = options.uses.emplace_back();
    for (const auto& writer : part.writers) {
      std::ranges::move(writer->inputs(), std::back_inserter(use.inputs));
      if (writer->outputs()[0].role == Role::kLabel) use.label = use.inputs.back();
    }
  }
  return options;
}

std::string balanced_column(const std::vector<NamedField>& fields) {
  std::optional<std::string> column;
  for (const NamedField& named : fields) {
    const auto* label = std::get_if<Label>(&named.field);
    if (label == nullptr) continue;
    if (column.value_or(label->column) != label->column) {
      fail<ConfigError>(R"(weights="balanced" could mean the classes of '{}' or of '{}'. Give a )"
                        "weight for each record.",
                        column.value_or(""), label->column);
    }
    column = label->column;
  }
  return column.value_or(Label().column);
}

}  // namespace

void check_count(std::string_view option, std::optional<std::int64_t> count, std::int64_t most) {
  if (count && (*count < 1 || *count > most)) {
    fail<ConfigError>("{} must be from 1 to {}, not {}.", option, with_commas(most),
                      with_commas(*count));
  }
}

std::shared_ptr<const Sampler> make_sampler(const SamplerRequest& request, const Stream& stream,
                                            const LoaderPart& part) {
  const PartsSampler::Options options =
      parts_options_of(request, Blend({stream}), {&part, 1}, false);
  return request.options.shuffle ? endless_sampler(options) : file_order_sampler(options);
}

std::shared_ptr<const Sampler> make_sampler(const SamplerRequest& request, const Blend& blend,
                                            const std::vector<LoaderPart>& parts) {
  return endless_sampler(parts_options_of(request, blend, parts, true));
}

std::shared_ptr<const Sampler> make_sampler(const SamplerRequest& request, const Table& table) {
  const LoaderOptions& given = request.options;
  const RecordSampler::Options options = record_options_of(request, table);
  if (const auto* weights = std::get_if<std::vector<double>>(&given.weights))
    return std::make_shared<WeightedSampler>(options, *weights);
  if (has_weights(given)) {
    return std::make_shared<WeightedSampler>(
        options, balanced_weights(table, balanced_column(request.fields)));
  }
  if (given.repeats > 1) return std::make_shared<RepeatSampler>(options);
  return std::make_shared<LaneSampler>(options);
}

}  // namespace infeed
