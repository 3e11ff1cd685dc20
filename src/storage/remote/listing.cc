#include "storage/remote/listing.h"

#include <algorithm>
#include <deque>
#include <optional>
#include <set>

#include "base/fail.h"

namespace infeed {
namespace {

// The keys after `wanted.after`, up to and with `last`.
struct KeyRange {
  bool holds(const std::string& key) const {
    return key.starts_with(wanted.prefix) && key > wanted.after && (!last || key <= last);
  }

  PageRequest wanted;
  std::optional<std::string> last{};
};

// The characters that could stand in a name where this one does, and sort after it.
std::string_view successors(char letter, bool is_hexadecimal) {
  using std::string_view_literals::operator""sv;
  for (const std::string_view kind :
       {is_hexadecimal ? "0123456789abcdef"sv : "0123456789"sv, "abcdefghijklmnopqrstuvwxyz"sv,
        "ABCDEFGHIJKLMNOPQRSTUVWXYZ"sv}) {
    if (const std::size_t at = kind.find(letter); at != std::string_view::npos)
      return kind.substr(at + 1);
  }
  return "";
}

// Guesses, in order, at where later pages begin. A page whose keys differ from one character on is
// followed by keys that differ in the characters before: part-00999 by part-01 and part-1.
std::vector<std::string> later_starts(const std::vector<std::string>& keys,
                                      std::size_t prefix_size) {
  constexpr std::size_t kCharactersBack = 2;
  const std::string& last = keys.back();
  const std::size_t differs = std::ranges::mismatch(keys.front(), last).in2 - last.begin();
  const bool is_hexadecimal = std::ranges::any_of(keys, [&](const std::string& key) {
    return key.substr(std::min(differs, key.size()), 2).find_first_of("abcdef") !=
           std::string::npos;
  });
  std::set<std::string> starts;
  const std::size_t first = std::max(prefix_size, differs - std::min(differs, kCharactersBack));
  for (std::size_t at = first; at < std::min(std::max(differs, first + 1), last.size()); ++at) {
    for (const char letter : successors(last[at], is_hexadecimal))
      starts.insert(last.substr(0, at) + letter);
  }
  return {starts.begin(), starts.end()};
}

// Takes from a page what is outside the range, and gives the ranges that are left to list.
std::vector<KeyRange> rest_of(const KeyRange& range, Page& page, bool may_split) {
  std::vector<std::string> keys = page.folders;
  for (const Page::Item& item : page.items) keys.push_back(item.key);
  may_split =
      may_split && keys.size() > 1 && std::ranges::is_sorted(page.items, {}, &Page::Item::key);
  std::ranges::sort(keys);
  std::erase_if(page.items, [&](const Page::Item& item) { return !range.holds(item.key); });
  std::erase_if(page.folders, [&](const std::string& folder) { return !range.holds(folder); });
  if (page.next.empty() || (range.last && !keys.empty() && keys.back() >= range.last)) return {};
  if (page.next == range.wanted.page)
    fail<StorageError>("the server gives the same page of its listing again. Check it");

  std::vector<KeyRange> rest{range};
  rest[0].wanted.page = page.next;
  if (!may_split) return rest;
  for (const std::string& start : later_starts(keys, range.wanted.prefix.size())) {
    // A start inside a folder would list the folder twice.
    const bool in_folder =
        range.wanted.one_level && start.find('/', range.wanted.prefix.size()) != std::string::npos;
    if (!range.holds(start) || start == range.last || in_folder) continue;
    rest.back().last = start;
    rest.push_back({{range.wanted.prefix, range.wanted.one_level, "", start}, range.last});
  }
  return rest;
}

}  // namespace

void list_objects(const Bucket& bucket, const std::string& prefix, Depth depth,
                  const std::function<void(const Page&)>& use) {
  constexpr std::size_t kMostAtOnce = 64;
  std::deque<KeyRange> wanted{{{prefix}}};
  std::deque<std::pair<KeyRange, Exchange>> under_way;
  bool has_learned = false;
  try {
    while (!wanted.empty() || !under_way.empty()) {
      for (; !wanted.empty() && under_way.size() < kMostAtOnce; wanted.pop_front()) {
        const PageRequest& next = wanted.front().wanted;
        Request request = bucket.to_list(next);
        request.first_contact = next.one_level && next.page.empty() && next.after.empty();
        under_way.emplace_back(wanted.front(), Exchange(std::move(request)));
      }
      const auto [range, exchange] = std::move(under_way.front());
      under_way.pop_front();
      const Response& response = exchange.wait();
      if (bucket.learns_from(response) && !std::exchange(has_learned, true)) {
        wanted.push_back(range);
        continue;
      }
      if (!response.ok()) bucket.fail_with(response);
      Page page = bucket.page_in(response);
      // A guess costs a request, so there are more only while few are under way, and only once a
      // listing has proved long.
      const bool is_long = !range.wanted.page.empty() || !range.wanted.after.empty();
      const bool may_split = bucket.lists_from_any_key() && is_long &&
                             wanted.size() + under_way.size() < kMostAtOnce / 2;
      for (KeyRange& rest : rest_of(range, page, may_split)) wanted.push_back(std::move(rest));
      if (range.wanted.one_level && depth == Depth::kAll) {
        for (const std::string& folder : page.folders) wanted.push_back({{folder, false}});
      }
      use(page);
    }
  } catch (const StorageError& error) {
    fail<StorageError>("{}/{}: {}.", bucket.origin(), prefix, error.what());
  }
}

}  // namespace infeed
