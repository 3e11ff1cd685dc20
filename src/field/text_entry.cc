#include "field/text_entry.h"

#include <algorithm>
#include <array>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "field/values.h"

namespace infeed {
namespace {

text::Cutting cutting_of(const Text& field, const TextNeeds& needs) {
  const bool has_windows_of_pair = field.stride && field.columns.size() == 2;
  return {static_cast<std::size_t>(field.max_length),
          field.truncation.value_or(has_windows_of_pair ? Truncation::kOnlySecond
                                                        : field.tokenizer->truncation),
          field.stride,
          needs.wants_places || std::ranges::max(field.outputs) >= TextOutput::kWordIds};
}

}  // namespace

class TextEntries::Group final : public Preparer::Group {
 public:
  explicit Group(const TextEntries& form) : form_(form), field_(form.field_) {}

  void clear() override {
    texts_.truncate(0);
    sides_.clear();
  }

  void add(std::span<Datum> values) override {
    for (std::size_t i = 0; i < values.size(); ++i) {
      const ColumnView& column = form_.columns_[i];
      const std::size_t first = texts_.size();
      const List* list =
          field_.words || field_.count || field_.choose ? list_in(values[i]) : nullptr;
      if (list == nullptr && (field_.words || (field_.count && values.size() == 1))) {
        fail<DataError>("the column '{}' has {}, where a list of {} belongs", column.name,
                        values[i].describe(), field_.words ? "words" : "texts");
      }
      if (list != nullptr && list->empty() && field_.choose)
        fail<DataError>("the column '{}' has an empty list, so there is no text to choose",
                        column.name);
      if (list == nullptr) texts_.add(text_in(column, values[i]));
      for (std::size_t k = 0; list != nullptr && k < list->size(); ++k) {
        item_.view((*list)[k]);
        texts_.add(text_in(column, item_));
      }
      sides_.push_back({first, texts_.size() - first, list != nullptr});
    }
  }

  void finish(EntryList& out) override {
    const std::size_t columns = form_.columns_.size();
    text::Request request{form_.has_places()};
    // Which of two long texts is the longer decides who gets an odd token, so both are read whole.
    if (columns == 1 && !field_.stride && !field_.tokenizer->cuts_left)
      request.enough = field_.max_length + 1;
    field_.tokenizer->encoder->encode(texts_, request, tokens_);
    for (std::size_t first = 0; first + columns <= sides_.size(); first += columns) {
      add_entry(std::span(sides_).subspan(first, columns), out.data);
      out.end_entry();
    }
  }

 private:
  // A column's texts, of one record.
  struct Side {
    std::size_t first;
    std::size_t count;
    bool is_list;
  };

  text::Sequence sequence_of(const Side& side, std::size_t item) {
    const std::size_t first = side.first + (side.is_list && !field_.words ? item : 0);
    const std::size_t end = first + (field_.words ? side.count : 1);
    for (std::size_t word = first; field_.words && form_.has_places() && word < end; ++word) {
      for (std::size_t token = tokens_.begin_of(word); token < tokens_.ends[word]; ++token)
        tokens_.places[token].word = static_cast<std::int32_t>(word - first);
    }
    const std::size_t begin = tokens_.begin_of(first);
    const std::size_t size = tokens_.begin_of(end) - begin;
    text::Sequence sequence{tokens_.ids.view().subspan(begin, size)};
    if (form_.has_places()) sequence.places = std::span(tokens_.places).subspan(begin, size);
    return sequence;
  }

  std::size_t items_in(std::span<const Side> sides) const {
    if (!field_.count && !field_.choose) return 1;
    const Side& first = sides.front();
    const Side& last = sides.back();
    if (first.is_list && last.is_list && first.count != last.count) {
      fail<DataError>("its two lists have {} and {} texts, which cannot be paired", first.count,
                      last.count);
    }
    return first.is_list ? first.count : last.count;
  }

