#include <array>
#include <map>

#include "base/fail.h"
#include "base/parallel.h"
#include "base/random.h"
#include "dataset/first_present.h"
#include "field/text_entry.h"

namespace infeed {
namespace {

void check_text_options(const Text& field) {
  if (field.dtype != DType::kInt64 && field.dtype != DType::kInt32)
    fail<ConfigError>("Text's dtype must be int64 or int32, not {}.", name_of(field.dtype));
  if (field.count && (field.count < 1 || field.count > 1 << 16 || field.words || field.stride))
    fail<ConfigError>(
        "Text's count must be from 1 to 65,536, and goes with neither words nor stride.");
  if (field.choose && (field.count || field.words || field.stride))
    fail<ConfigError>(
        "Text's choose takes one text of a list, so it goes with none of count, words and stride.");
  if (!field.stride) return;
  if (field.stride < 0 || field.stride >= field.max_length)
    fail<ConfigError>("Text's stride must be from 0 to below max_length, not {}.", *field.stride);
  if (field.truncation == Truncation::kNone ||
      (field.columns.size() == 2 && field.truncation == Truncation::kLongestFirst)) {
    fail<ConfigError>(
        "With a stride, one text is cut into windows. Pass truncation='only_second' or "
        "'only_first'.");
  }
}

std::vector<ColumnView> checked_columns(const Table& table, const Text& field) {
  if (!field.tokenizer) fail<ConfigError>("Text needs a tokenizer.");
  if (field.columns.empty() || field.columns.size() > 2)
    fail<ConfigError>("Text takes one column or a pair, not {}.", field.columns.size());
  if (field.outputs.empty())
    fail<ConfigError>("Text's outputs are empty. Name one, or leave them out.");
  const int specials = field.tokenizer->specials_around(field.columns.size());
  if (field.max_length <= specials || field.max_length > kLongestRow) {
    fail<ConfigError>(
        "Text's max_length must be from {} to {}, since it counts {} special tokens, not {}.",
        specials + 1, kLongestRow, specials, field.max_length);
  }
  check_text_options(field);
  std::vector<ColumnView> columns;
  columns.reserve(field.columns.size());
  for (const std::string& name : field.columns)
    columns.push_back(column_for_field(table, name, "Text"));
  return columns;
}

RowSpec spec_of(const Text& field, TextOutput output) {
  constexpr std::array kNames{"input_ids", "attention_mask", "token_type_ids", "labels",
                              "word_ids",  "sequence_ids",   "offset_mapping"};
  RowSpec spec{field.dtype, {field.max_length}, kNames.at(static_cast<std::size_t>(output))};
  if (field.count) spec.shape.insert(spec.shape.begin(), *field.count);
  spec.length_axis = spec.shape.size() - 1;
  if (output == TextOutput::kOffsetMapping) spec.shape.push_back(2);
  spec.role = Role::kTokens;
  spec.tokenizer = field.tokenizer;
  return spec;
}

// A record's entry is staged when it is first met, unless the plan of the rows needs them all.
class TextWriter final : public FieldWriter, Preparer {
 public:
  TextWriter(const Table& table, const Text& field, const TextNeeds& needs)
      : form_(field, checked_columns(table, field), needs),
        field_(form_.field()),
        pad_id_(pad_id_of(*field.tokenizer)) {
    for (const TextOutput output : field.outputs) outputs_.push_back(spec_of(field, output));
    facts_ = {.field = "Text",
              .columns = form_.columns(),
              .recipe = form_.recipe(field.tokenizer->identity),
              .rule = {field.max_length, Pack::kNone,
                       field.stride ? Overlong::kSplit : Overlong::kTruncate},
              .calls_python = field.tokenizer->encoder->calls_python()};
    if (form_.is_prepared()) return;
    staged_kind_ = {facts_.columns, facts_.recipe};
    if (const auto released = field.tokenizer->released_identity)
      staged_kind_->released_recipe = form_.recipe(*released);
  }

