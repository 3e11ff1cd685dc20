#include "text/staged_tokens.h"

#include <algorithm>
#include <span>

namespace infeed::text {
namespace {

template <class Word>
void pack_as(const Encoding& encoding, std::size_t max_length, ByteBuffer& decoded) {
  const auto add = [&](std::size_t value) { decoded.append(bytes_of(static_cast<Word>(value))); };
  const std::size_t start = decoded.size();
  add(0);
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
  store(changes, decoded.data() + start);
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

}  // namespace

template <class Use>
auto TokenPacker::with_parts(Bytes entry, Use use) const {
  return narrow_ ? use(Parts<std::uint16_t>(entry)) : use(Parts<std::uint32_t>(entry));
}

void TokenPacker::pack(const Encoding& encoding, ByteBuffer& entry) const {
  narrow_ ? pack_as<std::uint16_t>(encoding, max_length_, entry)
          : pack_as<std::uint32_t>(encoding, max_length_, entry);
}

std::size_t TokenPacker::length(Bytes entry) const {
  return with_parts(entry, [](const auto& parts) { return parts.ids.size(); });
}

bool TokenPacker::is_truncated(Bytes entry) const {
  return with_parts(entry, [&](const auto& parts) { return parts.is_truncated(max_length_); });
}

template <class Out>
void TokenPacker::unpack_ids(Bytes entry, Out* out) const {
  with_parts(entry, [&](const auto& parts) { std::ranges::copy(parts.ids, out); });
}

template <class Out>
void TokenPacker::unpack_type_ids(Bytes entry, Out* out) const {
  with_parts(entry, [&](const auto& parts) {
    const std::span row(out, parts.ids.size());
    std::fill(row.begin(), row.end(), 0);
    for (std::size_t i = 0; i < parts.changes.size(); i += 2)
      std::ranges::fill(row.subspan(parts.changes[i]), parts.changes[i + 1]);
  });
}

template void TokenPacker::unpack_ids(Bytes, std::int32_t*) const;
template void TokenPacker::unpack_ids(Bytes, std::int64_t*) const;
template void TokenPacker::unpack_type_ids(Bytes, std::int32_t*) const;
template void TokenPacker::unpack_type_ids(Bytes, std::int64_t*) const;

}  // namespace infeed::text
