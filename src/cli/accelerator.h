#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace infeed::cli {

// The text of accelerators.json.
std::string_view accelerator_table();

// What a cloud's buckets allow and charge, by accelerators.json.
struct ObjectStore {
  // "gs" or "s3".
  explicit ObjectStore(std::string_view scheme);

  std::string name;
  double reads_per_second = 0;
  double dollars_per_million_reads = 0;
};

// A TPU slice or a number of GPUs, by accelerators.json.
struct Accelerator {
  // Such as "v5e-64" or "h100-16". Throws ConfigError.
  explicit Accelerator(std::string_view given);

  std::string name;
  std::string topology;  // Empty for GPUs.
  int hosts = 0;

  // Of each host.
  int chips = 0;
  double cores = 0;
  double memory_gb = 0;
  std::optional<double> network_gbits;
  std::optional<double> transfer_gbytes;  // To all its chips.
  std::string gke_label;                  // Empty if GKE has none.
};

}  // namespace infeed::cli