  std::vector<ColumnView> inputs() const override { return facts_.columns; }
  const Preparer* preparer() const override { return form_.is_prepared() ? this : nullptr; }
  bool prefers_batches() const override { return facts_.calls_python && !form_.is_prepared(); }

  std::unique_ptr<FieldScratch> make_scratch() const override {
    auto scratch = std::make_unique<Scratch>();
    scratch->group = make_group();
    return scratch;
  }

  void write(const WriteContext& context, Workspace& workspace) const override {
    auto& scratch = static_cast<Scratch&>(*context.scratch);
    const Piece& piece = context.pieces.front();
    const auto make = [&](std::span<Datum> values, ByteBuffer& made) {
      made.clear();
      made.append(encode(values, *context.staged, workspace.cursor, scratch));
    };
    const Bytes entry = form_.is_prepared()
                            ? entries_for(piece, *this)[piece.record]
                            : context.staged->small_entry(piece.record, workspace, make);
    const TextEntries::Trailer trailer = form_.trailer(entry);
    std::size_t first = field_.stride ? piece.begin / field_.max_length : 0;
    // All fields draw alike, so that two tokenizers of one column get the same text.
    if (field_.choose) first = Random(make_key(Purpose::kChoose, piece.key)).below(trailer.frames);
    bool is_cut = trailer.lost_texts > 0;
    scratch.width = std::min<std::int64_t>(field_.max_length, context.bucket.length);
    scratch.words = trailer.words;
    scratch.extents.clear();
    scratch.places.clear();
    for (std::size_t number = first; number < first + field_.count.value_or(1); ++number) {
      const auto frame =
          number < trailer.frames ? form_.frame(entry, number) : TextEntries::Frame();
      is_cut = is_cut || (!frame.tokens.empty() && form_.packer().is_truncated(frame.tokens));
      field_.dtype == DType::kInt64 ? write_frame<std::int64_t>(frame, context, scratch)
                                    : write_frame<std::int32_t>(frame, context, scratch);
      workspace.tokens.add(context.valid ? scratch.extents.back().size : 0, scratch.width);
    }
    if (is_cut) workspace.notices.push_back({Notice::kTruncated, piece.record});
  }

 private:
  struct Scratch final : TokenScratch {
    std::unique_ptr<Group> group;
    EntryList made;
    std::map<std::int64_t, std::string> ahead;  // Entries, by the serials of their samples.
  };

  std::unique_ptr<Group> make_group() const override { return form_.make_group(); }

  // Its windows count as if they stood end to end. An empty text has a row too.
  std::int64_t length(const Entries& entries, std::int64_t record) const override {
    const Bytes entry = entries[record];
    if (entry.empty()) return 0;
    const std::size_t frames = form_.trailer(entry).frames;
    const std::size_t first = field_.stride ? frames - 1 : 0;
    std::size_t longest = 1;
    for (std::size_t number = first; number < frames; ++number)
      longest = std::max(longest, form_.packer().length(form_.frame(entry, number).tokens));
    return static_cast<std::int64_t>(first * field_.max_length + longest);
  }

