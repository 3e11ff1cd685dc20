#include "text/staged_tokens.h"

#include <algorithm>
#include <span>

namespace infeed::text {
namespace {

template <class Word>
void pack_as(const Encoding& encoding, ByteBuffer& decoded) {
  const auto add = [&](std::size_t value) { decoded.append(bytes_of(static_cast<Word>(value))); };
  decoded.reset(sizeof(Word));
  Word changes = 0;
  for (std::uint32_t position = 0, type_id = 0; position < encoding.type_ids.size(); ++position) {
    if (encoding.type_ids[position] == type_id) continue;
    add(position);
    add(type_id = encoding.type_ids[position]);
    ++changes;
  }
  store(changes, decoded.data());
  std::ranges::copy(encoding.ids,
                    reinterpret_cast<Word*>(decoded.extend(encoding.ids.size() * sizeof(Word))));
}

template <class Word>
void unpack_as(Bytes decoded, TextOutput output, std::int64_t pad_id, std::span<std::int64_t> out) {
  const std::span words(reinterpret_cast<const Word*>(decoded.data()),
                        decoded.size() / sizeof(Word));
  const std::span changes = words.subspan(1, 2 * words[0]);
  const std::span ids = words.subspan(1 + changes.size());
  const std::span used = out.first(ids.size());
  const std::span padding = out.subspan(ids.size());
  if (output == TextOutput::kInputIds) {
    std::ranges::copy(ids, used.begin());
    pad_id == 0 ? std::fill(padding.begin(), padding.end(), 0)
                : std::fill(padding.begin(), padding.end(), pad_id);  // A memset is quicker.
    return;
  }
  std::fill(out.begin(), out.end(), 0);
  if (output == TextOutput::kAttentionMask) return std::fill(used.begin(), used.end(), 1);
  for (std::size_t i = 0; i < changes.size(); i += 2)
    std::ranges::fill(used.subspan(changes[i]), changes[i + 1]);
}

}  // namespace

void TokenPacker::pack(const Encoding& encoding, ByteBuffer& decoded) const {
  narrow_ ? pack_as<std::uint16_t>(encoding, decoded) : pack_as<std::uint32_t>(encoding, decoded);
}

void TokenPacker::unpack(Bytes decoded, TextOutput output, std::int64_t* out) const {
  const std::span row(out, max_length_);
  narrow_ ? unpack_as<std::uint16_t>(decoded, output, pad_id_, row)
          : unpack_as<std::uint32_t>(decoded, output, pad_id_, row);
}

}  // namespace infeed::text
