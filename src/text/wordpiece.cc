#include "text/wordpiece.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "base/hash.h"
#include "base/random.h"
#include "base/utf8.h"
#include "text/added_tokens.h"
#include "text/trie.h"
#include "text/unicode.h"

namespace infeed::text {
namespace {

using SortedTokens = std::map<std::string, std::uint32_t>;

// A model, in the form in which it is used.
struct Tables {
  Tables(WordPieceSettings given, const SortedTokens& tokens, std::vector<AddedToken> added_tokens)
      : model(std::move(given)),
        pieces(tokens),
        added(std::move(added_tokens)),
        continuation(pieces.walk(model.continuing_subword_prefix)) {
    for (int byte = 0; byte < 0x80; ++byte) {
      const bool plain = (traits[byte].flags & (kControl | kSpace | kPunctuation)) == 0;
      const bool lowered = model.lowercase && (traits[byte].flags & kHasLowerCase) != 0;
      letters[byte] = static_cast<char>(plain ? byte + (lowered ? 'a' - 'A' : 0) : 0);
    }
  }

  WordPieceSettings model;
  Trie pieces;
  AddedTokens added;
  Trie::Node continuation;
  const Traits* traits = all_traits();
  std::array<char, 256>
      letters{};  // What an ASCII byte adds to a word, or zero if it is not that simple.
};

// Normalizes, splits into words and cuts those into pieces, in one pass over a text.
template <bool WithPlaces>
class Splitter {
 public:
  // It may stop once it has added `enough`.
  Splitter(const Tables& tables, Tokens& out, std::size_t enough)
      : tables_(tables),
        model_(tables.model),
        ids_(out.ids),
        places_(out.places),
        enough_(std::max(enough, ids_.size() + enough)) {}

  void add(std::string_view text) {
    tables_.added.split(
        text,
        [&](std::size_t begin, std::size_t end) { add_plain(text.substr(begin, end - begin)); },
        [&](const AddedTokens::Match& match) {
          *ids_.extend(1) = match.token->id;
          if (!WithPlaces) return;
          const std::uint32_t begin = position_;
          position_ += std::ranges::count(match.token->content, false, is_continuation);
          places_.push_back({0, words_++, begin, position_});
        });
  }

 private:
  void add_plain(std::string_view text) {
    while (!text.empty() && ids_.size() < enough_) {
      if (tables_.letters[static_cast<unsigned char>(text[0])] != 0)
        text.remove_prefix(add_letters(text));
      if (text.empty()) break;
      if (text[0] == ' ') {
        end_word();
        text.remove_prefix(1);
      } else {
        const auto [code, length] = first_code_point(text);
        add_character(code);
        text.remove_prefix(length);
      }
      ++position_;
    }
    end_word();
  }

  // Gives how many there were.
  std::size_t add_letters(std::string_view text) {
    constexpr std::size_t kMostAtOnce = 64;
    if (!marks_.empty()) settle_marks();
    char* out = word_.room_for(kMostAtOnce);
    std::size_t count = 0;
    for (const std::size_t most = std::min(text.size(), kMostAtOnce); count < most; ++count) {
      const char letter = tables_.letters[static_cast<unsigned char>(text[count])];
      if (letter == 0) break;
      out[count] = letter;
    }
    word_.size += count;
    characters_ += count;
    for (std::size_t i = 0; WithPlaces && i < count; ++i) origins_.push_back(position_++);
    return count;
  }

  void add_character(char32_t code) {
    const std::uint8_t flags = tables_.traits[code].flags;
    if (model_.clean_text && (flags & kControl) != 0) return;
    const bool alone = model_.handle_chinese_chars && (flags & kIdeograph) != 0;
    if (alone) end_word();
    if (!model_.strip_accents) {
      add_in_lower_case(code);
    } else if ((flags & kDecomposes) == 0) {
      add_unless_accent(code);
    } else {
      for (const char32_t part : decomposition_of(code)) add_unless_accent(part);
    }
    if (alone) end_word();
  }

  // Decomposing also sorts each run of combining marks, and a few of those are no accents.
  void add_unless_accent(char32_t code) {
    const auto [flags, combining_class] = tables_.traits[code];
    if (combining_class == 0 && !marks_.empty()) settle_marks();
    if ((flags & kAccent) != 0) return;
    combining_class == 0 ? add_in_lower_case(code) : marks_.push_back(code);
  }

  void settle_marks() {
    std::u32string marks = std::exchange(marks_, {});
    std::ranges::stable_sort(marks, {},
                             [&](char32_t mark) { return tables_.traits[mark].combining_class; });
    is_settling_ = true;
    for (const char32_t mark : marks) add_in_lower_case(mark);
    is_settling_ = false;
  }

  void add_in_lower_case(char32_t code) {
    if (!model_.lowercase || (tables_.traits[code].flags & kHasLowerCase) == 0)
      return add_normalized(code);
    for (const char32_t part : lower_case_of(code)) add_normalized(part);
  }

