// The most likely tokens of a word, by the Viterbi algorithm (Kudo, "Subword Regularization",
// 2018).

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <map>

#include "base/bytes.h"
#include "base/parallel.h"
#include "base/utf8.h"
#include "text/trie.h"
#include "text/word_model.h"

namespace infeed::text {
namespace {

constexpr std::size_t kLongestPiece = 255;

std::map<std::string, std::uint32_t> pieces_of(const Vocabulary& vocabulary) {
  std::map<std::string, std::uint32_t> pieces;
  for (const auto& [token, id] : vocabulary.tokens) {
    require_native(token.size() <= kLongestPiece, "longest token");
    if (token.find(' ') == std::string::npos) pieces[with_spaces(token)] = id;
  }
  require_native(pieces.contains(" "), "alphabet");
  return pieces;
}

class Unigram final : public WordModel {
 public:
  Unigram(const Vocabulary& vocabulary, UnigramSettings settings)
      : settings_(std::move(settings)), pieces_(pieces_of(vocabulary)) {
    constexpr double kPenaltyOfUnknown = 10;
    require_native(settings_.unk_id < settings_.scores.size(), "unknown token");
    unknown_score_ = std::ranges::min(settings_.scores) - kPenaltyOfUnknown;
    for (int byte = 0; settings_.byte_fallback && byte < 256; ++byte) {
      const auto found = vocabulary.tokens.find(byte_token(byte));
      require_native(found != vocabulary.tokens.end(), "byte fallback");
      of_byte_[byte] = found->second;
    }
  }

  void encode(std::string_view word, std::vector<WordToken>& tokens) const override {
    thread_local std::vector<Step> steps;
    find_best_steps(word, steps);
    for (std::size_t end = word.size(); end > 0;) {
      std::size_t begin = end - steps[end].length;
      if (steps[end].id != settings_.unk_id) {
        tokens.push_back({steps[end].id, static_cast<std::uint32_t>(end)});
      } else {
        while (begin > 0 && steps[begin].id == settings_.unk_id) begin -= steps[begin].length;
        add_unknown_backwards(word, begin, end, tokens);
      }
      end = begin;
    }
    std::ranges::reverse(tokens);
    if (steps.size() > 1 << 16) steps = {};
  }

 private:
  // The last token of the best way to a place.
  struct Step {
    std::uint32_t id : 24;
    std::uint32_t length : 8;
  };

  void find_best_steps(std::string_view word, std::vector<Step>& steps) const {
    steps.assign(word.size() + 1, {});
    std::array<double, kLongestPiece + 1> scores;  // NOLINT: a ring, each set with its step.
    scores[0] = 0;
    for (std::size_t at = 0; at < word.size();) {
      if ((at + 1) % (1 << 20) == 0) WhileWaiting::call();
      const double so_far = scores[at % scores.size()];
      const auto offer = [&](std::uint32_t id, std::size_t length, double own) {
        double& best = scores[(at + length) % scores.size()];
        if (steps[at + length].length != 0 && !(own + so_far > best)) return;
        best = own + so_far;
        steps[at + length] = {id & 0xFFFFFF, static_cast<std::uint8_t>(length)};
      };
      const std::size_t letter = valid_code_point(&word[at]).length;
      bool is_known = false;
      pieces_.for_each_prefix(word.substr(at), [&](const Trie::Match& match) {
        offer(match.id, match.length, settings_.scores[match.id]);
        is_known = is_known || match.length == letter;
      });
      if (!is_known) offer(settings_.unk_id, letter, unknown_score_);
      at += letter;
    }
  }

  void add_unknown_backwards(std::string_view word, std::size_t begin, std::size_t end,
                             std::vector<WordToken>& tokens) const {
    const auto [id, length] = pieces_.longest(Trie::kRoot, word.substr(begin, end - begin));
    if (length == end - begin || !settings_.byte_fallback) {
      tokens.push_back(
          {length == end - begin ? id : settings_.unk_id, static_cast<std::uint32_t>(end)});
      return;
    }
    for (; end > begin; --end)
      tokens.push_back({of_byte_[as_bytes(word)[end - 1]], static_cast<std::uint32_t>(end)});
  }

  UnigramSettings settings_;
  Trie pieces_;
  double unknown_score_ = 0;
  std::array<std::uint32_t, 256> of_byte_{};
};

}  // namespace

std::unique_ptr<const WordModel> make_unigram(const Vocabulary& vocabulary,
                                              UnigramSettings settings) {
  require_native(settings.scores.size() < 1 << 24, "numbering");
  return std::make_unique<Unigram>(vocabulary, std::move(settings));
}

}  // namespace infeed::text
