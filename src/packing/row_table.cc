#include "packing/row_table.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "base/parallel.h"
#include "base/words.h"
#include "sampling/permutation.h"

namespace infeed {

RowTable::RowTable(const Table& table, std::vector<PreparedField> fields, const Options& options,
                   Losses losses)
    : fields_(std::move(fields)), options_(options) {
  if (rule().divides_records) divide_records();
  is_dropped_.resize(rule().divides_records ? divided_.size() : options.records.size);
  if (rule().pack == Pack::kFit && is_dropped_.size() >= UINT32_MAX)
    fail<ConfigError>("pack='fit' takes up to 2**32 documents at once. Use stream().");
  std::vector<std::int64_t> empty(fields_.size());
  for (std::int64_t number = 0; number < std::ssize(is_dropped_); ++number)
    is_dropped_[number] = !is_kept(table, whole_document(number), empty, losses);
  check_empty(table, empty, losses);
  losses_ = std::make_shared<Losses>(std::move(losses));
  lay_out();
}

void RowTable::divide_records() {
  std::vector<std::int64_t> ends;
  for (std::int64_t record = options_.records.offset; record < options_.records.end(); ++record) {
    ends.clear();
    fields_[0].preparer->find_ends(fields_[0].entries, record, ends);
    for (std::int64_t begin = 0; const std::int64_t end : ends)
      divided_.push_back({record, std::exchange(begin, end), end});
  }
}

RowTable::Document RowTable::whole_document(std::int64_t number) const {
  if (rule().divides_records) return divided_[number];
  const std::int64_t record = options_.records.offset + number;
  return {record, 0, fields_[0].length(record)};
}

bool RowTable::is_kept(const Table& table, const Document& document,
                       std::vector<std::int64_t>& empty, Losses& losses) const {
  const std::int64_t record = document.record;
  std::int64_t cut = 0;
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    const Preparer::Facts& facts = fields_[i].preparer->facts();
    const std::int64_t length = i == 0 ? document.length() : fields_[i].length(record);
    if (length == 0) {
      const auto fault = facts.reads_in_place ? std::nullopt : fields_[i].entries.fault(record);
      empty[i] += fault ? 0 : 1;
      losses.skip(table, record, std::string(fault.value_or(facts.cause_of_empty)));
      return false;
    }
    if (length <= facts.rule.length || facts.rule.overlong == Overlong::kSplit) continue;
    const auto cause = [&] {
      return fmt::format("it has {}, and a row of {} has {}", counted(length, "token"), facts.field,
                         with_commas(facts.rule.length));
    };
    if (facts.rule.overlong == Overlong::kRaise) {
      fail<MisfitError>("{}: {}. Raise length, or pass overlong='split', 'truncate' or 'skip'.",
                        table.location(record), cause());
    }
    if (facts.rule.overlong == Overlong::kSkip) {
      losses.cut_tokens += length;
      losses.skip(table, record, cause());
      return false;
    }
    cut += length - facts.rule.length;
    if (losses.first_truncation.empty())
      losses.first_truncation = fmt::format("{}: {}", table.location(record), cause());
  }
  losses.cut_tokens += cut;
  losses.truncated += cut > 0 ? 1 : 0;
  return true;
}

void RowTable::check_empty(const Table& table, const std::vector<std::int64_t>& empty,
                           const Losses& losses) const {
  constexpr std::int64_t kTellingWindow = 100;
  const std::int64_t records = options_.records.size;
  if (!options_.has_all_records && records < kTellingWindow) return;
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    const Preparer::Facts& facts = fields_[i].preparer->facts();
    if (static_cast<double>(empty[i]) <= facts.largest_empty_share * static_cast<double>(records))
      continue;
    const auto example = std::ranges::find_if(losses.skipped, [&](const Skip& skip) {
      return skip.shown.cause.ends_with(facts.cause_of_empty);
    });
    fail<DataError>("{} would skip {} of {}, which is more than {:.0f}%. One is {}: {}.",
                    facts.field, with_commas(empty[i]), counted(records, "record"),
                    100 * facts.largest_empty_share,
                    example == losses.skipped.end() ? "in " + table.summary().location
                    : table.summary().streamed      ? example->location
                                                    : table.location(example->shown.record),
                    facts.cause_of_empty);
  }
}

