#include "dataset/classes.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/fail.h"
#include "base/random.h"

namespace infeed {

MergedClasses::MergedClasses(const std::vector<std::vector<std::string>>& parts) {
  const auto named = std::ranges::find_if(parts, [](const auto& own) { return !own.empty(); });
  if (named == parts.end()) return;
  // Equal lists stay as they are, even where two classes share a name, as ImageNet's cranes do.
  if (std::ranges::all_of(parts, [&](const auto& own) { return own.empty() || own == *named; })) {
    names_ = *named;
    return;
  }
  std::unordered_set<std::string_view> seen;
  for (const std::vector<std::string>& own : parts) {
    for (const std::string& name : own) {
      if (seen.insert(name).second) names_.push_back(name);
    }
  }
  if (std::ranges::all_of(parts, std::ranges::is_sorted)) std::ranges::sort(names_);
  std::unordered_map<std::string_view, std::int64_t> merged;
  for (const std::string& name : names_) merged.emplace(name, merged.size());
  for (const std::vector<std::string>& own : parts) {
    std::vector<std::int64_t>& numbers = numbers_.emplace_back();
    for (const std::string& name : own) {
      renumbers_ = renumbers_ || merged[name] != std::ssize(numbers);
      numbers.push_back(merged[name]);
    }
  }
}

std::uint64_t MergedClasses::fingerprint() const {
  std::uint64_t fingerprint = 0;
  for (const std::vector<std::int64_t>& numbers : numbers_) {
    fingerprint = make_key(fingerprint, numbers.size());
    for (const std::int64_t number : numbers) fingerprint = make_key(fingerprint, number);
  }
  return fingerprint;
}

void MergedClasses::renumber(std::size_t part, Datum& value) const {
  if (!renumbers_ || value.kind != Datum::Kind::kNumbers || numbers_[part].empty()) return;
  const std::vector<std::int64_t>& numbers = numbers_[part];
  thread_local ByteBuffer merged;
  merged.clear();
  for (std::size_t i = 0; i < value.count(); ++i) {
    const auto own = static_cast<std::int64_t>(value.number(i));
    if (own >= std::ssize(numbers))
      fail<DataError>("its label is {}, but its file names only {} classes", own, numbers.size());
    merged.append(bytes_of(own < 0 ? own : numbers[own]));
  }
  value.version = value.version_or_hash();  // Its source knows only the value that it has.
  std::swap(value.storage, merged);
  value.bytes = value.storage.view();
  value.dtype = DType::kInt64;
}

}  // namespace infeed
