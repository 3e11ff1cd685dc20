// Most of a text is words that have come before. So a vector kernel cuts it where a word surely
// ends, and the parts are looked up in a cache. Only a part that is new goes through the exact
// splitting rule and the model.

#include "text/pipeline.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/fail.h"
#include "base/utf8.h"
#include "text/added_tokens.h"
#include "text/word_cache.h"

namespace infeed::text {
namespace {

constexpr std::size_t kBlockBytes = 2048;  // Its words' slots are fetched at once, and stay in L2.

AddedTokens added_tokens_of(const Pipeline& pipeline, bool are_normalized) {
  std::vector<AddedToken> chosen;
  std::array<AlignedBuffer, 2> buffers;
  for (const AddedToken& token : pipeline.added) {
    if (token.normalized != are_normalized) continue;
    chosen.push_back(token);
    if (are_normalized)
      chosen.back().content = normalized(pipeline.normalizers, {token.content}, buffers).text;
  }
  return AddedTokens(std::move(chosen));
}

// What the threads share.
struct Stages : Pipeline {
  explicit Stages(Pipeline given)
      : Pipeline(std::move(given)),
        raw_added(added_tokens_of(*this, false)),
        normalized_added(added_tokens_of(*this, true)) {}

  AddedTokens raw_added;
  AddedTokens normalized_added;
  WordCache cache;
};

// One thread's.
class PipelineRun {
 public:
  explicit PipelineRun(const Stages& stages) : stages_(stages) {}

  void add(std::string_view text, const Request& request, Tokens& out) {
    if (text.size() >= std::size_t{1} << 30)
      fail<DataError>("its text is longer than the limit of 1 GiB");
    out_ = &out;
    first_token_ = out.ids.size();
    enough_ = request.enough;
    word_ = 0;
    const AlignedText whole{text, request.wants_places ? number_characters(text) : nullptr};
    stages_.raw_added.split(
        text,
        [&](std::size_t begin, std::size_t end) { add_raw(whole.substr(begin, end), begin == 0); },
        [&](const AddedTokens::Match& match) { add_added(whole, match); });
  }

 private:
  struct Lookup {
    WordTable::Key key;
    const WordTable::Slot* slot;
  };

  const std::uint32_t* number_characters(std::string_view text) {
    origins_.resize(text.size());
    for (std::uint32_t at = 0, count = 0; at < text.size(); ++at)
      origins_[at] = (count += is_continuation(text[at]) ? 0 : 1) - 1;
    return origins_.data();
  }

  void add_raw(const AlignedText& raw, bool is_first) {
    const AlignedText text = normalized(stages_.normalizers, raw, normalized_);
    stages_.normalized_added.split(
        text.text,
        [&](std::size_t begin, std::size_t end) {
          add_plain(text.substr(begin, end), is_first && begin == 0);
        },
        [&](const AddedTokens::Match& match) { add_added(text, match); });
  }

  void add_added(const AlignedText& text, const AddedTokens::Match& match) {
    *out_->ids.extend(1) = match.token->id;
    if (text.origins == nullptr) return;
    const AlignedText own = text.substr(match.begin, match.end);
    add_place(own, leading_whitespace(own.text), trailing_whitespace(own.text));
    ++word_;
  }

  void add_place(const AlignedText& token, std::size_t leading, std::size_t trailing) {
    TokenPlace& place = out_->places.emplace_back(
        TokenPlace{0, word_, token.origins[0], token.origins[token.text.size() - 1] + 1});
    if (!stages_.trims_offsets) return;
    if (place.begin == 0 && leading == 1 && stages_.keeps_prefix_in_offsets) leading = 0;
    place.begin = std::min<std::size_t>(place.begin + leading, place.end);
    if (place.end >= trailing) place.end = std::max<std::size_t>(place.end - trailing, place.begin);
  }

  void add_plain(const AlignedText& text, bool is_first) {
    using Prefix = Pipeline::Prefix;
    const bool has_space =
        text.text[0] == ' ' || (!stages_.rule && text.text.starts_with(kSpaceMark));
    const bool wants_space = !has_space && (stages_.prefix == Prefix::kAlways ||
                                            (stages_.prefix == Prefix::kFirst && is_first));
    if (text.origins == nullptr) return add_cached(padded(text.text, wants_space, padded_));
    Editor editor(text, prefixed_);
    if (wants_space) editor.replace(0, 0, " ", 0);
    add_with_places(editor.finish());
  }

