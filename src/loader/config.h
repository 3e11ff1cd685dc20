#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "field/field.h"
#include "field/mixer.h"
#include "infeed/loader.h"
#include "sampling/sampler.h"
#include "sampling/schedule.h"

namespace infeed {

// All that a loader was asked for, checked and completed. Immutable.
struct LoaderConfig {
  // Throws ConfigError for options or fields that cannot work. Without a sampler, the options
  // choose one.
  LoaderConfig(Dataset dataset, const std::vector<NamedField>& fields, LoaderOptions given,
               std::shared_ptr<const Sampler> own_sampler = nullptr);

  const Table& table() const { return data.table(); }

  // The memory of the batches that are being made or in use, at most.
  std::int64_t buffer_bytes() const;

  Dataset data;
  LoaderOptions options;
  bool has_options;  // False behind an adapter that takes none of the loader's options.
  RankRows own;
  std::int64_t global_batch_size;
  std::shared_ptr<const Sampler> sampler;
  FieldWriters writers;
  std::vector<RowSpec> outputs;    // Of all the writers,
  std::vector<std::string> names;  // and their full names.
  std::optional<Mixer> mixer;
  bool prefers_batches = false;
  std::int64_t step_bytes = 0;
  int steps_ahead = 0;
};

}  // namespace infeed
