#include "text/wordpiece.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "base/hash.h"
#include "base/random.h"
#include "base/utf8.h"
#include "text/trie.h"
#include "text/unicode.h"

namespace infeed::text {
namespace {

using Ids = std::vector<std::uint32_t>;

// A model, in the form in which it is used.
struct Tables {
  explicit Tables(WordPieceModel given)
      : model(std::move(given)),
        pieces(model.vocabulary),
        added(model.added_tokens),
        continuation(pieces.walk(model.continuing_subword_prefix)) {
    for (const auto& [token, id] : model.added_tokens) {
      if (!token.empty() && added_starts.find(token[0]) == std::string::npos)
        added_starts += token[0];
    }
    for (int byte = 0; byte < 0x80; ++byte) {
      const bool plain = (traits[byte].flags & (kControl | kSpace | kPunctuation)) == 0;
      const bool lowered = model.lowercase && (traits[byte].flags & kHasLowerCase) != 0;
      letters[byte] = static_cast<char>(plain ? byte + (lowered ? 'a' - 'A' : 0) : 0);
    }
    model.vocabulary.clear();
  }

  WordPieceModel model;
  Trie pieces;
  Trie added;
  Trie::Node continuation;
  std::string added_starts;  // The first bytes of the added tokens.
  const Traits* traits = all_traits();
  std::array<char, 256>
      letters{};  // What an ASCII byte adds to a word, or zero if it is not that simple.
};

// Normalizes, splits into words and cuts those into pieces, in one pass over a text.
class Splitter {
 public:
  // It may stop once `ids` has `enough`.
  Splitter(const Tables& tables, Ids& ids, std::size_t enough)
      : tables_(tables), model_(tables.model), ids_(ids), enough_(enough) {}

  void add(std::string_view text) {
    std::size_t done = 0;
    for (std::size_t at = find_added(text, 0);
         at != std::string_view::npos && ids_.size() < enough_;) {
      const auto [id, length] = tables_.added.longest(Trie::kRoot, text.substr(at));
      if (length > 0) {
        add_plain(text.substr(done, at - done));
        ids_.push_back(id);
        done = at + length;
      }
      at = find_added(text, at + std::max<std::size_t>(length, 1));
    }
    add_plain(text.substr(done));
  }

 private:
  std::size_t find_added(std::string_view text, std::size_t from) const {
    const std::string& starts = tables_.added_starts;
    return starts.size() == 1 ? text.find(starts[0], from) : text.find_first_of(starts, from);
  }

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
    for (const char32_t mark : marks) add_in_lower_case(mark);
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
    if ((flags & kPunctuation) != 0) cut_word();
  }

  void end_word() {
    if (!marks_.empty()) settle_marks();
    cut_word();
  }

  // Longest piece first. If any part has no piece, the whole word is unknown.
  void cut_word() {
    std::string_view rest(word_.bytes.data(), std::exchange(word_.size, 0));
    const std::size_t before = ids_.size();
    bool known = std::exchange(characters_, 0) <= model_.max_input_chars_per_word;
    for (Trie::Node from = Trie::kRoot; known && !rest.empty(); from = tables_.continuation) {
      const auto [id, length] = tables_.pieces.longest(from, rest);
      known = length > 0;
      ids_.push_back(id);
      rest.remove_prefix(length);
    }
    if (known) return;
    ids_.resize(before);
    ids_.push_back(model_.unknown_id);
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
  const WordPieceModel& model_;
  Ids& ids_;
  std::size_t enough_;
  Word word_{scratch()};
  std::size_t characters_ = 0;  // Of the word.
  std::u32string marks_;        // That wait to be sorted.
};

// What `tokenizers` calls "longest first": the shorter keeps up to half, and the longer the rest.
std::pair<std::size_t, std::size_t> share_room(std::size_t first, std::size_t second,
                                               std::size_t room) {
  if (first + second <= room) return {first, second};
  const std::size_t of_shorter = std::min({first, second, room / 2});
  return first <= second ? std::pair(of_shorter, room - of_shorter)
                         : std::pair(room - of_shorter, of_shorter);
}

class WordPiece final : public Tokenizer {
 public:
  WordPiece(WordPieceModel model, const Facts& facts) : tables_(std::move(model)) {
    facts_ = facts;
  }

  void encode(std::span<const TextPair> texts, int max_length,
              std::span<Encoding> out) const override {
    for (std::size_t i = 0; i < texts.size(); ++i) {
      out[i].ids.assign(1, tables_.model.start_id);
      texts[i].second ? encode_two(texts[i], max_length, out[i])
                      : encode_one(texts[i].first, max_length, out[i]);
    }
  }

 private:
  void encode_one(std::string_view text, std::size_t max_length, Encoding& out) const {
    Splitter(tables_, out.ids, max_length).add(text);
    out.truncated = out.ids.size() >= max_length;
    out.ids.resize(std::min(out.ids.size(), max_length - 1));
    out.ids.push_back(tables_.model.separator_id);
    out.type_ids.assign(out.ids.size(), 0);
  }

  // Which of two long texts is the longer decides who gets an odd token, so both are split whole.
  void encode_two(const TextPair& pair, std::size_t max_length, Encoding& out) const {
    constexpr std::size_t kAll = std::numeric_limits<std::size_t>::max();
    Ids& ids = out.ids;
    Splitter(tables_, ids, kAll).add(pair.first);
    const std::size_t first = ids.size() - 1;
    ids.push_back(tables_.model.separator_id);
    Splitter(tables_, ids, kAll).add(*pair.second);
    const auto [kept_first, kept_second] =
        share_room(first, ids.size() - first - 2, max_length - 3);
    out.truncated = ids.size() >= max_length;
    ids.resize(first + 2 + kept_second);
    ids.erase(ids.begin() + 1 + kept_first, ids.begin() + 1 + first);
    ids.push_back(tables_.model.separator_id);
    out.type_ids.assign(kept_first + 2, 0);
    out.type_ids.resize(ids.size(), 1);
  }

  Tables tables_;
};

}  // namespace

std::shared_ptr<const Tokenizer> make_wordpiece(WordPieceModel model) {
  constexpr int kVersion = 1;  // Changes whenever the ids might, as with new Unicode tables.
  Tokenizer::Facts facts{.pad_id = model.pad_id,
                         .largest_id = std::max(model.start_id, model.separator_id),
                         .specials_around_one = 2,
                         .specials_around_two = 3};
  facts.identity = make_key(
      kVersion, model.clean_text, model.handle_chinese_chars, model.strip_accents, model.lowercase,
      hash(model.continuing_subword_prefix), model.max_input_chars_per_word, model.unknown_id,
      model.start_id, model.separator_id, model.vocabulary.size());
  for (const auto* tokens : {&model.vocabulary, &model.added_tokens}) {
    for (const auto& [token, id] : *tokens) {
      facts.identity = hash(token, make_key(facts.identity, id));
      facts.largest_id = std::max(facts.largest_id, id);
    }
  }
  return std::make_shared<WordPiece>(std::move(model), facts);
}

}  // namespace infeed::text
