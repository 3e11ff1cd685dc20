#include "stream/file_sketch.h"

#include <fmt/ranges.h>
#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>

#include "base/hash.h"
#include "base/random.h"
#include "base/words.h"

namespace infeed {
namespace {

constexpr std::size_t kCellsOfFile = 3;

// The exclusive or of some files' entries.
struct SketchCell {
  static SketchCell of(const Corpus::File& file) {
    SketchCell cell{hash(file.name), file.size};
    const std::size_t length = std::min(file.name.size(), cell.end_of_name.size());
    file.name.copy(cell.end_of_name.data(), length, file.name.size() - length);
    cell.check = cell.checksum();
    return cell;
  }

  std::uint64_t checksum() const {
    return hash(bytes_of(*this).first(offsetof(SketchCell, check)));
  }

  std::string shown_name() const {
    const std::string_view end(end_of_name.data(),
                               std::ranges::find(end_of_name, '\0') - end_of_name.begin());
    return fmt::format("{}{}", hash(end) == name ? "" : "...", end);
  }

  std::uint64_t name = 0;
  std::int64_t size = 0;
  std::array<char, 48> end_of_name{};
  std::uint64_t check = 0;
};

void toggle(SketchCell entry, std::vector<SketchCell>& cells) {
  const std::size_t each = cells.size() / kCellsOfFile;
  for (std::size_t third = 0; each > 0 && third < kCellsOfFile; ++third) {
    SketchCell& cell = cells[third * each + make_key(entry.check, third) % each];
    cell.name ^= entry.name;
    cell.size ^= entry.size;
    cell.check ^= entry.check;
    std::ranges::transform(cell.end_of_name, entry.end_of_name, cell.end_of_name.begin(),
                           std::bit_xor());
  }
}

constexpr std::size_t kLettersOfCell = sizeof(SketchCell) / 3 * 4;
static_assert(sizeof(SketchCell) % 3 == 0);

std::vector<SketchCell> entries_in_only_one(const std::string& sketch,
                                            std::span<const Corpus::File> files) {
  std::vector<SketchCell> cells(sketch.size() / kLettersOfCell);
  if (cells.empty() ||
      EVP_DecodeBlock(reinterpret_cast<std::uint8_t*>(cells.data()), as_bytes(sketch).data(),
                      static_cast<int>(cells.size() * kLettersOfCell)) < 0)
    return {};
  for (const Corpus::File& file : files) toggle(SketchCell::of(file), cells);
  std::vector<SketchCell> found;
  while (found.size() < cells.size()) {
    const auto single = std::ranges::find_if(
        cells, [](const SketchCell& cell) { return cell.check == cell.checksum(); });
    if (single == cells.end()) break;
    toggle(found.emplace_back(*single), cells);
  }
  return found;
}

}  // namespace

std::string sketch_of(std::span<const Corpus::File> files, std::size_t cells) {
  std::vector<SketchCell> table(cells / kCellsOfFile * kCellsOfFile);
  for (const Corpus::File& file : files) toggle(SketchCell::of(file), table);
  std::string text(table.size() * kLettersOfCell + 1, '\0');
  text.resize(EVP_EncodeBlock(reinterpret_cast<std::uint8_t*>(text.data()),
                              reinterpret_cast<const std::uint8_t*>(table.data()),
                              static_cast<int>(table.size() * sizeof(SketchCell))));
  return text;
}

std::string describe_changes(const std::string& sketch, std::span<const Corpus::File> files) {
  struct Change {
    std::optional<SketchCell> before;
    const Corpus::File* now = nullptr;
  };
  const std::vector<SketchCell> entries = entries_in_only_one(sketch, files);
  std::map<std::uint64_t, Change> changes;
  for (const SketchCell& entry : entries) changes[entry.name];
  for (const Corpus::File& file : files) {
    if (const auto change = changes.find(hash(file.name)); change != changes.end())
      change->second.now = &file;
  }
  for (const SketchCell& entry : entries) {
    Change& change = changes[entry.name];
    if (change.now == nullptr || change.now->size != entry.size) change.before = entry;
  }
  std::vector<std::string> told;
  for (const auto& [name, change] : changes) {
    const auto& [before, now] = change;
    if (before && now != nullptr) {
      told.push_back(fmt::format("'{}' had {} and has {}", now->name, counted(before->size, "byte"),
                                 with_commas(now->size)));
    } else {
      told.push_back(before ? fmt::format("'{}' is gone", before->shown_name())
                            : fmt::format("'{}' is new", now->name));
    }
  }
  std::ranges::sort(told);
  return fmt::to_string(fmt::join(told, "; "));
}

}  // namespace infeed
