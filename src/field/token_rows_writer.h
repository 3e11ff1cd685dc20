#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "field/token_writer.h"

namespace infeed {

// What the fields for language models share: from the pieces of a row to its tensors. An entry is a
// document's items, in 16 bits each where those hold them.
class TokenRowsWriter : public FieldWriter, protected Preparer {
 public:
  std::vector<ColumnView> inputs() const final { return facts_.columns; }
  const Preparer* preparer() const final { return this; }
  std::unique_ptr<FieldScratch> make_scratch() const final { return std::make_unique<Row>(); }
  void write(const WriteContext& context, Workspace& workspace) const final;

 protected:
  struct Setup {
    std::string field;
    std::vector<ColumnView> columns;
    std::shared_ptr<const Tokenizer> tokenizer;  // It may be null.
    TokenRows rows;
    Pack usual_pack = Pack::kNone;
    Overlong usual_overlong = Overlong::kSplit;
    bool has_labels = true;
  };

  struct Row final : TokenScratch {
    Buffer<Item> items;                 // They give the labels,
    Buffer<Item> inputs;                // and the ids too, unless there are these.
    std::vector<std::size_t> segments;  // Where each begins, and then where the last one ends.
    ByteBuffer bytes;
  };

  explicit TokenRowsWriter(Setup setup);

  std::int64_t length(const Entries& entries, std::int64_t record) const override;

  // Fills `out` from the item `first` on.
  virtual void read_items(const Entries& entries, std::int64_t record, std::int64_t first,
                          std::span<Item> out, ByteBuffer& bytes) const;

  // The same, of a record that is too long for `out`.
  virtual void read_truncated(const Entries& entries, const Piece& piece, std::span<Item> out,
                              ByteBuffer& bytes) const {
    read_items(entries, piece.record, piece.begin, out, bytes);
  }

  // Chooses what carries loss, once the row has its pieces. By default each piece's first has none.
  virtual void label(Row& row, std::uint64_t key) const;

  // Adds them to the entry under way.
  void append(std::span<const Item> items, ByteBuffer& entry) const;

  // Throws ConfigError unless rows can hold it.
  void check_id(std::string_view what, std::uint64_t id) const;

  std::shared_ptr<const Tokenizer> tokenizer_;
  TokenRows rows_;
  std::uint32_t largest_id_;  // That its dtype holds.
  std::uint32_t pad_id_;
  bool is_narrow_ = false;

 private:
  void gather(const WriteContext& context, Row& row) const;
  void pad(Row& row) const;

  bool has_labels_;
};

}  // namespace infeed
