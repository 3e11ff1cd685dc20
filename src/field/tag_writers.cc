// The fields that put what is known of a text's words or characters on its tokens.

#include <algorithm>
#include <array>
#include <unordered_map>

#include "base/fail.h"
#include "base/hash.h"
#include "base/utf8.h"
#include "base/words.h"
#include "dataset/first_present.h"
#include "field/token_writer.h"
#include "field/values.h"

namespace infeed {
namespace {

class TokenLabelsWriter final : public FieldWriter {
 public:
  TokenLabelsWriter(const Table& table, const TokenLabels& field, const Like& like)
      : column_(column_for_field(table, field.column, "TokenLabels")),
        classes_(field.classes.value_or(std::vector<std::string>())) {
    const auto* text = std::get_if<Text>(&like.field);
    if (text == nullptr || !text->words)
      fail<ConfigError>("TokenLabels has a tag for each word. Make it like a Text(words=True).");
    std::uint64_t identity = 0;
    for (const std::string& name : classes_) {
      if (!numbers_.emplace(name, numbers_.size()).second)
        fail<ConfigError>("TokenLabels(classes=...) has '{}' twice. Name each class once.", name);
      identity = hash(name, identity);
    }
    outputs_ = {{.dtype = DType::kInt64, .shape = {text->max_length}, .length_axis = 0}};
    staged_kind_ = {{column_}, fmt::format("tags 1 {:x}", identity), false};
    dependencies_ = {&like.writer};
  }

  void write(const WriteContext& context, Workspace& workspace) const override {
    const auto& tokens = static_cast<const TokenScratch&>(*context.dependencies[0]);
    const Bytes tags = context.staged->small_entry(
        context.record(), workspace,
        [&](std::span<Datum> values, ByteBuffer& made) { number_tags(values[0], made); });
    if (std::ssize(tags) != 4 * tokens.words) {
      fail<DataError>("the column '{}' has {} for {}", column_.name,
                      counted(std::ssize(tags) / 4, "tag"), counted(tokens.words, "word"));
    }
    auto* out = reinterpret_cast<std::int64_t*>(context.out[0]);
    for (std::int32_t before = -1; const text::TokenPlace& place : tokens.places) {
      const bool begins_word =
          std::exchange(before, place.word) != place.word && place.sequence == 0;
      *out++ = begins_word ? load<std::int32_t>(&tags[std::size_t{4} * place.word]) : kIgnoredLabel;
    }
  }

 private:
  void number_tags(Datum& value, ByteBuffer& out) const {
    out.clear();
    if (value.kind == Datum::Kind::kNumbers) {
      for (std::size_t i = 0; i < value.count(); ++i) add_number(value.number(i), out);
      return;
    }
    const List* tags = list_in(value);
    if (tags == nullptr)
      fail<DataError>("the column '{}' has {}, where tags belong", column_.name, value.describe());
    Datum tag;
    for (const Value& given : *tags) {
      tag.view(given);
      const bool is_number = tag.kind == Datum::Kind::kNumbers && tag.count() == 1;
      add_number(is_number ? tag.number(0) : number_named(text_in(column_, tag)), out);
    }
  }

  Number number_named(std::string_view name) const {
    if (const auto found = numbers_.find(name); found != numbers_.end()) return found->second;
    if (classes_.empty()) {
      fail<MisfitError>(
          "it has the tag {}. Pass TokenLabels(classes=[...]) with all of them in order",
          excerpt(name));
    }
    fail<AdvisedError>(
        "its tag {} is not in TokenLabels(classes=...), which has {}.{} Add or correct it",
        excerpt(name), quoted_list(classes_), suggestion(name, classes_));
  }

  void add_number(Number number, ByteBuffer& out) const {
    if (store_number(number, DType::kInt32, out.extend(4)) &&
        (classes_.empty() || number < std::ssize(classes_)))
      return;
    fail<DataError>("the column '{}' has {}, which is no class's number", column_.name,
                    static_cast<double>(number));
  }

