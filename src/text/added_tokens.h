#pragma once

#include <string_view>
#include <vector>

#include "text/scan.h"
#include "text/trie.h"
#include "text/vocabulary.h"

namespace infeed::text {

// Finds added tokens in a text: the leftmost first, and of those the longest.
class AddedTokens {
 public:
  struct Match {
    std::size_t begin;  // With the white space that it takes in.
    std::size_t end;
    const AddedToken* token;  // Null if there is none, and then both are the text's size.
  };

  explicit AddedTokens(std::vector<AddedToken> tokens);

  // Calls `plain(begin, end)` for each stretch between them, and `added(match)` for each of them.
  template <class Plain, class Added>
  void split(std::string_view text, Plain plain, Added added) const {
    for (std::size_t searched = 0, taken = 0;;) {
      const Match match = next(text, searched, taken);
      if (taken < match.begin) plain(taken, match.begin);
      if (match.token == nullptr) return;
      added(match);
      taken = match.end;
    }
  }

 private:
  Match next(std::string_view text, std::size_t& searched, std::size_t taken) const;

  std::vector<AddedToken> tokens_;
  Trie numbers_;
  std::vector<TwoBytes> starts_;
};

}  // namespace infeed::text
