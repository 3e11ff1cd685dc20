#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "infeed/tensor.h"
#include "storage/shard.h"

namespace infeed {

// Whether these are the first bytes of Megatron's index, or of llm.c's tokens.
bool begins_token_file(std::string_view head);

// Megatron's index of documents that have so many tokens each.
std::string megatron_index(DType dtype, std::span<const std::int32_t> lengths);

// Where the documents are in a file of ids. Without an index it is one document, after llm.c's
// header or bare as nanoGPT's. It throws DataError with the cause and the way out, for the caller
// to add the file. Any thread may call.
class TokenLayout {
 public:
  // The index may be null, and must outlive it. It reads only their headers.
  TokenLayout(const Shard& tokens, const Shard* index, std::optional<DType> dtype);

  DType dtype() const { return dtype_; }
  std::int64_t tokens() const { return tokens_; }
  std::int64_t documents() const { return documents_; }
  bool has_index() const { return index_ != nullptr; }
  std::int64_t offset_of(std::int64_t token) const {
    return header_bytes_ + token * static_cast<std::int64_t>(size_of(dtype_));
  }

  // The first token of each document from `first` to `end`, and then that of `end`.
  std::vector<std::int64_t> starts(std::int64_t first, std::int64_t end) const;

 private:
  void read_index_header();
  std::int64_t read_header(const Shard& tokens);
  std::vector<std::int64_t> first_sequences(std::int64_t first, std::int64_t end) const;
  [[noreturn]] void fail_to_agree(std::string_view how) const;

  const Shard* index_;
  DType dtype_ = DType::kUint16;
  std::int64_t header_bytes_ = 0;
  std::int64_t tokens_ = 0;
  std::int64_t documents_ = 1;
  std::int64_t sequences_ = 0;
  bool groups_sequences_ = false;  // Otherwise each is a document.
};

}  // namespace infeed
