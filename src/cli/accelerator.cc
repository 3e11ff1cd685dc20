#include "cli/accelerator.h"

#include <fmt/ranges.h>
#include <simdjson.h>

#include <array>
#include <vector>

#include "base/environment.h"
#include "base/fail.h"
#include "base/words.h"

namespace infeed::cli {
namespace {

using Element = simdjson::dom::element;

constexpr std::string_view kTable =
#include "accelerators.inc"
    ;

template <class T>
std::optional<T> member(Element object, std::string_view name) {
  T value{};
  return object[name].get(value) == simdjson::SUCCESS ? std::optional(value) : std::nullopt;
}

int integer(Element object, std::string_view name) {
  return static_cast<int>(std::int64_t(object[name]));
}

// One that holds all the chips, or else the last, of which pods are made.
Element host_for(Element family, int chips) {
  const simdjson::dom::array hosts = family["hosts"];
  for (const Element host : hosts) {
    if (integer(host, "chips") == chips) return host;
  }
  return hosts.at(hosts.size() - 1);
}

// The one that Cloud TPU takes by default: the nearest to a cube. Empty if there is none.
std::string topology_of(Element family, int chips) {
  constexpr int kCubeSide = 4;
  constexpr int kCubeChips = kCubeSide * kCubeSide * kCubeSide;
  const int cubes = chips / kCubeChips;
  if (chips % kCubeChips != 0 || cubes > member<std::int64_t>(family, "most_cubes").value_or(0))
    return std::string(
        member<std::string_view>(family["topologies"], std::to_string(chips)).value_or(""));
  std::array best{1, 1, cubes};
  for (int x = 1; x * x * x <= cubes; ++x) {
    for (int y = x; x * y * y <= cubes; ++y) {
      const int z = cubes / (x * y);
      if (x * y * z == cubes && x + y + z < best[0] + best[1] + best[2]) best = {x, y, z};
    }
  }
  return fmt::format("{}x{}x{}", best[0] * kCubeSide, best[1] * kCubeSide, best[2] * kCubeSide);
}

std::string sizes_of(Element family) {
  const int cores = integer(family, "cores_per_chip");
  const auto topologies = member<simdjson::dom::object>(family, "topologies");
  std::vector<int> sizes;
  if (!topologies) {
    for (const Element host : family["hosts"]) sizes.push_back(integer(host, "chips"));
    return fmt::format("{}, or a multiple of {}", fmt::join(sizes, ", "), sizes.back());
  }
  for (const auto [chips, shape] : *topologies)
    sizes.push_back(whole_text_as<int>(chips).value_or(0) * cores);
  const auto cubes = member<std::int64_t>(family, "most_cubes");
  return fmt::format(
      "{}{}", fmt::join(sizes, ", "),
      cubes ? fmt::format(", or a multiple of {} up to {}", 64 * cores, *cubes * 64 * cores) : "");
}

}  // namespace

std::string_view accelerator_table() { return kTable; }

ObjectStore::ObjectStore(std::string_view scheme) {
  simdjson::dom::parser parser;
  const Element store = parser.parse(std::string(kTable))["stores"][scheme];
  name = std::string_view(store["name"]);
  reads_per_second = double(store["reads_per_second"]);
  dollars_per_million_reads = double(store["dollars_per_million_reads"]);
}

Accelerator::Accelerator(std::string_view given) {
  const std::string wanted = lower_case(given.substr(0, given.find('-')));
  const int size = whole_text_as<int>(given.substr(given.find('-') + 1)).value_or(0);
  simdjson::dom::parser parser;
  std::vector<std::string_view> known;
  for (const auto [key, family] :
       simdjson::dom::object(parser.parse(std::string(kTable))["families"])) {
    known.push_back(key);
    if (key != wanted && member<std::string_view>(family, "alias") != wanted) continue;
    const int all_chips = size / integer(family, "cores_per_chip");
    const Element host = host_for(family, all_chips);
    chips = integer(host, "chips");
    hosts = all_chips / chips;
    const bool is_tpu = member<Element>(family, "topologies").has_value();
    if (is_tpu) topology = topology_of(family, all_chips);
    if (hosts < 1 || hosts * chips * integer(family, "cores_per_chip") != size ||
        (is_tpu && topology.empty())) {
      fail<ConfigError>("There is no {}. The sizes of {} are {}.", excerpt(given), key,
                        sizes_of(family));
    }
    name = fmt::format("{}-{}", key, size);
    cores = integer(host, "vcpus") / member<double>(host, "vcpus_per_core").value_or(2);
    memory_gb = double(host["memory_gb"]);
    network_gbits = member<double>(host, "network_gbits");
    transfer_gbytes = member<double>(host, "transfer_gbytes");
    gke_label = member<std::string_view>(host, "gke").value_or("");
    return;
  }
  fail<ConfigError>(
      "The accelerator {} is unknown. Give a kind and a size, as in v5e-64. The kinds are {}.",
      excerpt(given), fmt::join(known, ", "));
}

}  // namespace infeed::cli
