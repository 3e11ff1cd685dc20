#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "packing/fit.h"
#include "packing/losses.h"
#include "packing/preparer.h"
#include "packing/running_totals.h"
#include "sampling/batch_plan.h"
#include "storage/byte_range.h"

namespace infeed {

struct PreparedField {
  std::shared_ptr<const Preparer> preparer;
  Entries entries;

  const RowRule& rule() const { return preparer->facts().rule; }
  std::int64_t length(std::int64_t record) const { return preparer->length(entries, record); }
};

// The rows that some records fill, by the rule of the first of their fields. Stored states resume
// by its answers, so they must never change. Immutable, so any thread may call.
class RowTable final : public RowContents {
 public:
  struct Options {
    ByteRange records;
    std::optional<std::uint64_t> key{};  // With it, documents are packed in a random order.
    bool is_window = false;              // Of a stream. Then the key shuffles the rows too.
    bool has_all_records = true;
  };

  // It adds to `losses`, which go with a window's first row. Throws DataError, with a location, for
  // what the rules refuse.
  RowTable(const Table& table, std::vector<PreparedField> fields, const Options& options,
           Losses losses = {});

  std::int64_t size() const override { return totals_rows_ + fitted_.size(); }
  void add_pieces(const Piece& row, BatchPlan& plan) const override;

  const RowRule& rule() const { return fields_[0].rule(); }
  const Entries& entries_of(const Preparer& preparer) const;
  const std::shared_ptr<const Losses>& losses() const { return losses_; }
  std::uint64_t fingerprint() const { return fingerprint_; }
  std::int64_t bytes() const;

  // Of a row that is not packed: its record, and the length of its longest field.
  std::pair<std::int64_t, std::int64_t> record_and_length(std::int64_t row) const;

 private:
  struct Document {
    std::int64_t record;
    std::int64_t begin;
    std::int64_t end;

    std::int64_t length() const { return end - begin; }
  };

  void divide_records();
  Document whole_document(std::int64_t number) const;
  bool is_kept(const Table& table, const Document& document, std::vector<std::int64_t>& empty,
               Losses& losses) const;
  void check_empty(const Table& table, const std::vector<std::int64_t>& empty,
                   const Losses& losses) const;
  void lay_out();

  // What is kept of the one at that place in the order of packing.
  Document document_at(std::int64_t place) const;

  // Tokens if they are concatenated, and otherwise the rows that it has to itself.
  std::int64_t units_of(const Document& document) const;
  RunningTotals::Place find(std::int64_t unit) const;
  Document own_row(std::int64_t row) const;

  std::vector<PreparedField> fields_;
  Options options_;
  std::vector<Document> divided_;  // Unless each record is one document.
  std::vector<bool> is_dropped_;   // For each document.
  RunningTotals totals_;
  std::int64_t totals_rows_ = 0;  // Those that come before the fitted ones.
  FittedRows fitted_;
  std::uint64_t fingerprint_ = 0;
  std::shared_ptr<const Losses> losses_;
};

}  // namespace infeed
