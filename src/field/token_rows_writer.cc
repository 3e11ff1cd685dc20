#include "field/token_rows_writer.h"

#include <algorithm>
#include <array>

#include "base/fail.h"
#include "base/words.h"

namespace infeed {
namespace {

bool is_label(TokenOutput output) {
  return output == TokenOutput::kLabels || output == TokenOutput::kTargets;
}

std::uint32_t largest_id_in(const std::string& field, const TokenRows& rows) {
  const bool is_unsigned = rows.dtype == DType::kUint16 || rows.dtype == DType::kUint32;
  if (is_unsigned && std::ranges::any_of(rows.outputs, is_label)) {
    fail<ConfigError>("{}'s labels have -100, which {} cannot hold. Use int32.", field,
                      name_of(rows.dtype));
  }
  if (rows.dtype == DType::kUint16) return UINT16_MAX;
  if (rows.dtype == DType::kInt16) return INT16_MAX;
  if (is_unsigned || rows.dtype == DType::kInt32 || rows.dtype == DType::kInt64) return kIdOfItem;
  fail<ConfigError>("{}'s dtype must be int64, int32, int16, uint32 or uint16, not {}.", field,
                    name_of(rows.dtype));
}

struct RowView {
  std::span<const Item> items;
  std::span<const Item> inputs;
  std::span<const std::size_t> segments;
  int position_offset;
};

void write_output(TokenOutput output, const RowView& row, std::size_t size, std::byte* out) {
  using enum TokenOutput;
  const std::size_t width = row.items.size();
  if (output == kInputIds) return write_ids(row.inputs, size, out);
  if (output == kLabels) return write_labels(row.items, size, out);
  if (output == kTargets) {
    write_labels(row.items.subspan(1), size, out);
    return write_sequence(kIgnoredLabel, 0, 1, size, out + (width - 1) * size);
  }
  // Padding has the number 0.
  const auto write_segment = [&](std::size_t begin, std::size_t end, int number) {
    const int first = output == kPositionIds  ? row.position_offset
                      : output == kSegmentIds ? number
                                              : std::min(number, 1);
    write_sequence(first, output == kPositionIds ? 1 : 0, end - begin, size, out + begin * size);
  };
  write_segment(0, row.segments.front(), 0);
  for (int i = 1; i < std::ssize(row.segments); ++i)
    write_segment(row.segments[i - 1], row.segments[i], i);
  write_segment(row.segments.back(), width, 0);
}

}  // namespace

TokenRowsWriter::TokenRowsWriter(Setup setup)
    : tokenizer_(std::move(setup.tokenizer)),
      rows_(std::move(setup.rows)),
      pad_id_(rows_.pad_id.value_or(tokenizer_ ? pad_id_of(*tokenizer_) : 0)),
      has_labels_(setup.has_labels) {
  constexpr std::array kNames{"input_ids",    "labels",      "attention_mask",
                              "position_ids", "segment_ids", "targets"};
  facts_ = {std::move(setup.field), std::move(setup.columns), "",
            RowRule{rows_.length, rows_.pack.value_or(setup.usual_pack),
                    rows_.overlong.value_or(setup.usual_overlong)},
            "the document is empty"};
  facts_.calls_python = tokenizer_ && tokenizer_->encoder->calls_python();
  const std::string& field = facts_.field;
  if (rows_.length < 2 || rows_.length > kLongestRow)
    fail<ConfigError>("{}'s length must be from 2 to {}, not {}.", field, kLongestRow,
                      rows_.length);
  if (facts_.rule.is_packed() && rows_.padding_side == PaddingSide::kLeft)
    fail<ConfigError>("Packed rows are padded on the right. Leave {}'s padding_side out.", field);
  if (rows_.outputs.empty()) {
    rows_.outputs = {
        TokenOutput::kInputIds, TokenOutput::kLabels,
        facts_.rule.is_packed() ? TokenOutput::kPositionIds : TokenOutput::kAttentionMask};
    if (!has_labels_) std::erase_if(rows_.outputs, is_label);
  }
  if (!has_labels_ && std::ranges::any_of(rows_.outputs, is_label))
    fail<ConfigError>("A prompt to generate from has no labels. Leave them out of outputs.");
  largest_id_ = largest_id_in(field, rows_);
  if (rows_.position_offset < 0)
    fail<ConfigError>("position_offset must be 0 or more, not {}.", rows_.position_offset);
  check_id("the position", rows_.length - 1 + std::uint64_t{0} + rows_.position_offset);
  if (tokenizer_) check_id("the tokenizer's id", tokenizer_->largest_id);
  check_id("pad_id", pad_id_);
  for (const TokenOutput output : rows_.outputs) {
    outputs_.push_back({.dtype = rows_.dtype,
                        .shape = {rows_.length},
                        .name = kNames.at(static_cast<std::size_t>(output)),
                        .role = Role::kTokens,
                        .tokenizer = tokenizer_,
                        .length_axis = 0});
  }
}

void TokenRowsWriter::check_id(std::string_view what, std::uint64_t id) const {
  if (id <= largest_id_) return;
  fail<ConfigError>("{} has {} {}, but its rows of {} hold up to {}. {}", facts_.field, what, id,
                    name_of(rows_.dtype), with_commas(largest_id_),
                    id <= kIdOfItem ? "Pass dtype='int32'." : "Use a smaller one.");
}

std::int64_t TokenRowsWriter::length(const Entries& entries, std::int64_t record) const {
  return std::ssize(entries[record]) / (is_narrow_ ? 2 : 4);
}

void TokenRowsWriter::append(std::span<const Item> items, ByteBuffer& entry) const {
  const auto copy_as = [&]<class Word>(Word /*type*/) {
    auto* out = reinterpret_cast<Word*>(entry.extend(items.size() * sizeof(Word)));
    std::ranges::transform(items, out, [](Item item) { return static_cast<Word>(item); });
  };
  is_narrow_ ? copy_as(std::uint16_t()) : copy_as(Item());
}

void TokenRowsWriter::read_items(const Entries& entries, std::int64_t record, std::int64_t first,
                                 std::span<Item> out, ByteBuffer& /*bytes*/) const {
  const std::uint8_t* entry = entries[record].data();
  is_narrow_
      ? std::copy_n(reinterpret_cast<const std::uint16_t*>(entry) + first, out.size(), out.data())
      : std::copy_n(reinterpret_cast<const Item*>(entry) + first, out.size(), out.data());
}

void TokenRowsWriter::gather(const WriteContext& context, Row& row) const {
  const RowRule& rule = facts_.rule;
  const Entries& entries = entries_for(context.pieces.front(), *this);
  row.items.clear();
  row.inputs.clear();
  row.segments.assign(1, 0);
  for (Piece piece : context.pieces) {
    const bool may_be_cut = rule.overlong == Overlong::kTruncate || !rule.decides_rows();
    const std::int64_t whole = may_be_cut ? length(entries, piece.record) : 0;
    if (!rule.decides_rows()) {
      piece.begin = 0;
      piece.end = std::min(whole, rule.length);
    }
    const std::size_t size = piece.end - piece.begin;
    const std::span out(row.items.extend(size), size);
    whole > rule.length&& piece.end - piece.begin == rule.length
        ? read_truncated(entries, piece, out, row.bytes)
        : read_items(entries, piece.record, piece.begin, out, row.bytes);
    row.segments.push_back(row.items.size());
  }
}

void TokenRowsWriter::label(Row& row, std::uint64_t /*key*/) const {
  for (const std::size_t start : std::span(row.segments).first(row.segments.size() - 1))
    row.items.data()[start] |= kHasNoLoss;
}

void TokenRowsWriter::pad(Row& row) const {
  const std::size_t size = row.items.size();
  const std::size_t spare = row.width - size;
  const std::size_t shift = rows_.padding_side == PaddingSide::kLeft ? spare : 0;
  for (Buffer<Item>* items : {&row.items, &row.inputs}) {
    if (items->size() == 0) continue;
    std::fill_n(items->extend(spare), spare, pad_id_ | kHasNoLoss);
    if (shift > 0) std::rotate(items->data(), items->data() + size, items->data() + row.width);
  }
  for (std::size_t& start : row.segments) start += shift;
  row.extents.assign(1, {static_cast<std::int64_t>(shift), static_cast<std::int64_t>(size)});
}

void TokenRowsWriter::write(const WriteContext& context, Workspace& workspace) const {
  auto& row = static_cast<Row&>(*context.scratch);
  row.width = std::min(facts_.rule.length, context.bucket.length);
  gather(context, row);
  label(row, context.pieces.front().key);
  if (has_labels_ && context.valid &&
      std::ranges::all_of(row.items.view(), [](Item item) { return item >= kHasNoLoss; }))
    workspace.notices.push_back({Notice::kNoLoss, context.record()});
  for (std::size_t at = 0; !context.valid && at < row.items.size(); ++at)
    row.items.data()[at] |= kHasNoLoss;  // It repeats another row.
  workspace.tokens.add(context.valid ? std::ssize(row.items.view()) : 0, row.width);
  pad(row);
  const RowView view{row.items.view(), (row.inputs.size() > 0 ? row.inputs : row.items).view(),
                     row.segments, rows_.position_offset};
  for (std::size_t i = 0; i < rows_.outputs.size(); ++i)
    write_output(rows_.outputs[i], view, size_of(rows_.dtype), context.out[i]);
}

}  // namespace infeed
