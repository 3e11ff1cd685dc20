#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "infeed/fields.h"

namespace infeed {

// Both are valid UTF-8.
struct TextPair {
  std::string_view first;
  std::optional<std::string_view> second{};
};

// With the special tokens, and without padding.
struct Encoding {
  std::vector<std::uint32_t> ids;
  std::vector<std::uint32_t> type_ids;
  bool truncated = false;
};

// Any thread may call.
class Tokenizer {
 public:
  struct Facts {
    std::uint64_t identity = 0;  // Of all that decides the ids.
    std::uint32_t pad_id = 0;
    std::uint32_t largest_id = 0;
    int specials_around_one = 0;
    int specials_around_two = 0;
    bool prefers_batches = false;  // Whether a call costs much more than a text does.
  };

  Tokenizer(const Tokenizer&) = delete;
  Tokenizer& operator=(const Tokenizer&) = delete;
  virtual ~Tokenizer() = default;

  const Facts& facts() const { return facts_; }

  // Cuts each to `max_length`, which must leave room for the special tokens.
  virtual void encode(std::span<const TextPair> texts, int max_length,
                      std::span<Encoding> out) const = 0;

 protected:
  Tokenizer() = default;

  Facts facts_;
};

}  // namespace infeed
