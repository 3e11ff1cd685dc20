#include <unordered_map>

#include "base/fail.h"
#include "base/hash.h"
#include "base/utf8.h"
#include "base/words.h"
#include "text/tokenizer.h"

namespace infeed {
namespace {

class CharacterEncoder final : public text::Encoder {
 public:
  explicit CharacterEncoder(std::unordered_map<char32_t, std::uint32_t> ids)
      : ids_(std::move(ids)) {}

 private:
  void add_all(const text::TextList& texts, const text::Request& request,
               text::Tokens& out) const override {
    for (std::size_t i = 0; i < texts.size(); ++i) {
      std::string_view rest = texts[i];
      std::int32_t word = 0;
      for (std::uint32_t position = 0; !rest.empty(); ++position) {
        const auto [code, length] = first_code_point(rest);
        const auto found = ids_.find(code);
        if (found == ids_.end()) {
          fail<AdvisedError>("its text has {} (U+{:04X}), which the alphabet lacks. Add it there",
                             excerpt(rest.substr(0, length)), static_cast<std::uint32_t>(code));
        }
        *out.ids.extend(1) = found->second;
        word += code == ' ' && position > 0 ? 1 : 0;
        if (request.wants_places) out.places.push_back({0, word, position, position + 1});
        rest.remove_prefix(length);
      }
      out.ends.push_back(out.ids.size());
    }
  }

  std::unordered_map<char32_t, std::uint32_t> ids_;
};

}  // namespace

std::shared_ptr<const Tokenizer> characters(const std::vector<std::string>& alphabet) {
  if (alphabet.empty()) fail<ConfigError>("The alphabet is empty. Give it the texts' characters.");
  const auto tokenizer = std::make_shared<Tokenizer>();
  std::unordered_map<char32_t, std::uint32_t> ids;
  for (std::uint32_t id = 0; const std::string& letter : alphabet) {
    if (letter.empty() || !is_utf8(letter) ||
        !tokenizer->vocabulary.tokens.emplace(letter, id).second) {
      fail<ConfigError>("The alphabet's entry {} is {}. Give each character once, as UTF-8.", id,
                        excerpt(letter));
    }
    if (const auto [code, length] = first_code_point(letter); length == letter.size())
      ids[code] = id;
    tokenizer->identity = hash(letter, tokenizer->identity + 1);
    tokenizer->largest_id = id++;
  }
  tokenizer->pad_id = tokenizer->vocabulary.find("<pad>");
  tokenizer->encoder = std::make_unique<CharacterEncoder>(std::move(ids));
  return tokenizer;
}

}  // namespace infeed