  static std::string_view padded(std::string_view text, bool wants_space, Buffer<char>& buffer) {
    const std::size_t spaces = wants_space ? 1 : 0;
    char* const start = buffer.reset(spaces + text.size() + 2 * kScanPadding).data() + kScanPadding;
    std::fill_n(start - kScanPadding, kScanPadding, 0);
    *start = ' ';
    std::fill_n(std::ranges::copy(text, start + spaces).out, kScanPadding, 0);
    return {start, spaces + text.size()};
  }

  // Gives the text as the model reads it, and fills `ends_`.
  AlignedText find_words(const AlignedText& given) {
    ends_.clear();
    if (stages_.rule) {
      stages_.rule->split(given.text, ends_);
      return given;
    }
    const AlignedText text = with_plain_spaces(given);
    for (std::size_t at = 0; at < text.text.size(); ends_.push_back(at)) {
      at = stages_.spaces == Pipeline::Spaces::kStayInWords ? std::string_view::npos
                                                            : text.text.find(' ', at + 1);
      at = std::min(at, text.text.size());
    }
    return text;
  }

  AlignedText with_plain_spaces(const AlignedText& given) {
    const std::string_view text = given.text;
    const bool replaces = stages_.spaces == Pipeline::Spaces::kReplaceWhitespace;
    Editor editor(given, spaced_);
    for (std::size_t at = 0; at < text.size();) {
      const auto byte = static_cast<std::uint8_t>(text[at]);
      const bool may_be_space = byte <= ' ' || byte == 0xC2 || (byte >= 0xE1 && byte <= 0xE3);
      const std::size_t end =
          at + (replaces && may_be_space ? leading_whitespace(text.substr(at)) : 0);
      if (end > at) {
        const bool has_word = end < text.size() && !text.substr(end).starts_with(kSpaceMark);
        editor.replace(at, end, has_word ? " " : "", has_word ? end : at);
        at = end;
      } else if (may_be_space && text.substr(at).starts_with(kSpaceMark)) {
        editor.replace(at, at + kSpaceMark.size(), " ", at);
        at += kSpaceMark.size();
      } else {
        ++at;
      }
    }
    return editor.finish();
  }

  void add_with_places(const AlignedText& given) {
    const AlignedText text = find_words(given);
    for (std::size_t start = 0; const std::size_t end : ends_) {
      const AlignedText word = text.substr(std::exchange(start, end), end);
      tokens_.clear();
      stages_.model->encode(word.text, tokens_);
      for (std::size_t begin = 0; const auto& [id, token_end] : tokens_) {
        const AlignedText token = word.substr(std::exchange(begin, token_end), token_end);
        const std::size_t size = token.text.size();
        *out_->ids.extend(1) = id;
        add_place(token, std::min(token.text.find_first_not_of(' '), size),
                  size - 1 - token.text.find_last_not_of(' '));
      }
      ++word_;
    }
  }

  void add_cached(std::string_view text) {
    const bool joins_words = !stages_.rule && stages_.spaces == Pipeline::Spaces::kStayInWords;
    const CutRule rule = stages_.rule  ? stages_.rule->cut_rule()
                         : joins_words ? CutRule::kAroundLineEnds
                                       : CutRule::kBeforeSpaces;
    const char* const end = text.data() + text.size();
    const char* part = text.data();
    for (const char* block = part + 1; part < end && out_->ids.size() - first_token_ < enough_;) {
      const std::size_t size = std::min<std::size_t>(end - block, kBlockBytes);
      std::size_t count = find_cuts(block, block + size, rule, cuts_.data());
      if (joins_words) count = drop_cuts_in_tokens(block, count);
      if (block + size == end) cuts_[count++] = size;
      add_parts(part, block, count);
      part = count > 0 ? block + cuts_[count - 1] : part;
      block += size;
    }
  }

  std::size_t drop_cuts_in_tokens(const char* block, std::size_t count) {
    std::size_t kept = 0;
    for (const std::uint32_t cut : std::span(cuts_).first(count)) {
      cuts_[kept] = cut;
      kept += stages_.model->may_join((block + cut)[-1], block[cut]) ? 0 : 1;
    }
    return kept;
  }

