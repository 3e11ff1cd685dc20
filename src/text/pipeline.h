#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "text/encoder.h"
#include "text/normalizers.h"
#include "text/split_rules.h"
#include "text/word_model.h"

namespace infeed::text {

// The stages of a byte-level or a SentencePiece tokenizer.
struct Pipeline {
  // When a space is put before a stretch of text that begins with none.
  enum class Prefix { kNever, kFirst, kAlways };
  // How SentencePiece's kind finds words.
  enum class Spaces { kStayInWords, kBeginWords, kReplaceWhitespace };

  std::vector<AddedToken> added;
  std::vector<Normalizer> normalizers;
  Prefix prefix = Prefix::kNever;
  std::optional<SplitRule> rule;  // Set if it is byte-level.
  Spaces spaces = Spaces::kStayInWords;
  std::unique_ptr<const WordModel> model;

  bool trims_offsets = false;            // Of spaces,
  bool keeps_prefix_in_offsets = false;  // but for a text's first.
};

// With the ids of Hugging Face's `tokenizers`.
std::unique_ptr<const Encoder> make_encoder(Pipeline pipeline);

}  // namespace infeed::text