  void add_normalized(char32_t code) {
    const std::uint8_t flags = tables_.traits[code].flags;
    if ((flags & (kSpace | kPunctuation)) != 0) cut_word();
    if ((flags & kSpace) != 0) return;
    append_code_point(code, word_);
    ++characters_;
    if (WithPlaces) origins_.resize(word_.size, position_ - (is_settling_ ? 1 : 0));
    if ((flags & kPunctuation) != 0) cut_word();
  }

  void end_word() {
    if (!marks_.empty()) settle_marks();
    cut_word();
  }

  // Longest piece first. If any part has no piece, the whole word is unknown.
  void cut_word() {
    const std::string_view word(word_.bytes.data(), std::exchange(word_.size, 0));
    if (word.empty()) return;
    const std::size_t before = ids_.size();
    bool known = std::exchange(characters_, 0) <= model_.max_input_chars_per_word;
    for (std::size_t at = 0; known && at < word.size();) {
      const auto [id, length] =
          tables_.pieces.longest(at == 0 ? Trie::kRoot : tables_.continuation, word.substr(at));
      known = length > 0;
      if (known) add_piece(id, at, at + length);
      at += length;
    }
    if (!known) {
      ids_.resize(before);
      if (WithPlaces) places_.resize(before);
      add_piece(model_.unknown_id, 0, word.size());
    }
    origins_.clear();
    ++words_;
  }

  void add_piece(std::uint32_t id, std::size_t begin, std::size_t end) {
    *ids_.extend(1) = id;
    if (WithPlaces) places_.push_back({0, words_, origins_[begin], origins_[end - 1] + 1});
  }

  struct Word {
    char* room_for(std::size_t count) {
      if (bytes.size() < size + count) bytes.resize(2 * (size + count));
      return &bytes[size];
    }
    void push_back(char byte) {
      *room_for(1) = byte;
      ++size;
    }

    std::string& bytes;
    std::size_t size = 0;
  };

  static std::string& scratch() {
    thread_local std::string bytes;
    return bytes;
  }

  const Tables& tables_;
  const WordPieceSettings& model_;
  Buffer<std::uint32_t>& ids_;
  std::vector<TokenPlace>& places_;
  std::size_t enough_;
  Word word_{scratch()};
  std::size_t characters_ = 0;  // Of the word.
  std::u32string marks_;        // That wait to be sorted.
  bool is_settling_ = false;

  // These are for places.
  std::uint32_t position_ = 0;  // In characters.
  std::int32_t words_ = 0;
  std::vector<std::uint32_t> origins_;  // Of the word's bytes.
};

class WordPiece final : public Encoder {
 public:
  explicit WordPiece(Tables tables) : tables_(std::move(tables)) {}

 private:
  void add_all(const TextList& texts, const Request& request, Tokens& out) const override {
    for (std::size_t i = 0; i < texts.size(); ++i) {
      request.wants_places ? Splitter<true>(tables_, out, request.enough).add(texts[i])
                           : Splitter<false>(tables_, out, request.enough).add(texts[i]);
      out.ends.push_back(out.ids.size());
    }
  }

  Tables tables_;
};

}  // namespace

std::array<Template, 2> bert_templates(std::uint32_t start_id, std::uint32_t separator_id) {
  constexpr int kSpecial = TemplatePart::kSpecial;
  return {{{{kSpecial, start_id}, {0}, {kSpecial, separator_id}},
           {{kSpecial, start_id},
            {0},
            {kSpecial, separator_id},
            {1, 0, 1},
            {kSpecial, separator_id, 1}}}};
}

void set_wordpiece(const WordPieceSettings& settings, Tokenizer& tokenizer) {
  constexpr int kVersion = 1;  // Changes whenever the ids might, as with new Unicode tables.
  const Vocabulary& vocabulary = tokenizer.vocabulary;
  const SortedTokens pieces(vocabulary.tokens.begin(), vocabulary.tokens.end());
  tokenizer.encoder = std::make_unique<WordPiece>(Tables(settings, pieces, vocabulary.added));
  tokenizer.lowercases = settings.lowercase;

  const std::uint32_t start_id = tokenizer.templates[0].front().id;
  const std::uint32_t separator_id = tokenizer.templates[0].back().id;
  if (tokenizer.templates != bert_templates(start_id, separator_id) || tokenizer.cuts_left ||
      tokenizer.truncation != Truncation::kLongestFirst)
    return;
  SortedTokens added;
  for (const AddedToken& token : vocabulary.added) added[token.content] = token.id;
  tokenizer.identity =
      make_key(kVersion, settings.clean_text, settings.handle_chinese_chars, settings.strip_accents,
               settings.lowercase, hash(settings.continuing_subword_prefix),
               settings.max_input_chars_per_word, settings.unknown_id, start_id, separator_id,
               pieces.size());
  for (const SortedTokens* tokens : {&pieces, &std::as_const(added)}) {
    for (const auto& [token, id] : *tokens)
      tokenizer.identity = hash(token, make_key(tokenizer.identity, id));
  }
}

}  // namespace infeed::text