  // From `first` to the first of the cuts, and then between those.
  void add_parts(const char* first, const char* block, std::size_t count) {
    constexpr std::size_t kStored = WordTable::Slot::kInline + 1;
    stages_.cache.renew(table_);
    const WordTable& table = *table_;
    const char* part = first;
    for (std::size_t i = 0; i < count; part = block + cuts_[i++]) {
      const WordTable::Key key = WordTable::key_of(part, block + cuts_[i] - part);
      lookups_[i] = {key, table.first_slot(key)};
      __builtin_prefetch(lookups_[i].slot);
    }
    if (std::exchange(slow_parts_, 0) > count / 8) {
      for (const Lookup& lookup : std::span(lookups_).first(count))
        table.prefetch_overflow(*lookup.slot, lookup.key);
    }
    Buffer<std::uint32_t>& ids = out_->ids;
    for (std::size_t i = 0; i < count; ++i) {
      std::uint32_t* out = ids.extend(kStored * (count - i));
      for (; i < count && WordTable::has_inline(*lookups_[i].slot, lookups_[i].key); ++i) {
        const auto value = lookups_[i].slot->value;
        std::memcpy(out, value.data(), sizeof value);
        out += value.back();
      }
      ids.resize(out - ids.data());
      if (i == count) break;
      ++slow_parts_;
      const std::string_view own(i > 0 ? block + cuts_[i - 1] : first, block + cuts_[i]);
      if (!table.find(lookups_[i].key, own, ids)) add_new_part(own, lookups_[i].key);
    }
  }

  void add_new_part(std::string_view part, const WordTable::Key& key) {
    Buffer<std::uint32_t>& ids = out_->ids;
    const std::size_t before = ids.size();
    std::string_view text = find_words({part}).text;
    if (ends_.size() == 1) {
      add_word(text);
    } else {
      if (text.data() != part.data()) text = padded(text, false, padded_part_);
      for (std::size_t start = 0; const std::size_t end : ends_) {
        add_word_of_part(text.substr(start, end - start));
        start = end;
      }
    }
    table_->add(key, part, ids.view().subspan(before));
  }

  // Each word is split into just itself, so it can share the parts' table. A lone mark is not: as a
  // part it would be a space, which some rules drop.
  void add_word_of_part(std::string_view word) {
    if (word == " ") return add_word(word);
    const WordTable::Key key = WordTable::key_of(word.data(), word.size());
    const std::size_t before = out_->ids.size();
    if (table_->find(key, word, out_->ids)) return;
    add_word(word);
    table_->add(key, word, out_->ids.view().subspan(before));
  }

  void add_word(std::string_view word) {
    tokens_.clear();
    stages_.model->encode(word, tokens_);
    std::ranges::transform(tokens_, out_->ids.extend(tokens_.size()), &WordToken::id);
  }

  const Stages& stages_;
  std::shared_ptr<WordTable> table_;
  std::size_t slow_parts_ = 0;  // Of the last block: those whose slots did not have their ids.

  // Of the text under way.
  Tokens* out_ = nullptr;
  std::size_t first_token_ = 0;
  std::size_t enough_ = 0;
  std::int32_t word_ = 0;

  std::vector<std::uint32_t> origins_;
  std::array<AlignedBuffer, 2> normalized_;
  AlignedBuffer prefixed_;
  AlignedBuffer spaced_;
  Buffer<char> padded_;
  Buffer<char> padded_part_;
  std::vector<std::uint32_t> ends_;
  std::vector<WordToken> tokens_;
  std::array<std::uint32_t, kBlockBytes + 64> cuts_{};
  std::array<Lookup, kBlockBytes + 1> lookups_{};
};

class PipelineEncoder final : public Encoder {
 public:
  explicit PipelineEncoder(Pipeline pipeline) : stages_(std::move(pipeline)) {}

 private:
  void add_all(const TextList& texts, const Request& request, Tokens& out) const override {
    if (!out.scratch) out.scratch = std::make_shared<PipelineRun>(stages_);
    for (std::size_t i = 0; i < texts.size(); ++i) {
      static_cast<PipelineRun*>(out.scratch.get())->add(texts[i], request, out);
      out.ends.push_back(out.ids.size());
    }
  }

  Stages stages_;
};

}  // namespace

std::unique_ptr<const Encoder> make_encoder(Pipeline pipeline) {
  return std::make_unique<PipelineEncoder>(std::move(pipeline));
}

}  // namespace infeed::text
