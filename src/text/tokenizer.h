#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "infeed/text_fields.h"
#include "text/encoder.h"
#include "text/vocabulary.h"

namespace infeed {
namespace text {

// What a tokenizer makes of one text or two: those and special tokens, in some order.
struct TemplatePart {
  static constexpr int kSpecial = -1;

  int sequence;
  std::uint32_t id = 0;
  std::uint32_t type_id = 0;

  bool operator==(const TemplatePart&) const = default;
};
using Template = std::vector<TemplatePart>;

}  // namespace text

// It is immutable once it is shared.
class Tokenizer {
 public:
  const text::Template& template_of(std::size_t texts) const { return templates.at(texts - 1); }
  int specials_around(std::size_t texts) const;

  std::unique_ptr<const text::Encoder> encoder;
  text::Vocabulary vocabulary;
  std::array<text::Template, 2> templates{{{{0}}, {{0}, {1, 0, 1}}}};

  std::uint64_t identity = 0;                      // Of all that decides the ids.
  std::optional<std::uint64_t> released_identity;  // Under which stage files may have them.
  std::uint32_t largest_id = 0;
  std::optional<std::uint32_t> pad_id;
  std::optional<std::uint32_t> eos_id;
  std::optional<std::uint32_t> mask_id;
  Truncation truncation = Truncation::kLongestFirst;
  bool cuts_left = false;
  bool lowercases = false;
};

}  // namespace infeed