  ColumnView column_;
  std::vector<std::string> classes_;
  std::unordered_map<std::string_view, std::int32_t> numbers_;
};

class AnswerSpanWriter final : public FieldWriter {
 public:
  AnswerSpanWriter(const Table& table, const AnswerSpan& field, const Like& like)
      : column_(column_for_field(table, field.column, "AnswerSpan")) {
    const auto* text = std::get_if<Text>(&like.field);
    if (text == nullptr || text->words || text->count || text->choose)
      fail<ConfigError>(
          "AnswerSpan counts characters. Make it like a Text without words or count.");
    context_ = static_cast<int>(text->columns.size()) - 1;
    if (text->truncation == Truncation::kOnlyFirst) context_ = 0;
    outputs_ = {{DType::kInt64, {}, "start_positions"}, {DType::kInt64, {}, "end_positions"}};
    staged_kind_ = {{column_}, "answer 1", false};
    dependencies_ = {&like.writer};
  }

  void write(const WriteContext& context, Workspace& workspace) const override {
    const auto& tokens = static_cast<const TokenScratch&>(*context.dependencies[0]);
    const auto make = [&](std::span<Datum> values, ByteBuffer& made) {
      store(first_answer(values[0]), made.reset(sizeof(Answer)).data());
    };
    const auto [begin, end] =
        load<Answer>(context.staged->small_entry(context.record(), workspace, make).data());
    std::int64_t first = -1;
    std::int64_t last = -1;
    for (std::int64_t at = 0; at < tokens.width; ++at) {
      const text::TokenPlace& place = tokens.places[at];
      if (place.sequence != context_) continue;
      if (place.begin <= begin) first = at;
      if (place.end >= end && last < 0) last = at;
    }
    const bool is_whole = begin < end && first >= 0 && last >= 0;
    *reinterpret_cast<std::int64_t*>(context.out[0]) = is_whole ? first : tokens.extents[0].begin;
    *reinterpret_cast<std::int64_t*>(context.out[1]) = is_whole ? last : tokens.extents[0].begin;
  }

 private:
  struct Answer {
    std::int64_t begin = 0;  // In characters.
    std::int64_t end = 0;
  };

  // SQuAD has a list of answers, and `datasets` a list of each of their parts.
  static bool first_of(const Value* value, std::string_view name, Datum& out) {
    for (bool is_named = false; value != nullptr;) {
      if (const auto* items = std::get_if<List>(value)) {
        value = items->empty() ? nullptr : items->data();
      } else if (const auto* members = std::get_if<Object>(value);
                 members != nullptr && !is_named) {
        const auto member = std::ranges::find(*members, name, &Member::name);
        if (member == members->end()) fail<DataError>("its answers have no '{}'", name);
        value = &member->value;
        is_named = true;
      } else {
        if (!is_named) fail<DataError>("its answers have no '{}'", name);
        out.view(*value);
        return out.kind != Datum::Kind::kNumbers || out.count() > 0;
      }
    }
    return false;
  }

  Answer first_answer(Datum& value) const {
    parse_written_json(value);
    const bool is_empty = value.kind == Datum::Kind::kNumbers && value.count() == 0;
    if (is_missing(value) || is_empty) return {};
    if (value.kind != Datum::Kind::kNested) {
      fail<DataError>("the column '{}' has {}, where answers with 'text' and 'answer_start' belong",
                      column_.name, value.describe());
    }
    Datum start;
    Datum text;
    if (!first_of(value.nested, "answer_start", start) || !first_of(value.nested, "text", text))
      return {};
    if (start.kind != Datum::Kind::kNumbers || !(start.number(0) >= 0 && start.number(0) < 1 << 30))
      fail<DataError>("its answer_start is {}", start.describe());
    const auto begin = static_cast<std::int64_t>(start.number(0));
    return {begin, begin + std::ranges::count_if(text_in(column_, text),
                                                 [](char byte) { return !is_continuation(byte); })};
  }

  ColumnView column_;
  int context_ = 0;  // The text of a pair that the answer is in.
};

}  // namespace

std::shared_ptr<const FieldWriter> make_writer(const Table& table, const TokenLabels& field,
                                               const Like& like) {
  return std::make_shared<TokenLabelsWriter>(table, field, like);
}

std::shared_ptr<const FieldWriter> make_writer(const Table& table, const AnswerSpan& field,
                                               const Like& like) {
  return std::make_shared<AnswerSpanWriter>(table, field, like);
}

}  // namespace infeed
