#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "sampling/record_sampler.h"
#include "stream/stream_part.h"

namespace infeed {

// What the samplers of streams and blends share: their parts, their rows' pairs, and their state.
class PartsSampler : public Sampler {
 public:
  struct PartUse {
    std::vector<ColumnView> inputs;  // That the fields read.
    std::optional<ColumnView> label;
    Preparers preparers;
    std::shared_ptr<const RowTable> rows;  // Of a data set that has those.
  };

  struct Options {
    RecordSampler::Options rows;  // Its sequence lacks what the parts tell.
    Blend data;
    bool is_blend;  // Otherwise it is one stream.
    std::vector<PartUse> uses;
    std::optional<std::int64_t> lanes;
    std::shared_ptr<const DiskCache> cache;
    bool skips;
  };

  StepShape usual_shape() const final { return {sequence_.stack, schedule_.batch_size()}; }
  std::int64_t split_point(std::int64_t step, std::int64_t index) const final;
  bool keeps_records_to_ranks() const final { return false; }
  LoaderState state(std::int64_t step) const final;
  std::int64_t restore(const LoaderState& state, Missing missing) const final;
  std::vector<Warning> take_warnings() const final;
  void stop() const final;

 protected:
  // Throws ConfigError.
  explicit PartsSampler(const Options& options);

  // Adds the rows of a step. `draw(position, valid)` gives each one's piece, and may clear `valid`.
  template <class Draw>
  void add_rows(const Schedule::Step& step, std::int64_t begin, std::int64_t end, BatchPlan& plan,
                Draw draw) const {
    const auto add = [&](std::int64_t index, const RowPosition& position) -> PlannedRow& {
      bool valid = true;
      const Piece piece = draw(position, valid);
      PlannedRow& row = plan.add_row(index, position);
      row.valid = valid;
      plan.add_drawn(piece);
      return row;
    };
    for (std::int64_t index = begin; index < end; ++index) {
      const RowPosition own = schedule_.position(step, index);
      const RowPosition partner{own.pass, own.batch, own.row ^ 1};
      PlannedRow& row = add(index, own);
      if (pairing_ == Pairing::kNone || partner.row >= sequence_.global_batch_size) continue;
      row.mix_key = mix_key_of(own);
      const bool follows = index + 1 < end && schedule_.position(step, index + 1) == partner;
      add(follows ? ++index : PlannedRow::kPartnerOnly, partner);
    }
  }

  // Throws ConfigError for a step whose rows could not be counted.
  std::int64_t first_batch_of(std::int64_t step) const;
  std::uint64_t replacement_key(const RowPosition& position) const;

  // Before a step: exactly for each of this rank's lanes, and about as many for any lane.
  virtual std::map<std::int64_t, std::int64_t> rows_of_own_lanes(int part,
                                                                 std::int64_t step) const = 0;
  virtual std::int64_t rows_of_any_lane(int part, const PartState& saved,
                                        std::int64_t step) const = 0;
  virtual std::vector<std::int64_t> own_lanes(int part) const = 0;
  virtual void on_restore(const PartsState& saved) const = 0;

  Blend data_;
  LoaderState sequence_;
  Schedule schedule_;  // But for the rows of a pass.
  Pairing pairing_;
  std::vector<std::unique_ptr<StreamPart>> streams_;         // For each part; null for a data set.
  std::vector<std::shared_ptr<const RowTable>> row_tables_;  // For each part, as its use has it.

 private:
  std::uint64_t mix_key_of(const RowPosition& position) const;
  PartState state_of_data_set(std::size_t part) const;
  std::vector<Blend::Phase> phases_before(std::int64_t step) const;
  void check(const PartsState& saved, std::int64_t step) const;
  void find_missing_places(PartsState& saved, std::int64_t step, Missing missing) const;

  std::vector<std::uint64_t> fingerprints_;  // Of each part.
  std::shared_ptr<const DiskCache> cache_;
  mutable std::atomic<bool> has_told_of_cache_ = false;
};

// Both throw ConfigError.
std::shared_ptr<const Sampler> endless_sampler(const PartsSampler::Options& options);
std::shared_ptr<const Sampler> file_order_sampler(const PartsSampler::Options& options);

}  // namespace infeed