  template <class Out>
  void write_frame(const TextEntries::Frame& frame, const WriteContext& context,
                   Scratch& scratch) const {
    const std::size_t width = scratch.width;
    const std::size_t size = frame.tokens.empty() ? 0 : form_.packer().length(frame.tokens);
    const std::size_t begin = field_.padding_side == PaddingSide::kLeft ? width - size : 0;
    const std::size_t before = scratch.extents.size() * width;
    scratch.extents.push_back({static_cast<std::int64_t>(begin), static_cast<std::int64_t>(size)});
    if (form_.has_places()) {
      scratch.places.resize(before + width);
      std::ranges::copy(frame.places, scratch.places.data() + before + begin);
    }
    for (std::size_t i = 0; i < field_.outputs.size(); ++i) {
      const TextOutput output = field_.outputs[i];
      Out* const start = reinterpret_cast<Out*>(context.out[i]);
      if (output >= TextOutput::kWordIds) {
        write_places(output, std::span(scratch.places).subspan(before), before, start);
        continue;
      }
      Out* const used = start + before + begin;
      const auto pad = static_cast<Out>(output == TextOutput::kInputIds ? std::int64_t{pad_id_}
                                        : output == TextOutput::kLabels ? kIgnoredLabel
                                                                        : 0);
      const std::span padding(begin > 0 ? start + before : used + size, width - size);
      pad == 0 ? std::fill(padding.begin(), padding.end(), 0)  // A memset is quicker.
               : std::fill(padding.begin(), padding.end(), pad);
      if (size == 0) continue;
      output == TextOutput::kAttentionMask  ? void(std::fill_n(used, size, 1))
      : output == TextOutput::kTokenTypeIds ? form_.packer().unpack_type_ids(frame.tokens, used)
                                            : form_.packer().unpack_ids(frame.tokens, used);
    }
  }

  template <class Out>
  static void write_places(TextOutput output, std::span<const text::TokenPlace> places,
                           std::size_t at, Out* out) {
    for (const text::TokenPlace& place : places) {
      if (output == TextOutput::kOffsetMapping) {
        out[2 * at] = static_cast<Out>(place.begin);
        out[2 * at + 1] = static_cast<Out>(place.end);
      } else {
        out[at] = output == TextOutput::kWordIds ? place.word : place.sequence;
      }
      ++at;
    }
  }

  Bytes encode(std::span<Datum> values, StagedColumn& staged, Cursor& cursor,
               Scratch& scratch) const {
    const std::int64_t serial = prefers_batches() ? cursor.samples.front().serial : -1;
    scratch.ahead.erase(scratch.ahead.begin(), scratch.ahead.lower_bound(cursor.oldest_serial));
    if (const auto found = scratch.ahead.find(serial); found != scratch.ahead.end())
      return as_bytes(found->second);
    scratch.made.truncate(0);
    scratch.group->clear();
    scratch.group->add(values);
    prefers_batches() ? finish_with_those_ahead(staged, cursor, scratch)
                      : scratch.group->finish(scratch.made);
    return scratch.made.view(0)[0];
  }

  // With the samples to come that have no entry, up to a bad one, which its own row reports.
  void finish_with_those_ahead(StagedColumn& staged, Cursor& cursor, Scratch& scratch) const {
    const std::span<const SampleRef> samples = cursor.samples;
    std::vector<std::int64_t> serials{samples[0].serial};
    std::vector<Datum> values(facts_.columns.size());
    try {
      for (std::size_t i = 1; i < samples.size(); ++i) {
        cursor.samples = samples.subspan(i);
        if (staged.has_entry(samples[i].record, cursor)) continue;
        for (std::size_t k = 0; k < values.size(); ++k)
          facts_.columns[k].read(samples[i].record, cursor, values[k]);
        scratch.group->add(values);
        serials.push_back(samples[i].serial);
      }
    } catch (const std::exception&) {
      WhileWaiting::call();
    }
    cursor.samples = samples;
    try {
      scratch.group->finish(scratch.made);
    } catch (const DataError&) {
      if (scratch.made.ends.empty()) throw;
    }
    for (std::int64_t i = 1; i < std::ssize(scratch.made.ends); ++i)
      scratch.ahead[serials[i]] = as_text(scratch.made.view(0)[i]);
  }

  TextEntries form_;
  const Text& field_;
  std::uint32_t pad_id_;
};

}  // namespace

std::shared_ptr<const FieldWriter> make_writer(const Table& table, const Text& field,
                                               const TextNeeds& needs) {
  return std::make_shared<TextWriter>(table, field, needs);
}

}  // namespace infeed
