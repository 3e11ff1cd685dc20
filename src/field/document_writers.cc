// CausalLM and MaskedLM, of text.

#include <algorithm>

#include "base/fail.h"
#include "base/overloaded.h"
#include "base/random.h"
#include "base/words.h"
#include "dataset/first_present.h"
#include "field/id_writer.h"
#include "field/token_rows_writer.h"
#include "field/values.h"

namespace infeed {
namespace {

// A document is the tokenizer's own encoding of a text.
class DocumentWriter : public TokenRowsWriter {
 protected:
  DocumentWriter(const Setup& setup, std::optional<std::uint32_t> eos, bool marks_words)
      : TokenRowsWriter(setup), eos_(eos), marks_words_(marks_words) {
    const ColumnView& column = facts_.columns[0];
    if (column.source().raw_arrays(column.index) != nullptr) {
      fail<ConfigError>(
          "The column '{}' holds ids, not text. Only CausalLM takes ids, with tokenizer=None.",
          column.name);
    }
    if (eos) check_id("eos", *eos);
    is_narrow_ = !marks_words && std::max(tokenizer_->largest_id, eos.value_or(0)) <= UINT16_MAX;
    facts_.recipe = fmt::format("documents 1 {:x} {} {}", tokenizer_->identity,
                                eos ? fmt::to_string(*eos) : "-", marks_words);
  }

 private:
  class Documents final : public Group {
   public:
    explicit Documents(const DocumentWriter& writer) : writer_(writer) {}

    void clear() override { texts_.truncate(0); }

    void add(std::span<Datum> values) override {
      const bool is_null = values[0].kind == Datum::Kind::kNull;
      texts_.add(is_null ? "" : text_in(writer_.facts_.columns[0], values[0]));
    }

    void finish(EntryList& out) override {
      writer_.tokenizer_->encoder->encode(texts_, {writer_.marks_words_}, tokens_);
      for (std::size_t text = 0; text < texts_.size(); ++text) {
        if (writer_.marks_words_) mark_words(text);
        if (!texts_[text].empty()) writer_.add_document(tokens_.ids_of(text), out.data);
        out.end_entry();
      }
    }

   private:
    void mark_words(std::size_t text) {
      for (std::size_t at = tokens_.begin_of(text) + 1; at < tokens_.ends[text]; ++at) {
        if (tokens_.places[at].word == tokens_.places[at - 1].word)
          tokens_.ids.data()[at] |= kContinuesWord;
      }
    }

    const DocumentWriter& writer_;
    text::TextList texts_;
    text::Tokens tokens_;
  };

  std::unique_ptr<Group> make_group() const final { return std::make_unique<Documents>(*this); }

  void add_document(std::span<const Item> items, ByteBuffer& entry) const {
    if (items.empty()) return;
    Item last = 0;
    for (const text::TemplatePart& part : tokenizer_->template_of(1)) {
      const auto own =
          part.sequence == text::TemplatePart::kSpecial ? std::span(&part.id, 1) : items;
      append(own, entry);
      last = own.back();
    }
    if (eos_ && last != eos_) append({&*eos_, 1}, entry);
  }

