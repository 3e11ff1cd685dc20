#include "text/encoding.h"

#include <algorithm>
#include <array>

#include "base/fail.h"
#include "base/words.h"

namespace infeed {

int Tokenizer::specials_around(std::size_t texts) const {
  return static_cast<int>(std::ranges::count(template_of(texts), text::TemplatePart::kSpecial,
                                             &text::TemplatePart::sequence));
}

namespace text {
namespace {

using Counts = std::array<std::size_t, 2>;

// The tokens that each text keeps, of two that do not fit.
Counts share_room(const Counts& lengths, std::size_t texts, std::size_t room,
                  const Cutting& cutting) {
  const auto [first, second] = lengths;
  if (cutting.truncation == Truncation::kLongestFirst) {
    const std::size_t of_shorter = std::min({first, second, room / 2});
    return first <= second ? Counts{of_shorter, room - of_shorter}
                           : Counts{room - of_shorter, of_shorter};
  }
  const std::size_t cut = cutting.truncation == Truncation::kOnlySecond ? 1 : 0;
  if (cutting.truncation == Truncation::kNone || cut >= texts || lengths[1 - cut] >= room) {
    fail<MisfitError>(
        "its text does not fit max_length={}, and truncation does not allow the cut that it would "
        "take. Raise max_length, or pass truncation='longest_first'",
        cutting.max_length);
  }
  Counts kept = lengths;
  kept[cut] = room - lengths[1 - cut];
  return kept;
}

void fill_template(const Template& parts, std::span<const Sequence> sequences, const Counts& begins,
                   const Counts& counts, bool wants_places, Encoding& encoding) {
  encoding.ids.clear();
  encoding.type_ids.clear();
  encoding.places.clear();
  for (const auto& [number, id, type_id] : parts) {
    if (number == TemplatePart::kSpecial) {
      encoding.ids.push_back(id);
      if (wants_places) encoding.places.emplace_back();
    } else {
      const std::span ids = sequences[number].ids.subspan(begins[number], counts[number]);
      encoding.ids.insert(encoding.ids.end(), ids.begin(), ids.end());
      for (std::size_t i = 0; wants_places && i < ids.size(); ++i)
        encoding.places.emplace_back(sequences[number].places[begins[number] + i]).sequence =
            number;
    }
    encoding.type_ids.resize(encoding.ids.size(), type_id);
  }
}

}  // namespace

void arrange(const Tokenizer& tokenizer, std::span<const Sequence> sequences,
             const Cutting& cutting, Encoding& encoding, const std::function<void()>& use) {
  const Counts lengths{sequences[0].ids.size(), sequences.size() > 1 ? sequences[1].ids.size() : 0};
  const std::size_t room = cutting.max_length - tokenizer.specials_around(sequences.size());
  const bool fits = lengths[0] + lengths[1] <= room;
  Counts kept = fits ? lengths : share_room(lengths, sequences.size(), room, cutting);
  const std::size_t cut = kept[0] < lengths[0] ? 0 : 1;
  if (!fits && cutting.stride >= kept[cut]) {
    fail<MisfitError>(
        "only {} are left for its windows, which is no more than the stride. Raise max_length, or "
        "lower stride",
        counted(static_cast<std::int64_t>(kept[cut]), "token"));
  }
  encoding.truncated = !fits && !cutting.stride;
  for (Counts passed{};;) {
    Counts begins = passed;
    for (std::size_t i = 0; tokenizer.cuts_left && i < 2; ++i)
      begins[i] = lengths[i] - passed[i] - kept[i];
    fill_template(tokenizer.template_of(sequences.size()), sequences, begins, kept,
                  cutting.wants_places, encoding);
    use();
    if (!cutting.stride || passed[cut] + kept[cut] == lengths[cut]) return;
    passed[cut] += kept[cut] - *cutting.stride;
    kept[cut] = std::min(kept[cut], lengths[cut] - passed[cut]);
  }
}

}  // namespace text
}  // namespace infeed
