#include <algorithm>

#include "base/fail.h"
#include "base/hash.h"
#include "base/utf8.h"
#include "dataset/first_present.h"
#include "field/token_rows_writer.h"

namespace infeed {
namespace {

std::vector<ColumnView> chat_columns(const Table& table, const Chat& field) {
  if (!field.tokenizer || !field.renderer.render)
    fail<ConfigError>("Chat needs a tokenizer and a renderer.");
  if (field.generation_prompt && (field.rows.pack.value_or(Pack::kNone) != Pack::kNone ||
                                  field.rows.overlong == Overlong::kSplit))
    fail<ConfigError>(
        "A prompt to generate from fills one row. Leave pack and overlong='split' out.");
  std::vector<ColumnView> columns;
  columns.reserve(field.columns.size());
  for (const std::string& name : field.columns)
    columns.push_back(column_for_field(table, name, "Chat"));
  if (columns.empty()) fail<ConfigError>("Chat needs a column.");
  return columns;
}

class ChatWriter final : public TokenRowsWriter {
 public:
  ChatWriter(const Table& table, const Chat& field)
      : TokenRowsWriter({"Chat", chat_columns(table, field), field.tokenizer, field.rows,
                         Pack::kNone, Overlong::kTruncate, !field.generation_prompt}),
        renderer_(field.renderer),
        is_prompt_(field.generation_prompt),
        kept_(facts_.rule.overlong == Overlong::kTruncate ? rows_.length : INT32_MAX) {
    facts_.calls_python = facts_.calls_python || renderer_.calls_python;
    facts_.recipe = fmt::format("chats 1 {:x} {:x} {} {}", tokenizer_->identity,
                                hash(renderer_.identity), is_prompt_, kept_);
    if (is_prompt_) return;
    facts_.largest_empty_share = 0.1;
    facts_.cause_of_empty =
        kept_ == INT32_MAX
            ? "none of its tokens carries loss. Check its messages, and train_on"
            : fmt::format("none of its first {} tokens carries loss. Raise length", kept_);
  }

 private:
  class Chats final : public Group {
   public:
    explicit Chats(const ChatWriter& writer) : writer_(writer) {}

    void clear() override { records_.clear(); }

    void add(std::span<Datum> values) override {
      std::ranges::transform(values, std::back_inserter(records_.emplace_back()), &Datum::to_value);
    }

    void finish(EntryList& out) override {
      const std::vector<RenderedChat> chats = writer_.renderer_.render(records_);
      if (chats.size() != records_.size())
        fail<ConfigError>("The renderer gave {} chats for {} records.", chats.size(),
                          records_.size());
      texts_.truncate(0);
      for (const RenderedChat& chat : chats) {
        if (!is_utf8(chat.text))
          fail<DataError>("its messages should be text, but {}", describe_invalid_utf8(chat.text));
        texts_.add(chat.text);
      }
      writer_.tokenizer_->encoder->encode(texts_, {!writer_.is_prompt_}, tokens_);
      for (std::size_t i = 0; i < chats.size(); ++i) {
        if (writer_.is_prompt_ || mark_loss(i, chats[i]))
          writer_.append(tokens_.ids_of(i), out.data);
        out.end_entry();
      }
    }

   private:
    // A token has loss if any of its characters has. Gives whether one that is kept has.
    bool mark_loss(std::size_t text, const RenderedChat& chat) {
      const std::size_t first = tokens_.begin_of(text);
      auto span = chat.spans.begin();
      bool has_any = false;
      for (std::size_t at = first; at < tokens_.ends[text]; ++at) {
        const text::TokenPlace& place = tokens_.places[at];
        while (span != chat.spans.end() && span->second <= place.begin) ++span;
        const bool has_loss =
            span != chat.spans.end() && std::max(place.end, place.begin + 1) > span->first;
        if (!has_loss) tokens_.ids.data()[at] |= kHasNoLoss;
        has_any = has_any || (has_loss && at > first && at - first < writer_.kept_);
      }
      return has_any;
    }

    const ChatWriter& writer_;
    std::vector<List> records_;
    text::TextList texts_;
    text::Tokens tokens_;
  };

  std::unique_ptr<Group> make_group() const override { return std::make_unique<Chats>(*this); }

  // A prompt must end where the answer is to begin.
  void read_truncated(const Entries& entries, const Piece& piece, std::span<Item> out,
                      ByteBuffer& bytes) const override {
    const std::int64_t cut = length(entries, piece.record) - std::ssize(out);
    read_items(entries, piece.record, is_prompt_ ? cut : 0, out, bytes);
  }

  ChatRenderer renderer_;
  bool is_prompt_;
  std::size_t kept_;  // Of a chat's tokens.
};

}  // namespace

std::shared_ptr<const FieldWriter> make_writer(const Table& table, const Chat& field) {
  return std::make_shared<ChatWriter>(table, field);
}

}  // namespace infeed
