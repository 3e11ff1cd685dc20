#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "field/token_writer.h"
#include "text/staged_tokens.h"

namespace infeed {

// The form of a Text's entries. A plain one is a TokenPacker's. A framed one has, in words of 32
// bits, a frame for each window or listed text: the size of such an entry, that entry, and perhaps
// its tokens' places. Then come the frames' ends, and a Trailer.
class TextEntries {
 public:
  struct Frame {
    Bytes tokens;
    std::span<const text::TokenPlace> places;
  };

  struct Trailer {
    std::uint32_t frames = 1;
    std::uint32_t words = 0;
    std::uint32_t lost_texts = 0;  // Of a list that is longer than its count.
  };

  TextEntries(const Text& field, std::vector<ColumnView> columns, const TextNeeds& needs);

  const Text& field() const { return field_; }
  const std::vector<ColumnView>& columns() const { return columns_; }
  const text::TokenPacker& packer() const { return packer_; }
  bool is_prepared() const { return is_prepared_; }
  bool has_places() const { return cutting_.wants_places; }

  // With the tokenizer's identity.
  std::string recipe(std::uint64_t identity) const;

  Trailer trailer(Bytes entry) const;
  Frame frame(Bytes entry, std::size_t number) const;

  // This must outlive it.
  std::unique_ptr<Preparer::Group> make_group() const;

 private:
  class Group;

  Text field_;
  std::vector<ColumnView> columns_;
  text::TokenPacker packer_;
  text::Cutting cutting_;
  bool is_prepared_;
  bool is_framed_;
};

}  // namespace infeed
