#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "field/field.h"
#include "field/item_kernels.h"
#include "text/tokenizer.h"

// What the fields of tokens share.
namespace infeed {

inline constexpr int kLongestRow = 1 << 24;

// What a field of tokens tells those that are like it, of the row that it wrote last.
struct TokenScratch : FieldScratch {
  // Where the real tokens of a text are.
  struct Extent {
    std::int64_t begin = 0;
    std::int64_t size = 0;
  };

  std::int64_t width = 0;
  std::vector<Extent> extents;  // One, unless the row has a list of texts.

  // Of a Text that was asked for them.
  std::vector<text::TokenPlace> places;  // For each position of each text.
  std::int64_t words = 0;                // Of the first column, before it was cut.
};

// The pad token, else end-of-text, else 0.
std::uint32_t pad_id_of(const Tokenizer& tokenizer);

// What made a piece of a row that a Preparer's rule has planned.
const Entries& entries_for(const Piece& piece, const Preparer& preparer);

struct TextNeeds {
  bool has_buckets = false;
  bool wants_places = false;  // For a field that is like it.
};

// All throw ConfigError for a field that cannot work.
std::shared_ptr<const FieldWriter> make_writer(const Table& table, const Text& field,
                                               const TextNeeds& needs);
std::shared_ptr<const FieldWriter> make_writer(const Table& table, const CausalLM& field);
std::shared_ptr<const FieldWriter> make_writer(const Table& table, const Chat& field);

// Writers of different `ordinal` draw independent random numbers.
std::shared_ptr<const FieldWriter> make_writer(const Table& table, const MaskedLM& field,
                                               int ordinal);

// The field that another is like.
struct Like {
  const Field& field;
  const FieldWriter& writer;
};

std::shared_ptr<const FieldWriter> make_writer(const Table& table, const Length& field,
                                               const Like& like);
std::shared_ptr<const FieldWriter> make_writer(const Table& table, const PaddingMask& field,
                                               const Like& like);
std::shared_ptr<const FieldWriter> make_writer(const Table& table, const TokenLabels& field,
                                               const Like& like);
std::shared_ptr<const FieldWriter> make_writer(const Table& table, const AnswerSpan& field,
                                               const Like& like);

}  // namespace infeed
