#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

namespace infeed {

// The values of one record by their names, in about the same time however many there are.
template <class T>
class NamedValues {
 public:
  using Entry = std::pair<std::string_view, T>;

  void clear() {
    entries_.clear();
    searches_ = 0;
  }

  void add(std::string_view name, T value) { entries_.emplace_back(name, value); }
  const std::vector<Entry>& entries() const { return entries_; }

  // Of two equal names the last counts, as in Python and in protocol buffers.
  const T* find(std::string_view name) {
    constexpr int kSearchesBeforeSorting = 16;
    if (++searches_ == kSearchesBeforeSorting)
      std::ranges::stable_sort(entries_, {}, &Entry::first);
    const auto reversed = entries_.rend();
    const auto last = searches_ < kSearchesBeforeSorting
                          ? std::ranges::find(entries_.rbegin(), reversed, name, &Entry::first)
                          : std::make_reverse_iterator(
                                std::ranges::upper_bound(entries_, name, {}, &Entry::first));
    return last != reversed && last->first == name ? &last->second : nullptr;
  }

 private:
  std::vector<Entry> entries_;
  std::int64_t searches_ = 0;
};

}  // namespace infeed
