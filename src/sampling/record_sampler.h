#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "sampling/sampler.h"
#include "sampling/schedule.h"

namespace infeed {

struct SampledIndex {
  std::int64_t record;
  std::uint64_t key;
  bool valid;  // False past the end of the pass, where records come round again as padding.
};

enum class Pairing { kNone, kMixed };

// A sampler with one whole record in each row, which it finds by arithmetic on the row's position.
// So its state is the step and its options, and resuming is a seek.
class RecordSampler : public Sampler {
 public:
  struct Options {
    LoaderState sequence;  // At step 0, and checked.
    RankRows own{};
    Pairing pairing = Pairing::kNone;
    std::shared_ptr<const RowContents> rows{};  // With them, it draws those in place of records.
    int bucket = 0;
  };

  std::int64_t steps_per_epoch() const final;
  StepShape usual_shape() const final { return schedule_.step(0).shape; }
  std::optional<StepShape> shape(std::int64_t step) const final;
  void plan(std::int64_t step, std::int64_t begin, std::int64_t end, BatchPlan& plan) const final;
  std::int64_t split_point(std::int64_t step, std::int64_t index) const final;
  std::optional<Piece> replacement(const RowPosition& position, std::int64_t attempt) const final;
  std::int64_t dropped_rows() const final { return schedule_.dropped_rows(); }
  LoaderState state(std::int64_t step) const final;
  std::int64_t restore(const LoaderState& state, Missing missing) const final;

  virtual SampledIndex at(const RowPosition& position) const = 0;

 protected:
  RecordSampler(const Options& options, std::int64_t rows_per_pass);

  // The row of a pass's last, partly filled batch that holds its `index`-th valid record.
  virtual std::int64_t valid_row(std::int64_t index) const { return index; }

  // A random one of the records that could have been in that row.
  virtual std::int64_t any_record(const RowPosition& position, std::uint64_t key) const = 0;
  virtual bool may_draw(std::int64_t /*record*/) const { return true; }

  // By default each row has a key of its own, which tells two draws of one record apart.
  virtual std::uint64_t key_of(const RowPosition& position, std::int64_t record) const;

  // Of a draw that fills the rows of a pass from front to back.
  SampledIndex drawn(const RowPosition& position, std::int64_t record) const;

  LoaderState sequence_;

 private:
  RowPosition position(const Schedule::Step& step, std::int64_t index) const;

  Schedule schedule_;
  Pairing pairing_;
  std::shared_ptr<const RowContents> rows_;
  int bucket_;
};

}  // namespace infeed
