#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "text/tokenizer.h"

namespace infeed::text {

// The tokens of a text.
struct Sequence {
  std::span<const std::uint32_t> ids;
  std::span<const TokenPlace> places{};  // None, or one for each.
};

// With the special tokens, and without padding.
struct Encoding {
  std::vector<std::uint32_t> ids;
  std::vector<std::uint32_t> type_ids;
  std::vector<TokenPlace> places;  // If they were asked for.
  bool truncated = false;
};

struct Cutting {
  std::size_t max_length;  // It leaves room for the special tokens.
  Truncation truncation = Truncation::kLongestFirst;
  std::optional<std::size_t> stride{};  // With it, nothing is cut off: windows overlap by so much.
  bool wants_places = false;
};

// Cuts a text or a pair as `tokenizers` does, and puts it into the template. It calls `use` once
// `encoding` holds that, or each window in turn. Throws MisfitError with the cause.
void arrange(const Tokenizer& tokenizer, std::span<const Sequence> sequences,
             const Cutting& cutting, Encoding& encoding, const std::function<void()>& use);

}  // namespace infeed::text
