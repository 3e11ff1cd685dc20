// An input is a vocab.txt or a tokenizer.json, and after a zero byte a text. It gives a
// ConfigError, or tokens that fit their row and come back whole from their cache entry.

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/utf8.h"
#include "infeed/error.h"
#include "text/staged_tokens.h"
#include "text/tokenizer_files.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace infeed;
  constexpr int kMaxLength = 24;
  const std::string_view input = as_text({data, size});
  const std::string_view file = input.substr(0, input.find('\0'));
  const std::string_view text = input.substr(file.size());
  std::shared_ptr<const Tokenizer> tokenizer;
  try {
    tokenizer =
        text::make_wordpiece(file.starts_with('{') ? text::read_tokenizer_json(file)
                                                   : text::read_vocabulary(file, size % 2 == 0));
  } catch (const ConfigError&) {
    return 0;
  }
  if (!is_utf8(text)) return 0;

  const std::array<TextPair, 2> texts{{{text}, {text, file}}};
  std::array<Encoding, 2> encodings;
  tokenizer->encode(texts, kMaxLength, encodings);
  const text::TokenPacker packer(tokenizer->facts(), kMaxLength);
  for (const Encoding& encoding : encodings) {
    ByteBuffer packed;
    packer.pack(encoding, packed);
    std::array<std::int64_t, kMaxLength> row{};
    packer.unpack(packed.view(), TextOutput::kInputIds, row.data());
    if (encoding.ids.size() > kMaxLength ||
        !std::equal(encoding.ids.begin(), encoding.ids.end(), row.begin()))
      std::abort();
  }
  return 0;
}
