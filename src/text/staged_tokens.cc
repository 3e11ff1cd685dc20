#include "text/staged_tokens.h"

#include <algorithm>
#include <span>

namespace infeed::text {
namespace {

template <class Word>
void pack_as(const Encoding& encoding, std::size_t max_length, ByteBuffer& decoded) {
  const auto add = [&](std::size_t value) { decoded.append(bytes_of(static_cast<Word>(value))); };
  decoded.reset(sizeof(Word));
  Word changes = 0;
  for (std::uint32_t position = 0, type_id = 0; position < encoding.type_ids.size(); ++position) {
    if (encoding.type_ids[position] == type_id) continue;
    add(position);
    add(type_id = encoding.type_ids[position]);
    ++changes;
  }
  if (encoding.ids.size() == max_length && !encoding.truncated) {
    add(max_length);
    add(0);
    ++changes;
  }
  store(changes, decoded.data());
  std::ranges::copy(encoding.ids,
                    reinterpret_cast<Word*>(decoded.extend(encoding.ids.size() * sizeof(Word))));
}

template <class Word>
struct Parts {
  explicit Parts(Bytes decoded) {
    const std::span words(reinterpret_cast<const Word*>(decoded.data()),
                          decoded.size() / sizeof(Word));
    changes = words.subspan(1, 2 * words[0]);
    ids = words.subspan(1 + changes.size());
  }

  bool is_truncated(std::size_t max_length) const {
    return ids.size() == max_length &&
           (changes.empty() || changes[changes.size() - 2] != max_length);
  }

  std::span<const Word> changes;
  std::span<const Word> ids;
};

template <class Word>
void unpack_as(Bytes decoded, TextOutput output, std::int64_t pad_id, PaddingSide side,
               std::span<std::int64_t> out) {
  const auto [changes, ids] = Parts<Word>(decoded);
  const std::size_t spare = out.size() - ids.size();
  const std::span used = side == PaddingSide::kLeft ? out.last(ids.size()) : out.first(ids.size());
  const std::span padding = side == PaddingSide::kLeft ? out.first(spare) : out.last(spare);
  if (output == TextOutput::kInputIds || output == TextOutput::kLabels) {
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
  narrow_ ? pack_as<std::uint16_t>(encoding, max_length_, decoded)
          : pack_as<std::uint32_t>(encoding, max_length_, decoded);
}

void TokenPacker::unpack(Bytes decoded, TextOutput output, std::int64_t* out,
                         PaddingSide side) const {
  constexpr std::int64_t kIgnoredByLosses = -100;
  const std::span row(out, max_length_);
  const std::int64_t pad = output == TextOutput::kLabels ? kIgnoredByLosses : pad_id_;
  narrow_ ? unpack_as<std::uint16_t>(decoded, output, pad, side, row)
          : unpack_as<std::uint32_t>(decoded, output, pad, side, row);
}

bool TokenPacker::is_truncated(Bytes decoded) const {
  return narrow_ ? Parts<std::uint16_t>(decoded).is_truncated(max_length_)
                 : Parts<std::uint32_t>(decoded).is_truncated(max_length_);
}

}  // namespace infeed::text
