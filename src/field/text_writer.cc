#include <array>
#include <map>

#include "base/fail.h"
#include "dataset/first_present.h"
#include "field/field.h"
#include "field/values.h"
#include "text/staged_tokens.h"
#include "text/tokenizer.h"

namespace infeed {
namespace {

constexpr int kLongestRow = 1 << 24;

const Tokenizer& checked_tokenizer(const Text& field) {
  if (!field.tokenizer) fail<ConfigError>("Text needs a tokenizer.");
  if (field.columns.empty() || field.columns.size() > 2)
    fail<ConfigError>("Text takes one column or a pair, not {}.", field.columns.size());
  if (field.outputs.empty())
    fail<ConfigError>("Text's outputs are empty. Name one, or leave them out.");
  const Tokenizer::Facts& facts = field.tokenizer->facts();
  const int specials =
      field.columns.size() == 1 ? facts.specials_around_one : facts.specials_around_two;
  if (field.max_length <= specials || field.max_length > kLongestRow) {
    fail<ConfigError>(
        "Text's max_length must be from {} to {}, since it counts {} special tokens, not {}.",
        specials + 1, kLongestRow, specials, field.max_length);
  }
  return *field.tokenizer;
}

class TextWriter final : public FieldWriter {
 public:
  TextWriter(const Table& table, const Text& field)
      : field_(field), packer_(checked_tokenizer(field).facts(), field.max_length) {
    constexpr std::array kNames{"input_ids", "attention_mask", "token_type_ids", "labels"};
    for (const TextOutput output : field.outputs)
      outputs_.push_back(
          {DType::kInt64, {field.max_length}, kNames.at(static_cast<std::size_t>(output))});
    for (const std::string& name : field.columns)
      columns_.push_back(column_for_field(table, name, "Text"));
    staged_kind_ = {columns_, fmt::format("tokens {} {:x} {}", text::kStagedTokensVersion,
                                          field.tokenizer->facts().identity, field.max_length)};
  }

  bool prefers_batches() const override { return field_.tokenizer->facts().prefers_batches; }

  std::unique_ptr<FieldScratch> make_scratch() const override {
    return std::make_unique<Scratch>();
  }

  void write(const WriteContext& context, Workspace& workspace) const override {
    const Bytes decoded = context.staged->small_entry(
        context.record(), workspace, [&](std::span<Datum> values, ByteBuffer& made) {
          packer_.pack(encode(pair_in(values), context, workspace.cursor), made);
        });
    for (std::size_t i = 0; i < field_.outputs.size(); ++i)
      packer_.unpack(decoded, field_.outputs[i], reinterpret_cast<std::int64_t*>(context.out[i]),
                     field_.padding_side);
    if (packer_.is_truncated(decoded))
      workspace.notices.push_back({Notice::kTruncated, context.record()});
  }

 private:
  struct Scratch final : FieldScratch {
    Encoding one;
    std::map<std::int64_t, Encoding> ahead;  // By the serial of the sample.
  };

  TextPair pair_in(std::span<const Datum> values) const {
    return {text_in(columns_[0], values[0]),
            values.size() == 2 ? std::optional(text_in(columns_[1], values[1])) : std::nullopt};
  }

  const Encoding& encode(const TextPair& pair, const WriteContext& context, Cursor& cursor) const {
    auto& [one, ahead] = static_cast<Scratch&>(*context.scratch);
    if (!prefers_batches()) {
      field_.tokenizer->encode({&pair, 1}, field_.max_length, {&one, 1});
      return one;
    }
    const std::int64_t serial = cursor.samples.front().serial;
    ahead.erase(ahead.begin(), ahead.lower_bound(cursor.oldest_serial));
    if (!ahead.contains(serial)) encode_ahead(pair, *context.staged, cursor, ahead);
    return ahead.at(serial);
  }

  // The sample under way, and with it those to come that have no entry.
  void encode_ahead(const TextPair& first, StagedColumn& staged, Cursor& cursor,
                    std::map<std::int64_t, Encoding>& ahead) const {
    const std::span<const SampleRef> samples = cursor.samples;
    std::map<std::int64_t, std::array<std::string, 2>> texts;
    const auto add = [&](const SampleRef& sample, const TextPair& pair) {
      texts[sample.serial] = {std::string(pair.first), std::string(pair.second.value_or(""))};
    };
    add(samples[0], first);
    std::vector<Datum> values(columns_.size());
    for (std::size_t i = 1; i < samples.size(); ++i) {
      cursor.samples = samples.subspan(i);
      try {
        if (staged.has_entry(samples[i].record, cursor)) continue;
        for (std::size_t k = 0; k < values.size(); ++k)
          columns_[k].read(samples[i].record, cursor, values[k]);
        add(samples[i], pair_in(values));
      } catch (const std::exception&) {
        continue;  // It is reported at its own row.
      }
    }
    cursor.samples = samples;

    std::vector<TextPair> pairs;
    pairs.reserve(texts.size());
    for (const auto& [serial, both] : texts)
      pairs.push_back(
          {both[0], values.size() == 2 ? std::optional<std::string_view>(both[1]) : std::nullopt});
    std::vector<Encoding> encodings(pairs.size());
    field_.tokenizer->encode(pairs, field_.max_length, encodings);
    for (std::size_t i = 0; const auto& [serial, both] : texts)
      ahead[serial] = std::move(encodings[i++]);
  }

  Text field_;
  text::TokenPacker packer_;
  std::vector<ColumnView> columns_;
};

}  // namespace

std::shared_ptr<const FieldWriter> make_writer(const Table& table, const Text& field) {
  return std::make_shared<TextWriter>(table, field);
}

}  // namespace infeed
