#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "infeed/tensor.h"
#include "infeed/value.h"

// The fields that make tokens. Those of several tensors call them "input_ids" and so on, after the
// field's name and a dot unless that is empty.
namespace infeed {

class Tokenizer;

/// Reads BERT's vocab.txt, which needs `lowercase`, or a tokenizer.json: WordPiece, byte-level BPE,
/// SentencePiece's BPE or Unigram. Any number of threads and loaders may share the result. Throws
/// ConfigError, or NeedsPython for a setting that only the `tokenizers` library has.
std::shared_ptr<const Tokenizer> load_tokenizer(const std::filesystem::path& file,
                                                std::optional<bool> lowercase = {});

/// A character's id is its position in the alphabet. A longer entry, such as "<pad>", only holds a
/// place. Throws ConfigError.
std::shared_ptr<const Tokenizer> characters(const std::vector<std::string>& alphabet);

enum class TextOutput {
  kInputIds,
  kAttentionMask,
  kTokenTypeIds,
  kLabels,         ///< The ids, padded with -100.
  kWordIds,        ///< -1 for special tokens and padding,
  kSequenceIds,    ///< as are these, which tell the texts of a pair apart.
  kOffsetMapping,  ///< Where each token begins and ends, in characters.
};
enum class PaddingSide { kRight, kLeft };
enum class Truncation { kLongestFirst, kOnlyFirst, kOnlySecond, kNone };

/// Tokens of one column, or of a pair of two, cut and padded.
struct Text {
  std::vector<std::string> columns;
  std::shared_ptr<const Tokenizer> tokenizer;
  int max_length = 0;
  std::vector<TextOutput> outputs{TextOutput::kInputIds, TextOutput::kAttentionMask,
                                  TextOutput::kTokenTypeIds};
  PaddingSide padding_side = PaddingSide::kRight;
  std::optional<Truncation> truncation{};  ///< By default the tokenizer's.
  /// With it, a long text fills several rows, which overlap by so many tokens.
  std::optional<int> stride{};
  bool words = false;           ///< The columns hold lists of words.
  std::optional<int> count{};   ///< A column holds a list of texts, and a row has so many.
  DType dtype = DType::kInt64;  ///< Or kInt32.
  bool choose = false;          ///< A column holds a list of texts, and a row has one at random.
};

/// A tag for each word of a Text, put on its first token, with -100 elsewhere.
struct TokenLabels {
  std::string column;
  std::string like;  ///< The name of that field, or else its column.
  std::optional<std::vector<std::string>> classes{};
};

/// The first and the last token of an answer in a Text's context, as "start_positions" and
/// "end_positions". Both are the row's first token where it has no whole answer. The column holds
/// SQuAD's `text` and `answer_start`.
struct AnswerSpan {
  std::string column;
  std::string like;
};

enum class Pack {
  kNone,    ///< Each document has a row of its own.
  kConcat,  ///< Documents are put end to end, and cut at the rows' ends.
  kFit,     ///< Whole documents are fitted into rows.
};

/// What becomes of a document that is longer than a row.
enum class Overlong { kSplit, kTruncate, kSkip, kRaise };

enum class TokenOutput {
  kInputIds,
  kLabels,  ///< Not shifted, and -100 where there is no loss.
  kAttentionMask,
  kPositionIds,  ///< They start again with each piece of a row. Padding is one piece.
  kSegmentIds,   ///< 1, 2 and so on by piece, and 0 for padding.
  kTargets,      ///< The labels, shifted left by one.
};

/// What the fields for language models share.
struct TokenRows {
  int length = 0;
  /// By default the field's usual ones.
  std::optional<Pack> pack{};
  std::optional<Overlong> overlong{};
  /// By default the ids, the labels, and the positions if it is packed or else the attention mask.
  std::vector<TokenOutput> outputs{};
  DType dtype = DType::kInt64;
  std::optional<std::uint32_t> pad_id{};  ///< By default the pad token, end-of-text, or 0.
  int position_offset = 0;
  PaddingSide padding_side = PaddingSide::kRight;  ///< Of rows that are not packed.
};

struct NoEos {};
/// The token that ends a document: the tokenizer's own, none, or one by its id or its text.
using Eos = std::variant<std::monostate, NoEos, std::uint32_t, std::string>;

/// Documents to predict the next token of. By default they are concatenated and split. Without a
/// tokenizer the column holds ids, and `eos` only marks where documents end.
struct CausalLM {
  std::string column;
  std::shared_ptr<const Tokenizer> tokenizer;
  TokenRows rows;
  Eos eos{};
};

/// BERT's masking, fresh every time. By default documents are not packed, and are split.
struct MaskedLM {
  std::string column;
  std::shared_ptr<const Tokenizer> tokenizer;
  TokenRows rows;
  double probability = 0.15;
  bool whole_words = false;
};

struct RenderedChat {
  std::string text;
  /// What carries loss, in characters and in order.
  std::vector<std::pair<std::uint32_t, std::uint32_t>> spans{};
};

/// A chat template. The Python package has one that runs Jinja.
struct ChatRenderer {
  /// Takes each record's values of the columns. Throws DataError with the cause, and is then
  /// given the records one by one.
  std::function<std::vector<RenderedChat>(const std::vector<List>& records)> render;
  std::string identity;  ///< Names all that decides its results, for the cache.
  bool calls_python = false;
};

/// Conversations. By default they are not packed, and are truncated.
struct Chat {
  std::vector<std::string> columns;
  std::shared_ptr<const Tokenizer> tokenizer;
  TokenRows rows;
  ChatRenderer renderer;
  bool generation_prompt = false;  ///< They are prompts, which have no labels.
};

}  // namespace infeed
