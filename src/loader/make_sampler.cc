#include "loader/make_sampler.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "base/log.h"
#include "base/overloaded.h"
#include "base/random.h"
#include "base/words.h"
#include "dataset/class_weights.h"
#include "loader/audio_buckets.h"
#include "loader/image_buckets.h"
#include "packing/buckets.h"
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
  const bool replaces_rows = std::ranges::any_of(fields, [](const NamedField& named) {
    return std::visit(
        Overloaded{[](const CausalLM&) { return false; }, [](const MaskedLM&) { return false; },
                   [](const Chat&) { return false; },
                   [](const Index& index) { return !index.counts_rows; },
                   [](const auto&) { return true; }},
        named.field);
  });
  const bool skips_clips = std::ranges::any_of(fields, [](const NamedField& named) {
    const auto* audio = std::get_if<Audio>(&named.field);
    return audio != nullptr && audio->overlong == audio::Overlong::kSkip;
  });
  if ((options.on_error == OnError::kSkip || skips_clips) && replaces_rows && !is_random(options) &&
      !is_endless && !has_valid) {
    fail<ConfigError>(R"({}="skip" fills a bad record's row with another record, which an )"
                      "evaluation would count twice. Add a Valid() field, which marks such rows.",
                      skips_clips ? "overlong" : "on_error");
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

RecordSampler::Options record_options_of(const SamplerRequest& request, const LoaderPart& part) {
  const Table& table = part.data.table();
  RecordSampler::Options options = row_options_of(request);
  const bool is_corrected = !table.summary().correction.empty();
  std::uint64_t fingerprint = is_corrected ? make_key(table.fingerprint()) : table.fingerprint();
  if (part.rows) fingerprint = make_key(fingerprint, part.rows->fingerprint());
  options.sequence.records = part.rows ? part.rows->size() : table.size();
  options.sequence.fingerprint = fmt::format("{:016x}", fingerprint);
  options.rows = part.rows;
  return options;
}

std::shared_ptr<const RecordSampler> in_lanes(const LoaderOptions& given,
                                              RecordSampler::Options options) {
  LoaderState& sequence = options.sequence;
  sequence.lanes = lanes_of(given, sequence.records, sequence.global_batch_size);
  if (given.repeats > 1) return std::make_shared<RepeatSampler>(options);
  return std::make_shared<LaneSampler>(options);
}

std::vector<LengthBucket> buckets_of(const SamplerRequest& request, const LoaderPart& part,
                                     std::span<const std::uint32_t> lengths) {
  std::int64_t limit = 0;
  for (const auto& preparer : part.preparers)
    limit = std::max(limit, preparer->facts().rule.length);
  std::vector<LengthBucket> buckets;
  if (const int* count = std::get_if<int>(&request.options.buckets)) {
    const std::vector<std::int64_t> chosen = choose_buckets(lengths, *count, limit);
    log(LogLevel::kSlow, fmt::format("buckets={} chose the lengths {}.", *count, chosen));
    for (const std::int64_t length : chosen) buckets.push_back({length, request.global_batch_size});
    return buckets;
  }
  for (const auto& [length, rows] : std::get<std::vector<SizeBucket>>(request.options.buckets)) {
    if (!(length >= 1 && length <= static_cast<double>(limit)) || length != std::floor(length)) {
      fail<ConfigError>(
          "A bucket's length must be a whole number from 1 to the fields' {}, not {}.", limit,
          length);
    }
    buckets.push_back(
        {static_cast<std::int64_t>(length), rows.value_or(request.global_batch_size)});
  }
  sort_buckets(buckets);
  const auto longest = std::ranges::max_element(lengths);
  if (*longest <= buckets.back().length) return buckets;
  fail<ConfigError>(
      "{} has {}, but the largest bucket has {}. Add a bucket of {}, or shorten the field to cut "
      "it.",
      part.data.table().location(part.rows->record_and_length(longest - lengths.begin()).first),
      counted(*longest, "token"), buckets.back().length, limit);
}

std::shared_ptr<const Sampler> in_buckets(const SamplerRequest& request, const LoaderPart& part,
                                          const RecordSampler::Options& options) {
  std::vector<LengthBucket> buckets;
  std::vector<std::uint32_t> lengths;
  if (const auto* sizes = std::get_if<std::vector<ImageBucket>>(&request.options.buckets)) {
    buckets = in_order_of_aspect(*sizes, request.global_batch_size);
    lengths = nearest_buckets(part, buckets, request.options.on_wait);
  } else if (has_audio(request.fields)) {
    lengths = clip_lengths(part, request.options.on_wait);
    buckets = buckets_in_seconds(part, request.options.buckets, lengths, request.global_batch_size);
  } else {
    lengths.resize(part.rows->size());
    for (std::int64_t row = 0; std::uint32_t& length : lengths)
      length = part.rows->record_and_length(row++).second;
    buckets = buckets_of(request, part, lengths);
  }
  return std::make_shared<BucketSampler>(
      options, buckets, lengths, [&](const RecordSampler::Options& own) {
        LoaderOptions given = request.options;  // A small bucket may not fill the lanes.
        if (given.lanes > own.sequence.records) given.lanes.reset();
        return in_lanes(given, own);
      });
}

// A record that fills several rows has its weight in each.
std::vector<double> weights_of_rows(std::span<const double> weights, const LoaderPart& part) {
  if (!part.rows) return {weights.begin(), weights.end()};
  if (std::ssize(weights) != part.data.size()) {
    fail<ConfigError>("weights has {}, but the data set has {}. Give one for each record.",
                      counted(std::ssize(weights), "number"), counted(part.data.size(), "record"));
  }
  std::vector<double> own(part.rows->size());
  for (std::int64_t row = 0; double& weight : own)
    weight = weights[part.rows->record_and_length(row++).first];
  return own;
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
                                cache_of(given, data),
                                given.on_error == OnError::kSkip};
  options.rows.sequence.version = kNewestStateVersion;
  for (const LoaderPart& part : parts) {
    PartsSampler::PartUse& use = options.uses.emplace_back();
    use.preparers = part.preparers;
    use.rows = part.rows;
    for (const auto& writer : part.writers) {
      std::ranges::move(writer->inputs(), std::back_inserter(use.inputs));
      if (const RowSpec& output = writer->outputs()[0];
          output.role == Role::kLabel && output.shape.empty())
        use.label = use.inputs.back();
    }
  }
  return options;
}

