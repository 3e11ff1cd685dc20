#include "base/chips.h"

#include <fstream>
#include <optional>
#include <set>
#include <string_view>

#include "base/words.h"

namespace infeed {
namespace {

namespace fs = std::filesystem;

// What follows `key` on the first line that starts with it.
std::string value_in(const fs::path& path, std::string_view key = "") {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(key)) return std::string(trimmed(line.substr(key.size())));
  }
  return {};
}

// Google's network cards and disks have the same vendor.
std::optional<std::string> tpu_name(const std::string& device) {
  const std::map<std::string, std::string> names{{"0x0027", "v2 or v3"}, {"0x005e", "v4"},
                                                 {"0x0062", "v5p"},      {"0x0063", "v5e"},
                                                 {"0x006f", "v6e"},      {"0x0076", "7x"}};
  const auto found = names.find(device);
  return found == names.end() ? std::nullopt : std::optional("TPU " + found->second);
}

std::optional<std::string> chip_name(const fs::path& root, const fs::path& device) {
  const std::string vendor = value_in(device / "vendor");
  if (vendor == "0x1ae0") return tpu_name(value_in(device / "device"));
  const std::string kind = value_in(device / "class");
  if (!kind.starts_with("0x03") && !kind.starts_with("0x12")) return std::nullopt;
  if (vendor == "0x1002") return "AMD GPU";
  if (vendor != "0x10de") return std::nullopt;
  const std::string model =
      value_in(root / "proc/driver/nvidia/gpus" / device.filename() / "information", "Model:");
  return model.empty() ? "NVIDIA GPU, with no driver in reach" : model;
}

}  // namespace

std::map<std::string, int> attached_chips(const fs::path& root) {
  std::map<std::string, int> chips;
  std::set<fs::path> slots;  // A chip may have several functions, as "0000:00:04.0" and ".1".
  std::error_code ignored;
  for (const auto& device : fs::directory_iterator(root / "sys/bus/pci/devices", ignored)) {
    if (fs::is_symlink(device.path() / "physfn", ignored)) continue;  // A virtual function.
    const std::optional<std::string> name = chip_name(root, device.path());
    if (name && slots.insert(device.path().stem()).second) ++chips[*name];
  }
  return chips;
}

}  // namespace infeed
