// An input is a vocab.txt or a tokenizer.json, and after a zero byte a text. It gives a
// ConfigError, or tokens that are the same with and without their places, that fit their row, and
// that come back whole from their cache entry.

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/utf8.h"
#include "infeed/error.h"
#include "text/staged_tokens.h"
#include "text/tokenizer_files.h"

namespace infeed::text {
namespace {

constexpr int kMaxLength = 24;

void check_row(const Tokenizer& tokenizer, std::span<const Sequence> sequences) {
  if (tokenizer.specials_around(sequences.size()) >= kMaxLength) return;
  const TokenPacker packer(tokenizer, kMaxLength);
  Encoding encoding;
  arrange(tokenizer, sequences, {kMaxLength}, encoding, [&] {
    ByteBuffer packed;
    packer.pack(encoding, packed);
    std::array<std::int64_t, kMaxLength> row{};
    if (encoding.ids.size() > kMaxLength) std::abort();
    packer.unpack_ids(packed.view(), row.data());
    if (!std::equal(encoding.ids.begin(), encoding.ids.end(), row.begin())) std::abort();
  });
}

void check_text(const Tokenizer& tokenizer, std::string_view text) {
  TextList texts;
  texts.add(text);
  texts.add(text);  // From the cache of words.
  Tokens quick;
  Tokens placed;
  tokenizer.encoder->encode(texts, {}, quick);
  tokenizer.encoder->encode(texts, {.wants_places = true}, placed);
  if (!std::ranges::equal(quick.ids.view(), placed.ids.view()) ||
      placed.places.size() != placed.ids.size())
    std::abort();
  const std::array<Sequence, 2> pair{{{quick.ids_of(0)}, {quick.ids_of(1)}}};
  check_row(tokenizer, pair);
  check_row(tokenizer, std::span(pair).first(1));
}

}  // namespace
}  // namespace infeed::text

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace infeed;
  const std::string_view input = as_text({data, size});
  const std::string_view file = input.substr(0, input.find('\0'));
  const std::string_view text = input.substr(std::min(file.size() + 1, size));
  std::shared_ptr<const Tokenizer> tokenizer;
  try {
    tokenizer = file.starts_with('{') ? text::read_tokenizer_json(file)
                                      : text::read_vocabulary(file, size % 2 == 0);
  } catch (const ConfigError&) {
    return 0;
  }
  if (is_utf8(text)) text::check_text(*tokenizer, text);
  return 0;
}
