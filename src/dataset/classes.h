#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "dataset/datum.h"

namespace infeed {

// One numbering for the classes of several parts, each of which numbers its own. The names are
// sorted if every part's are, and are otherwise in the order in which they first appear.
class MergedClasses {
 public:
  MergedClasses() = default;
  explicit MergedClasses(const std::vector<std::vector<std::string>>& parts);

  const std::vector<std::string>& names() const { return names_; }

  // Whether any part's numbers change.
  bool renumbers() const { return renumbers_; }
  std::uint64_t fingerprint() const;

  // Changes a value, or each of an array, from the part's numbers to the merged ones. Negative
  // numbers, which stand for no label, stay. Throws DataError for a number that the part has no
  // name for.
  void renumber(std::size_t part, Datum& value) const;

 private:
  std::vector<std::string> names_;
  std::vector<std::vector<std::int64_t>> numbers_;  // For each part's own.
  bool renumbers_ = false;
};

}  // namespace infeed
