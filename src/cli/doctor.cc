#include <fmt/ranges.h>

#include <algorithm>

#include "base/chips.h"
#include "base/host_limits.h"
#include "base/words.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "cli/terminal.h"
#include "infeed/host.h"

namespace infeed::cli {
namespace {

struct Host {
  int cores = usable_cores();
  int cores_by_affinity = affinity_of(0).cores;
  std::int64_t memory_bytes = HostLimits().available_memory();
  std::map<std::string, int> chips = attached_chips();
};

void print_as_json(const Host& host, const std::optional<Frameworks>& frameworks) {
  const std::vector<std::string> problems = frameworks.value_or(Frameworks{}).problems;
  print_json({{"version", version()},
              {"cores", host.cores},
              {"memory_bytes", host.memory_bytes},
              {"simd", simd_target()},
              {"accelerators", host.chips},
              {"packages", frameworks ? Json(frameworks->versions) : Json()},
              {"problems", problems}});
}

template <class Map>
std::string listed(const Map& map, fmt::string_view form) {
  std::vector<std::string> items;
  items.reserve(map.size());
  for (const auto& [name, value] : map)
    items.push_back(fmt::format(fmt::runtime(form), name, value));
  return items.empty() ? "none" : fmt::format("{}", fmt::join(items, ", "));
}

void print_text(const Host& host, const std::optional<Frameworks>& frameworks) {
  const auto row = [](std::string_view name, std::string_view value) {
    fmt::print("{:14}{}\n", name, printable(value));
  };
  row("infeed", version());
  row("cores", host.cores < host.cores_by_affinity
                   ? fmt::format("{} usable; a cgroup's quota holds back the rest of {}",
                                 host.cores, host.cores_by_affinity)
                   : fmt::format("{} usable", host.cores));
  const auto memory = static_cast<double>(host.memory_bytes);
  row("memory", fmt::format("{} usable, of which staging takes up to {}", in_binary_units(memory),
                            in_binary_units(memory / 2)));
  row("SIMD", simd_target());
  row("accelerators", listed(host.chips, "{1} x {0}"));
  if (!frameworks) {
    row("packages", "unknown, since Python is missing. Run `python -m infeed doctor`.");
    return;
  }
  row("packages", listed(frameworks->versions, "{} {}"));
  fmt::print("\n");
  for (const std::string& problem : frameworks->problems) fmt::print("{}\n", printable(problem));
  if (frameworks->problems.empty()) fmt::print("The installed versions belong together.\n");
}

}  // namespace

int doctor(const CommonFlags& common, const PythonParts& python) {
  const Host host;
  const bool has_tpu = std::ranges::any_of(
      host.chips, [](const auto& chip) { return chip.first.starts_with("TPU"); });
  const std::optional<Frameworks> frameworks = python.find_frameworks(has_tpu);
  (common.json ? print_as_json : print_text)(host, frameworks);
  return frameworks && !frameworks->problems.empty() ? kFailedCheck : kFine;
}

}  // namespace infeed::cli
