#include <algorithm>
#include <array>
#include <bit>
#include <bitset>

#include "base/bytes.h"
#include "base/parallel.h"
#include "base/utf8.h"
#include "text/merge_table.h"
#include "text/word_model.h"

namespace infeed::text {
namespace {

constexpr std::uint32_t kNoToken = MergeTable::kNoToken;

// A word as a list of tokens, of which the pair of the lowest rank is merged again and again. A
// tournament tree has that pair at its root, and takes no branch to keep.
class Merger {
 public:
  void begin(std::size_t most_symbols) {
    if (symbols_.size() < most_symbols + 2) {
      symbols_.resize(most_symbols + 2);
      tree_.resize(4 * (most_symbols + 2));
    }
    symbols_[0] = {kNoToken, 0, 0, 1};
    count_ = 1;
  }

  void add(std::uint32_t id, std::size_t end) {
    symbols_[count_] = {id, static_cast<std::uint32_t>(end), count_ - 1, count_ + 1};
    ++count_;
  }

  void merge(const MergeTable& table, const std::uint32_t* merged, std::vector<WordToken>& out) {
    Symbol* const symbols = symbols_.data();
    std::uint64_t* const tree = tree_.data();
    const std::size_t leaves = std::bit_ceil(count_);
    const auto key_of = [&](std::uint32_t left) {
      const std::uint64_t rank = table.rank(symbols[left].id, symbols[symbols[left].next].id);
      __builtin_prefetch(rank < MergeTable::kNoRank ? merged + rank : merged);
      return rank << 32 | left;
    };
    const auto update = [&](std::size_t left, std::uint64_t key) {
      for (std::size_t node = leaves + left; node > 1; node /= 2) {
        tree[node] = key;
        key = std::min(key, tree[node ^ 1]);
      }
      return key;
    };
    symbols[count_].id = kNoToken;
    std::fill_n(tree + leaves, leaves, kNothing);
    for (std::uint32_t left = 1; left + 1 < count_; ++left) tree[leaves + left] = key_of(left);
    for (std::size_t node = leaves - 1; node > 0; --node)
      tree[node] = std::min(tree[2 * node], tree[2 * node + 1]);

    for (std::uint64_t best = tree[1]; best < kNothing;) {
      const auto left = static_cast<std::uint32_t>(best);
      Symbol& symbol = symbols[left];
      const std::uint32_t right = symbol.next;
      symbol = {merged[best >> 32], symbols[right].end, symbol.previous, symbols[right].next};
      symbols[symbol.next].previous = left;
      const std::uint64_t before = key_of(symbol.previous);
      const std::uint64_t after = key_of(left);
      update(right, kNothing);
      update(symbol.previous, before);
      best = update(left, after);
    }
    for (std::uint32_t at = 1; at < count_; at = symbols[at].next)
      out.push_back({symbols[at].id, symbols[at].end});
  }

 private:
  static constexpr std::uint64_t kNothing = std::uint64_t{MergeTable::kNoRank} << 32;

  struct Symbol {
    std::uint32_t id;
    std::uint32_t end;
    std::uint32_t previous;
    std::uint32_t next;
  };

  std::vector<Symbol> symbols_;  // With one that merges with nothing at either end.
  std::uint32_t count_ = 0;
  std::vector<std::uint64_t> tree_;  // Of a rank and then a symbol's place.
};

class Bpe final : public WordModel {
 public:
  Bpe(const Vocabulary& vocabulary, const BpeSettings& settings)
      : is_byte_level_(vocabulary.spelling == Vocabulary::Spelling::kByteLevel),
        unknown_(settings.unk_id.value_or(kNoToken)),
        fuses_unknown_(settings.fuse_unk && settings.unk_id),
        table_(read_merges(vocabulary, settings)) {
    of_byte_.fill(kNoToken);
    std::vector<bool> is_taken(vocabulary.largest_id() + 1);
    for (const auto& [token, id] : vocabulary.tokens) {
      require_native(is_byte_level_ || !is_taken[id], "numbering");  // `joins_` goes by the texts.
      is_taken[id] = true;
      const std::optional<std::string> text = text_of(token);
      if (!text || text->empty()) continue;
      if (settings.ignore_merges) whole_words_.emplace(*text, id);
      if (is_byte_level_ && text->size() == 1) of_byte_[as_bytes(*text)[0]] = id;
      if (const auto [code, length] = first_code_point(*text);
          !is_byte_level_ && length == text->size()) {
        of_character_.resize(std::max<std::size_t>(of_character_.size(), code + 1), kNoToken);
        of_character_[code] = id;
      }
    }
    require_native(is_byte_level_ ? !settings.byte_fallback && !settings.unk_id
                                  : of_character(' ') != kNoToken,
                   "alphabet");
    if (!is_byte_level_) find_fallbacks(vocabulary, settings);
  }

  // Tokens are a text's own exactly if each two neighbours are those of their own text (Berglund
  // and van der Merwe, "Formalizing BPE Tokenization", 2023). So a long word is merged a stretch at
  // a time, each from so far back that it begins with the token that was there already.
  void encode(std::string_view word, std::vector<WordToken>& tokens) const override {
    constexpr std::size_t kStretch = 256;
    if (const auto found = whole_words_.find(word); found != whole_words_.end())
      return tokens.push_back({found->second, static_cast<std::uint32_t>(word.size())});
    for (std::size_t end = 0; end < word.size();) {
      if (end % (1 << 20) >= (1 << 20) - kStretch) WhileWaiting::call();
      end = std::min(end + kStretch, word.size());
      while (!begins_symbol(word, end)) ++end;
      for (std::size_t back = 2, kept = tokens.size();; back *= 2) {
        kept -= std::min(back, kept);
        while (kept > 0 && !begins_symbol(word, tokens[kept - 1].end)) --kept;
        const std::uint32_t expected = kept > 0 ? tokens[kept].id : 0;
        tokens.resize(kept);
        merge(word, kept > 0 ? tokens.back().end : 0, end, tokens);
        if (kept == 0 || tokens[kept].id == expected) break;
      }
    }
    if (fuses_unknown_) fuse_unknown(tokens);
  }