  std::optional<std::uint32_t> eos_;
  bool marks_words_;
};

std::optional<std::uint32_t> eos_of(const CausalLM& field) {
  using Id = std::optional<std::uint32_t>;
  const auto own = [&](std::monostate) -> Id {
    if (!field.tokenizer || field.tokenizer->eos_id)
      return field.tokenizer ? field.tokenizer->eos_id : std::nullopt;
    fail<ConfigError>(
        "The tokenizer has no end-of-text token for CausalLM to end documents with. Name a token "
        "or an id with eos=, or pass eos=False.");
  };
  const auto named = [&](const std::string& token) -> Id {
    if (!field.tokenizer) fail<ConfigError>("Without a tokenizer, eos must be an id.");
    if (const Id id = field.tokenizer->vocabulary.find(token)) return id;
    fail<ConfigError>("eos is {}, which is none of the tokenizer's tokens. Correct it.",
                      excerpt(token));
  };
  return std::visit(
      Overloaded{own, named, [](NoEos) { return Id(); }, [](std::uint32_t id) { return Id(id); }},
      field.eos);
}

class CausalWriter final : public DocumentWriter {
 public:
  CausalWriter(const Table& table, const CausalLM& field)
      : DocumentWriter({"CausalLM",
                        {column_for_field(table, field.column, "CausalLM")},
                        field.tokenizer,
                        field.rows,
                        Pack::kConcat},
                       eos_of(field), false) {}
};

// Devlin and others, 2019.
class MaskedWriter final : public DocumentWriter {
 public:
  MaskedWriter(const Table& table, const MaskedLM& field, int ordinal)
      : DocumentWriter({"MaskedLM",
                        {column_for_field(table, field.column, "MaskedLM")},
                        field.tokenizer,
                        field.rows},
                       std::nullopt, field.whole_words),
        probability_(field.probability),
        ordinal_(ordinal),
        is_special_(tokenizer_->largest_id + 1) {
    if (!(probability_ > 0 && probability_ <= 1))
      fail<ConfigError>("MaskedLM's probability must be above 0 and up to 1, not {}.",
                        probability_);
    if (!tokenizer_->mask_id)
      fail<ConfigError>("The tokenizer has no mask token for MaskedLM. Add one, such as <mask>.");
    if (rows_.length <= tokenizer_->specials_around(1))
      fail<ConfigError>("MaskedLM's length leaves no room beside the special tokens. Raise it.");
    is_special_[mask_id_ = *tokenizer_->mask_id] = true;
    for (const text::AddedToken& token : tokenizer_->vocabulary.added)
      is_special_[token.id] = is_special_[token.id] || token.special;
    for (const text::TemplatePart& part : tokenizer_->template_of(1)) {
      const bool is_special = part.sequence == text::TemplatePart::kSpecial;
      if (is_special) is_special_[part.id] = true;
      closing_ = is_special ? closing_ + 1 : 0;
    }
  }

 private:
  // As the tokenizer truncates: the special tokens at the end stay.
  void read_truncated(const Entries& entries, const Piece& piece, std::span<Item> out,
                      ByteBuffer& bytes) const override {
    read_items(entries, piece.record, 0, out, bytes);
    read_items(entries, piece.record, length(entries, piece.record) - closing_, out.last(closing_),
               bytes);
  }

  // A row whose draws chose nothing would have a loss of 0 / 0, so it gets one word.
  void label(Row& row, std::uint64_t key) const override {
    Random random(make_key(Purpose::kMask, key, ordinal_));
    row.inputs.append(row.items.view());
    const std::span items(row.items.data(), row.items.size());
    std::size_t words = 0;
    std::size_t spare = 0;
    bool has_any = false;
    for (std::size_t at = 0; at < items.size();) {
      const std::size_t end = end_of_word(items, at);
      for (Item& item : items.first(end).subspan(at)) item |= kHasNoLoss;
      if (!is_special_[items[at] & kIdOfItem]) {
        if (!has_any && random.below(++words) == 0) spare = at;
        if (random.chance(probability_)) {
          mask_word(row, at, random);
          has_any = true;
        }
      }
      at = end;
    }
    if (!has_any && words > 0) mask_word(row, spare, random);
  }

  std::size_t end_of_word(std::span<const Item> items, std::size_t at) const {
    const auto is_plain = [&](Item item) { return !is_special_[item & kIdOfItem]; };
    for (++at; at < items.size() && (items[at] & kContinuesWord) != 0; ++at) {
      if (!is_plain(items[at]) || !is_plain(items[at - 1])) break;
    }
    return at;
  }

  void mask_word(Row& row, std::size_t at, Random& random) const {
    for (const std::size_t end = end_of_word(row.items.view(), at); at < end; ++at) {
      row.items.data()[at] &= ~kHasNoLoss;
      Item& input = row.inputs.data()[at];
      const double draw = random.uniform();
      if (draw >= 0.9) continue;
      input = mask_id_;
      while (draw >= 0.8 && is_special_[input]) input = random.below(is_special_.size());
    }
  }

  double probability_;
  int ordinal_;
  std::vector<bool> is_special_;  // For each id.
  std::uint32_t mask_id_ = 0;
  int closing_ = 0;  // The special tokens that end a document.
};

}  // namespace

std::shared_ptr<const FieldWriter> make_writer(const Table& table, const CausalLM& field) {
  if (!field.tokenizer) return make_id_writer(table, field, eos_of(field));
  return std::make_shared<CausalWriter>(table, field);
}

std::shared_ptr<const FieldWriter> make_writer(const Table& table, const MaskedLM& field,
                                               int ordinal) {
  if (!field.tokenizer) fail<ConfigError>("MaskedLM needs a tokenizer.");
  return std::make_shared<MaskedWriter>(table, field, ordinal);
}

}  // namespace infeed