  void add_entry(std::span<const Side> sides, ByteBuffer& out) {
    const std::size_t start = out.size();
    const std::size_t items = items_in(sides);
    const std::size_t kept =
        field_.choose ? items : std::min<std::size_t>(items, field_.count.value_or(1));
    ends_.clear();
    const auto add_encoding = [&] {
      form_.is_framed_ ? add_frame(start, out) : form_.packer_.pack(encoding_, out);
    };
    for (std::size_t item = 0; item < kept; ++item) {
      std::array<text::Sequence, 2> sequences;
      for (std::size_t i = 0; i < sides.size(); ++i) sequences[i] = sequence_of(sides[i], item);
      text::arrange(*field_.tokenizer, std::span(sequences).first(sides.size()), form_.cutting_,
                    encoding_, std::ref(add_encoding));
    }
    if (!form_.is_framed_) return;
    for (const std::uint32_t end : ends_) out.append(bytes_of(end));
    out.append(bytes_of(Trailer{static_cast<std::uint32_t>(ends_.size()),
                                static_cast<std::uint32_t>(sides[0].count),
                                static_cast<std::uint32_t>(items - kept)}));
  }

  void add_frame(std::size_t start_of_entry, ByteBuffer& out) {
    const std::size_t start = out.size();
    out.extend(4);
    form_.packer_.pack(encoding_, out);
    store(static_cast<std::uint32_t>(out.size() - start - 4), out.data() + start);
    const std::size_t padding = -out.size() % 4;
    std::fill_n(out.extend(padding), padding, 0);
    for (const text::TokenPlace& place : encoding_.places) out.append(bytes_of(place));
    if (out.size() - start_of_entry > UINT32_MAX)
      fail<MisfitError>("its rows take more than the limit of 4 GiB. Split it, or lower stride");
    ends_.push_back(out.size() - start_of_entry);
  }

  const TextEntries& form_;
  const Text& field_;
  text::TextList texts_;
  std::vector<Side> sides_;  // For each column of each record.
  Datum item_;
  text::Tokens tokens_;
  text::Encoding encoding_;
  std::vector<std::uint32_t> ends_;
};

TextEntries::TextEntries(const Text& field, std::vector<ColumnView> columns, const TextNeeds& needs)
    : field_(field),
      columns_(std::move(columns)),
      packer_(*field.tokenizer, field.max_length),
      cutting_(cutting_of(field, needs)),
      is_prepared_(needs.has_buckets || field.stride),
      is_framed_(is_prepared_ || has_places() || field.words || field.count || field.choose) {}

std::string TextEntries::recipe(std::uint64_t identity) const {
  std::string plain =
      fmt::format("tokens {} {:x} {}", text::kStagedTokensVersion, identity, field_.max_length);
  if (!is_framed_ && cutting_.truncation == field_.tokenizer->truncation) return plain;
  return fmt::format("{} {} {} {} {} {} {}", plain, is_framed_,
                     static_cast<int>(cutting_.truncation), field_.stride.value_or(-1),
                     field_.words, field_.choose ? 0 : field_.count.value_or(-1), has_places());
}

TextEntries::Trailer TextEntries::trailer(Bytes entry) const {
  return is_framed_ ? load<Trailer>(entry.last(sizeof(Trailer)).data()) : Trailer();
}

TextEntries::Frame TextEntries::frame(Bytes entry, std::size_t number) const {
  if (!is_framed_) return {entry, {}};
  const Bytes ends = entry.last(sizeof(Trailer) + std::size_t{4} * trailer(entry).frames);
  const std::size_t begin = number == 0 ? 0 : load<std::uint32_t>(&ends[4 * (number - 1)]);
  const Bytes own = entry.first(load<std::uint32_t>(&ends[4 * number])).subspan(begin);
  const std::size_t size = load<std::uint32_t>(own.data());
  const Bytes places = own.subspan(4 + round_up(size, 4));
  return {own.subspan(4, size),
          {reinterpret_cast<const text::TokenPlace*>(places.data()),
           places.size() / sizeof(text::TokenPlace)}};
}

std::unique_ptr<Preparer::Group> TextEntries::make_group() const {
  return std::make_unique<Group>(*this);
}

}  // namespace infeed
