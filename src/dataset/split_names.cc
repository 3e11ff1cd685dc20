#include "dataset/split_names.h"

#include <algorithm>
#include <array>
#include <vector>

#include "base/words.h"

namespace infeed {
namespace {

std::string_view split_named(std::string_view word) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 9> kWords{
      {{"train", "train"},
       {"training", "train"},
       {"val", "validation"},
       {"valid", "validation"},
       {"validation", "validation"},
       {"dev", "validation"},
       {"eval", "validation"},
       {"test", "test"},
       {"testing", "test"}}};
  const auto* found =
      std::ranges::find(kWords, word, [](const auto& entry) { return entry.first; });
  return found != kWords.end() ? found->second : "";
}

std::vector<std::string> words_in(std::string_view text) {
  std::vector<std::string> words(1);
  for (const char letter : lower_case(text)) {
    if (letter >= 'a' && letter <= 'z') {
      words.back() += letter;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  if (words.back().empty()) words.pop_back();
  return words;
}

}  // namespace

std::set<std::string> splits_in(std::string_view path) {
  std::set<std::string> splits;
  for (const std::string& word : words_in(path)) splits.emplace(split_named(word));
  splits.erase("");
  return splits;
}

bool is_split_name(std::string_view name) {
  std::vector<std::string> words = words_in(name);
  std::erase_if(words, [](const std::string& word) {
    return word == "set" || word == "data" || word == "images" || word == "seg";
  });
  return words.size() == 1 && !split_named(words[0]).empty();
}

}  // namespace infeed