void RowTable::lay_out() {
  const auto length = static_cast<std::uint32_t>(rule().length);
  std::vector<std::uint32_t> rests(rule().pack == Pack::kFit ? is_dropped_.size() : 0);
  fingerprint_ = rule().is_packed() ? make_key(rule().pack, length) : 0;
  for (std::int64_t place = 0; place < std::ssize(is_dropped_); ++place) {
    if (place % (1 << 16) == 0) WhileWaiting::call();
    const Document document = document_at(place);
    totals_.add(units_of(document));
    fingerprint_ = mix(fingerprint_ + kGoldenGamma +
                       (rule().is_packed() ? document.length() : units_of(document)));
    if (!rests.empty()) rests[place] = document.length() % length;
  }
  totals_rows_ =
      rule().pack == Pack::kConcat ? divide_up(totals_.total(), length) : totals_.total();
  fitted_ = fit_into_rows(std::move(rests), length);
}

RowTable::Document RowTable::document_at(std::int64_t place) const {
  const std::int64_t number = options_.key && rule().is_packed()
                                  ? permute(place, std::ssize(is_dropped_), *options_.key)
                                  : place;
  Document document = whole_document(number);
  if (is_dropped_[number]) document.end = document.begin;
  if (rule().overlong == Overlong::kTruncate)
    document.end = std::min(document.end, document.begin + rule().length);
  return document;
}

std::int64_t RowTable::units_of(const Document& document) const {
  if (rule().pack == Pack::kConcat) return document.length();
  return rule().pack == Pack::kFit ? document.length() / rule().length
                                   : divide_up(document.length(), rule().length);
}

RunningTotals::Place RowTable::find(std::int64_t unit) const {
  return totals_.find(unit, [&](std::int64_t place) { return units_of(document_at(place)); });
}

RowTable::Document RowTable::own_row(std::int64_t row) const {
  const auto [place, rows_before] = find(row);
  const Document document = document_at(place);
  const std::int64_t begin = document.begin + rows_before * rule().length;
  return {document.record, begin, std::min(begin + rule().length, document.end)};
}

void RowTable::add_pieces(const Piece& row, BatchPlan& plan) const {
  const auto add = [&](const Document& part) {
    Piece& piece = plan.add_piece(0, 0) = row;
    piece.record = part.record;
    piece.begin = part.begin;
    piece.end = part.end;
    piece.rows = this;
    if (piece.number_in_pass < 0) piece.number_in_pass = row.record;
  };
  if (row.record == 0 && options_.is_window && !losses_->is_empty())
    plan.losses.push_back({row.dataset, losses_});
  const std::int64_t number = options_.key && options_.is_window
                                  ? permute(row.record, size(), make_key(*options_.key))
                                  : row.record;
  if (number >= totals_rows_) {
    for (const std::uint32_t place : fitted_[number - totals_rows_]) {
      const Document document = document_at(place);
      add({document.record, document.end - document.length() % rule().length, document.end});
    }
    return;
  }
  if (rule().pack != Pack::kConcat) return add(own_row(number));
  auto [place, offset] = find(number * rule().length);
  for (std::int64_t room = rule().length; room > 0 && place < std::ssize(is_dropped_); ++place) {
    const Document document = document_at(place);
    const std::int64_t begin = document.begin + std::exchange(offset, 0);
    const std::int64_t count = std::min(room, document.end - begin);
    if (count > 0) add({document.record, begin, begin + count});
    room -= count;
  }
}

const Entries& RowTable::entries_of(const Preparer& preparer) const {
  return std::ranges::find(fields_, &preparer, [](auto& field) { return field.preparer.get(); })
      ->entries;
}

std::int64_t RowTable::bytes() const {
  std::int64_t bytes = 0;
  for (const PreparedField& field : fields_) bytes += field.entries.bytes();
  return bytes;
}

std::pair<std::int64_t, std::int64_t> RowTable::record_and_length(std::int64_t row) const {
  const Document own = own_row(row);
  std::int64_t length = own.length();
  for (const PreparedField& field : std::span(fields_).subspan(1))
    length = std::max(length, std::min(field.length(own.record), field.rule().length));
  return {own.record, length};
}

}  // namespace infeed
