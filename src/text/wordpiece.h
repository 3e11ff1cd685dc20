#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "text/tokenizer.h"

namespace infeed::text {

// The names are those of tokenizer.json.
struct WordPieceSettings {
  bool clean_text = true;
  bool handle_chinese_chars = true;
  bool strip_accents = false;
  bool lowercase = false;
  std::string continuing_subword_prefix = "##";
  std::size_t max_input_chars_per_word = 100;
  std::uint32_t unknown_id = 0;
};

// Gives a tokenizer BERT's normalizer, splitter and WordPiece, with the ids of Hugging Face's
// `tokenizers`. With BERT's own template, it gives it the identity of released stage files too.
void set_wordpiece(const WordPieceSettings& settings, Tokenizer& tokenizer);

std::array<Template, 2> bert_templates(std::uint32_t start_id, std::uint32_t separator_id);

}  // namespace infeed::text