std::string balanced_column(const std::vector<NamedField>& fields) {
  std::optional<std::string> column;
  for (const NamedField& named : fields) {
    const auto* label = std::get_if<Label>(&named.field);
    if (label == nullptr) continue;
    if (label->multi)
      fail<ConfigError>(
          R"(weights="balanced" needs one class for each record, not Label(multi=True). Give a weight for each record.)");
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

void check_sampling(const SamplerRequest& request, const std::vector<LoaderPart>& parts,
                    bool is_data_set) {
  constexpr int kMostBuckets = 64;
  const LoaderOptions& given = request.options;
  const LoaderPart& part = parts[0];
  if (is_data_set) row_options_of(request);
  if (is_data_set && has_weights(given) && part.is_packed())
    fail<ConfigError>("weights draws records, and a packed row holds several. Use blend().");
  if (std::holds_alternative<std::monostate>(given.buckets)) return;
  if (!is_data_set || has_weights(given)) {
    fail<ConfigError>(
        "buckets takes each record of a data set once an epoch, so it does not go with {}. Leave "
        "it out{}.",
        is_data_set ? "weights" : "a stream or a blend", is_data_set ? "" : ", or pack the rows");
  }
  if (const auto* sizes = std::get_if<std::vector<ImageBucket>>(&given.buckets))
    return check_count("The number of buckets", std::ssize(*sizes), kMostBuckets);
  if ((part.preparers.empty() && !has_audio(request.fields)) || part.is_packed()) {
    fail<ConfigError>(
        "buckets groups rows by their tokens or seconds, but {}. Leave it out, or for images give "
        "it a list of (height, width).",
        part.is_packed() ? "packed rows all have one length" : "no field has any");
  }
  const auto* listed = std::get_if<std::vector<SizeBucket>>(&given.buckets);
  check_count("The number of buckets",
              listed != nullptr ? std::ssize(*listed) : std::get<int>(given.buckets), kMostBuckets);
}

std::shared_ptr<const Sampler> make_sampler(const SamplerRequest& request, const LoaderPart& part) {
  const LoaderOptions& given = request.options;
  RecordSampler::Options options = record_options_of(request, part);
  if (!std::holds_alternative<std::monostate>(given.buckets))
    return in_buckets(request, part, options);
  if (!has_weights(given)) return in_lanes(given, options);
  options.sequence.lanes = lanes_of(given, options.sequence.records, request.global_batch_size);
  const auto* weights = std::get_if<std::vector<double>>(&given.weights);
  return std::make_shared<WeightedSampler>(
      options,
      weights != nullptr
          ? weights_of_rows(*weights, part)
          : weights_of_rows(balanced_weights(part.data.table(), balanced_column(request.fields)),
                            part));
}

}  // namespace infeed