  bool may_join(std::uint8_t before, std::uint8_t after) const override {
    return joins_[before << 8 | after];
  }

 private:
  struct TextHash : std::hash<std::string_view> {
    using is_transparent = void;  // NOLINT(readability-identifier-naming)
  };

  // Nothing for one that no word can hold.
  std::optional<std::string> text_of(const std::string& token) const {
    if (is_byte_level_) return bytes_of_token(token);
    return token.find(' ') == std::string::npos ? std::optional(with_spaces(token)) : std::nullopt;
  }

  std::unordered_map<std::uint64_t, std::uint32_t> read_merges(const Vocabulary& vocabulary,
                                                               const BpeSettings& settings) {
    require_native(
        vocabulary.largest_id() < kNoToken && settings.merges.size() < MergeTable::kNoRank,
        "numbering");
    const auto id_of = [&](const std::string& token) {
      const auto found = vocabulary.tokens.find(token);
      const bool is_byte = settings.byte_fallback && token.starts_with("<0x") && token.size() == 6;
      require_native(found != vocabulary.tokens.end() && found->second != unknown_ && !is_byte,
                     "table of merges");
      return found->second;
    };
    std::unordered_map<std::uint64_t, std::uint32_t> ranks(settings.merges.size());
    for (const auto& [left_view, right_view] : settings.merges) {
      const std::string left(left_view);
      const std::string right(right_view);
      require_native(!left.empty() && !right.empty(), "table of merges");
      ranks[MergeTable::pair_of(id_of(left), id_of(right))] = merged_.size();
      merged_.push_back(id_of(left + right));
      if (!is_byte_level_)
        joins_.set(as_bytes(with_spaces(left)).back() << 8 | as_bytes(with_spaces(right))[0]);
    }
    return ranks;
  }

  void find_fallbacks(const Vocabulary& vocabulary, const BpeSettings& settings) {
    for (int byte = 0; settings.byte_fallback && byte < 256; ++byte) {
      const auto found = vocabulary.tokens.find(byte_token(byte));
      of_byte_[byte] = found != vocabulary.tokens.end() ? found->second : kNoToken;
      require_native(of_byte_[byte] != kNoToken || (byte < 0x80 && of_character(byte) != kNoToken),
                     "byte fallback");
    }
    require_native(settings.byte_fallback || settings.unk_id, "unknown token");
    for (int pair = 0; pair < 1 << 16; ++pair) {
      const bool may_fuse = !settings.byte_fallback && fuses_unknown_ && (pair & 0xFF) != ' ';
      const bool may_be_mark = pair >> 8 == 0x81 && may_join(' ', pair & 0xFF);
      if (settings.ignore_merges || may_fuse || may_be_mark) joins_.set(pair);
    }
  }

  std::uint32_t of_character(char32_t code) const {
    return code < of_character_.size() ? of_character_[code] : kNoToken;
  }

  bool begins_symbol(std::string_view word, std::size_t at) const {
    return is_byte_level_ || at == word.size() || !is_continuation(word[at]);
  }

  // The library passes over a byte that has no token.
  void merge(std::string_view word, std::size_t at, std::size_t end,
             std::vector<WordToken>& tokens) const {
    thread_local Merger merger_of_thread;
    Merger& merger = merger_of_thread;
    merger.begin(end - at);
    const auto add_bytes = [&](std::size_t until) {
      while (at < until) {
        if (const std::uint32_t id = of_byte_[as_bytes(word)[at++]]; id != kNoToken)
          merger.add(id, at);
      }
    };
    if (is_byte_level_) add_bytes(end);
    while (at < end) {
      const auto [code, length] = valid_code_point(&word[at]);
      const std::uint32_t id = of_character(code);
      if (id == kNoToken && of_byte_[as_bytes(word)[at]] != kNoToken) {
        add_bytes(at + length);
      } else {
        merger.add(id != kNoToken ? id : unknown_, at += length);
      }
    }
    merger.merge(table_, merged_.data(), tokens);
  }

  void fuse_unknown(std::vector<WordToken>& tokens) const {
    std::size_t kept = 0;
    for (const WordToken token : tokens) {
      kept -= kept > 0 && token.id == unknown_ && tokens[kept - 1].id == unknown_ ? 1 : 0;
      tokens[kept++] = token;
    }
    tokens.resize(kept);
  }

  bool is_byte_level_;
  std::uint32_t unknown_;
  bool fuses_unknown_;
  std::vector<std::uint32_t> merged_;  // By rank.
  std::bitset<1 << 16> joins_;
  MergeTable table_;
  std::array<std::uint32_t, 256> of_byte_{};
  std::vector<std::uint32_t> of_character_;
  std::unordered_map<std::string, std::uint32_t, TextHash, std::equal_to<>> whole_words_;
};

}  // namespace

std::unique_ptr<const WordModel> make_bpe(const Vocabulary& vocabulary,
                                          const BpeSettings& settings) {
  return std::make_unique<Bpe>(vocabulary, settings);
}

}  // namespace infeed::text
