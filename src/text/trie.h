#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace infeed::text {

// Finds the longest token that a text begins with, at one load a byte. It is a double array (Aoe,
// 1989): a node's child by some byte is at its base plus that byte, if that names it as parent.
class Trie {
 public:
  using Node = std::uint32_t;
  static constexpr Node kRoot = 1;
  static constexpr Node kNowhere = 2;  // It has no children.

  struct Match {
    std::uint32_t id = 0;
    std::size_t length = 0;  // Zero if there is none.
  };

  explicit Trie(const std::map<std::string, std::uint32_t>& ids);

  Node walk(std::string_view prefix) const;

  // Of the tokens that go on from `node` by at least a byte.
  Match longest(Node node, std::string_view text) const {
    Match match;
    for (std::size_t i = 0; i < text.size(); ++i) {
      const Node child = units_[node].base + static_cast<unsigned char>(text[i]);
      if (units_[child].parent != node) break;
      node = child;
      if (units_[node].id != kNoId) match = {units_[node].id, i + 1};
    }
    return match;
  }

  // Calls `use(match)` for each token that the text begins with, shortest first.
  template <class Use>
  void for_each_prefix(std::string_view text, Use use) const {
    Node node = kRoot;
    for (std::size_t i = 0; i < text.size(); ++i) {
      const Node child = units_[node].base + static_cast<unsigned char>(text[i]);
      if (units_[child].parent != node) break;
      node = child;
      if (units_[node].id != kNoId) use(Match{units_[node].id, i + 1});
    }
  }

 private:
  static constexpr std::uint32_t kNoId = 0xFFFFFFFF;

  struct Unit {
    Node base = 0;
    Node parent = 0;  // Zero where it is free.
    std::uint32_t id = kNoId;
  };

  Node find_base(const std::vector<unsigned char>& bytes, Node& first_tried);

  std::vector<Unit> units_;
};

}  // namespace infeed::text
