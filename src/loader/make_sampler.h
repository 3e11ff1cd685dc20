#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "dataset/table.h"
#include "loader/parts.h"
#include "sampling/bucket_sampler.h"
#include "sampling/schedule.h"

namespace infeed {

inline constexpr std::int64_t kMostRows = std::int64_t{1} << 31;

// Throws ConfigError unless an option that is given is from 1 to `most`.
void check_count(std::string_view option, std::optional<std::int64_t> count, std::int64_t most);

struct SamplerRequest {
  const std::vector<NamedField>& fields;
  const LoaderOptions& options;
  const RankRows& own;
  std::int64_t global_batch_size;
};

// Throws ConfigError for options that cannot work, whatever the data holds.
void check_sampling(const SamplerRequest& request, const std::vector<LoaderPart>& parts,
                    bool is_data_set);

// The one that the options ask for. All throw ConfigError for options that cannot work.
std::shared_ptr<const Sampler> make_sampler(const SamplerRequest& request, const LoaderPart& part);
std::shared_ptr<const Sampler> make_sampler(const SamplerRequest& request, const Stream& stream,
                                            const LoaderPart& part);
std::shared_ptr<const Sampler> make_sampler(const SamplerRequest& request, const Blend& blend,
                                            const std::vector<LoaderPart>& parts);

}  // namespace infeed
