#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "field/field.h"
#include "field/mixer.h"
#include "infeed/loader.h"
#include "loader/parts.h"
#include "sampling/bucket_sampler.h"
#include "sampling/schedule.h"

namespace infeed {

// The adapters have an Index of their own, which counts the rows of a stream in file order.
inline constexpr const char* kNoIndexOfStreams =
    "A stream's records have no numbers, so it takes no Index(). Use a column that names them, or "
    "open().";

using LoaderData = std::variant<Dataset, Stream, Blend>;

// All that a loader was asked for, checked and completed. Immutable.
struct LoaderConfig {
  // Throws ConfigError for options or fields that cannot work. Without a sampler, the options
  // choose one.
  LoaderConfig(const LoaderData& data, const std::vector<NamedField>& fields, LoaderOptions given,
               std::shared_ptr<const Sampler> own_sampler = nullptr);

  const Table& table(int part = 0) const { return parts[part].data.table(); }

  // Of its data sets. A stream has none.
  std::int64_t records() const;

  // The memory of the batches that are being made or in use, at most.
  std::int64_t buffer_bytes() const;

  BucketShape bucket_shape(int bucket) const;

  // Of an output, at a step of that shape.
  std::vector<std::int64_t> tensor_shape(std::size_t output, const StepShape& step) const;

  // That of each bucket's full steps.
  std::vector<StepShape> step_shapes() const;

  // Of an output, in each of those.
  std::vector<std::vector<std::int64_t>> tensor_shapes(std::size_t output) const;

  // Its largest tensor's.
  std::size_t tensor_bytes(std::size_t output) const;

  std::vector<LoaderPart> parts;  // One, unless it reads a blend.
  LoaderOptions options;
  bool has_options;  // False behind an adapter that takes none of the loader's options.
  RankRows own;
  std::int64_t global_batch_size;
  std::shared_ptr<const Sampler> sampler;
  std::vector<LengthBucket> buckets;
  std::vector<RowSpec> outputs;    // Of all the writers,
  std::vector<std::string> names;  // and their full names.
  std::optional<Mixer> mixer;
  bool prefers_batches = false;
  bool has_streams = false;
  bool has_remote_streams = false;
  std::int64_t step_bytes = 0;
  int steps_ahead = 0;

 private:
  void choose_sampler(const LoaderData& data, const std::vector<NamedField>& fields);
  void size_buffers();
};

}  // namespace infeed
