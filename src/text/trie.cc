#include "text/trie.h"

#include <algorithm>
#include <array>

namespace infeed::text {
namespace {

constexpr Trie::Node kBytes = 256;

}  // namespace

// Depth first, so that the tail of a word lies in a few cache lines.
Trie::Trie(const std::map<std::string, std::uint32_t>& ids) : units_(kBytes) {
  using Iterator = std::map<std::string, std::uint32_t>::const_iterator;
  struct Subtree {
    Node node;
    std::size_t depth;
    Iterator begin;
    Iterator end;
  };
  std::vector<Subtree> pending{{kRoot, 0, ids.begin(), ids.end()}};
  std::array<Node, 2> first_tried{kBytes,
                                  kBytes};  // For an only child, which fills gaps, and for others.
  std::vector<unsigned char> bytes;
  std::vector<Iterator> starts;
  while (!pending.empty()) {
    Subtree tree = pending.back();
    pending.pop_back();
    if (tree.begin != tree.end && tree.begin->first.size() == tree.depth)
      units_[tree.node].id = tree.begin++->second;
    bytes.clear();
    starts.clear();
    for (auto token = tree.begin; token != tree.end; ++token) {
      const auto byte = static_cast<unsigned char>(token->first[tree.depth]);
      if (!bytes.empty() && bytes.back() == byte) continue;
      bytes.push_back(byte);
      starts.push_back(token);
    }
    if (bytes.empty()) continue;
    starts.push_back(tree.end);
    const Node base = find_base(bytes, first_tried[bytes.size() > 1 ? 1 : 0]);
    units_[tree.node].base = base;
    for (std::size_t i = 0; i < bytes.size(); ++i) {
      units_[base + bytes[i]].parent = tree.node;
      pending.push_back({base + bytes[i], tree.depth + 1, starts[i], starts[i + 1]});
    }
  }
}

// A position that has failed once is not tried again, which keeps building linear.
Trie::Node Trie::find_base(const std::vector<unsigned char>& bytes, Node& first_tried) {
  for (;; ++first_tried) {
    const Node base = first_tried - bytes[0];
    if (units_.size() < base + kBytes) units_.resize(base + kBytes);
    if (std::ranges::all_of(bytes,
                            [&](unsigned char byte) { return units_[base + byte].parent == 0; }))
      return base;
  }
}

Trie::Node Trie::walk(std::string_view prefix) const {
  Node node = kRoot;
  for (const char byte : prefix) {
    const Node child = units_[node].base + static_cast<unsigned char>(byte);
    node = units_[child].parent == node ? child : kNowhere;
  }
  return node;
}

}  // namespace infeed::text
