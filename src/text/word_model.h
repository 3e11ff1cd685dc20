#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "text/vocabulary.h"

// The models of SentencePiece's kind read a space as the mark that stands for one.
namespace infeed::text {

struct WordToken {
  std::uint32_t id;
  std::uint32_t end;  // In the word's bytes.
};

// Cuts a word into tokens, in time that is linear in its length. Any thread may call.
class WordModel {
 public:
  WordModel() = default;
  WordModel(const WordModel&) = delete;
  WordModel& operator=(const WordModel&) = delete;
  virtual ~WordModel() = default;

  // The word is not empty. `tokens` is, at first.
  virtual void encode(std::string_view word, std::vector<WordToken>& tokens) const = 0;

  // False if a word that is cut between these two bytes has the same tokens as it has whole.
  virtual bool may_join(std::uint8_t /*before*/, std::uint8_t /*after*/) const { return true; }
};

// The names are those of tokenizer.json.
struct BpeSettings {
  std::vector<std::pair<std::string_view, std::string_view>> merges;
  std::optional<std::uint32_t> unk_id;
  bool fuse_unk = false;
  bool byte_fallback = false;
  bool ignore_merges = false;
};

struct UnigramSettings {
  std::vector<double> scores;  // By id.
  std::uint32_t unk_id = 0;
  bool byte_fallback = false;
};

// Both throw NeedsPython with the cause, for a model whose rare cases they would get wrong.
std::unique_ptr<const WordModel> make_bpe(const Vocabulary& vocabulary,
                                          const BpeSettings& settings);
std::unique_ptr<const WordModel> make_unigram(const Vocabulary& vocabulary,
                                              UnigramSettings settings);

// Throws NeedsPython, saying that `what` is the reason.
void require_native(bool holds, std::string_view what);

}  // namespace infeed::text
