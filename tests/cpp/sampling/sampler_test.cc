#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <map>
#include <numeric>
#include <set>

#include "sampling/permutation.h"
#include "sampling/queue_sampler.h"
#include "sampling/repeat_sampler.h"
#include "sampling/weighted_sampler.h"

namespace infeed {
namespace {

using Records = std::vector<std::int64_t>;

std::int64_t any(std::int64_t lowest, std::int64_t highest) {
  return *rc::gen::resize(100, rc::gen::inRange(lowest, highest + 1));
}

Records all_of(std::int64_t count) {
  Records records(count);
  std::iota(records.begin(), records.end(), 0);
  return records;
}

RecordSampler::Options shuffled(std::int64_t records, std::int64_t batch, std::uint64_t seed,
                                std::int64_t lanes = 1) {
  return {{.records = records,
           .fingerprint = "",
           .global_batch_size = batch,
           .shuffle = true,
           .seed = seed,
           .lanes = lanes}};
}

RecordSampler::Options any_options(Last last) {
  const int world_size = last == Last::kShort ? 1 : static_cast<int>(any(1, 8));
  const bool shuffle = any(0, 1) == 1;
  const std::int64_t lanes = shuffle ? any(1, 5) : 1;
  const std::int64_t batch = any(1, 4) * std::lcm(lanes, world_size);
  const std::int64_t stack = any(1, 3);
  const std::int64_t fewest = last == Last::kDrop ? batch * stack : lanes;
  RecordSampler::Options options =
      shuffled(any(fewest, fewest + 400), batch, *rc::gen::arbitrary<std::uint64_t>(), lanes);
  options.sequence.shuffle = shuffle;
  options.sequence.last = last;
  options.sequence.stack = stack;
  options.own.world_size = world_size;
  return options;
}

BatchPlan plan_of(const Sampler& sampler, std::int64_t step) {
  BatchPlan plan;
  sampler.plan(step, 0, sampler.shape(step).value().size(), plan);
  return plan;
}

// Of all ranks, sorted.
Records valid_records(RecordSampler::Options options, std::int64_t epoch) {
  Records records;
  for (options.own.rank = 0; options.own.rank < options.own.world_size; ++options.own.rank) {
    const LaneSampler sampler(options);
    const std::int64_t steps = sampler.steps_per_epoch();
    for (std::int64_t step = epoch * steps; step < (epoch + 1) * steps; ++step) {
      for (const BatchPlan plan = plan_of(sampler, step); const PlannedRow& row : plan.rows()) {
        const std::int64_t record = plan.pieces_of(row).front().record;
        RC_ASSERT(record >= 0 && record < options.sequence.records);
        RC_ASSERT(row.valid || options.sequence.last == Last::kPad);
        if (row.valid) records.push_back(record);
      }
    }
  }
  std::ranges::sort(records);
  return records;
}

RC_GTEST_PROP(Permutation, HitsEveryIndexOnce, (std::uint64_t key)) {
  const std::int64_t size = any(1, 2000);
  Records positions;
  for (const std::int64_t index : all_of(size)) positions.push_back(permute(index, size, key));
  std::ranges::sort(positions);
  RC_ASSERT(positions == all_of(size));
}

RC_GTEST_PROP(LaneSampler, PaddedAndShortEpochsHoldEveryRecordOnce, ()) {
  const auto options = any_options(any(0, 1) == 1 ? Last::kPad : Last::kShort);
  RC_ASSERT(valid_records(options, any(0, 1000)) == all_of(options.sequence.records));
}

RC_GTEST_PROP(LaneSampler, DroppingRepeatsNoRecordAndLosesLessThanAStep, ()) {
  const auto options = any_options(Last::kDrop);
  const Records records = valid_records(options, any(0, 1000));
  RC_ASSERT(std::ranges::adjacent_find(records) == records.end());
  RC_ASSERT(options.sequence.records - std::ssize(records) <
            options.sequence.global_batch_size * options.sequence.stack);
}

TEST(LaneSampler, ALaneKeepsItsRecordsFromEpochToEpoch) {
  const LaneSampler sampler(shuffled(4096, 64, 5, 4));
  std::array<std::set<std::int64_t>, 2> met;
  for (const int epoch : {0, 1}) {
    for (int i = 0; i < 1024; ++i)
      met[epoch].insert(sampler.at({epoch, i / 16, 16 + i % 16}).record);
  }
  EXPECT_EQ(met[0].size(), 1024);
  EXPECT_EQ(met[0], met[1]);
}

TEST(LaneSampler, NearbySeedsAndEpochsAreUnrelated) {
  std::set<Records> orders;
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    for (int epoch = 0; epoch < 8; ++epoch) {
      Records head;
      for (int row = 0; row < 4; ++row)
        head.push_back(LaneSampler(shuffled(1000, 4, seed)).at({epoch, 0, row}).record);
      orders.insert(head);
    }
  }
  EXPECT_EQ(orders.size(), 64);
}

// A replay of the ten billion rows before it would not end. benchmarks/order.cc has the times.
TEST(LaneSampler, SeeksToStepTenMillionOfABillionRecords) {
  constexpr std::int64_t kBillion = 1'000'000'000;
  const BatchPlan plan =
      plan_of(LaneSampler(shuffled(kBillion, 1024, 7, default_lanes(kBillion, 1024))), 10'000'000);
  EXPECT_EQ(plan.rows().front().position.pass, 10);
  std::set<std::int64_t> records;
  for (const Piece& piece : plan.pieces()) records.insert(piece.record);
  EXPECT_EQ(records.size(), 1024);
  EXPECT_LT(*records.begin(), kBillion / 100);
  EXPECT_GT(*records.rbegin(), kBillion / 100 * 99);
  EXPECT_LT(*records.rbegin(), kBillion);
}

TEST(Lanes, ByDefaultEachHasEnoughRowsAndRecords) {
  EXPECT_EQ(default_lanes(1'281'167, 32768), 256);
  EXPECT_EQ(default_lanes(1'281'167, 256), 32);
  EXPECT_EQ(default_lanes(1'281'167, 100), 4);
  EXPECT_EQ(default_lanes(5000, 256), 4);
  EXPECT_EQ(default_lanes(10, 7), 1);
}

RC_GTEST_PROP(Repeats, EachDrawButTheLastFillsItsRowsAndPartnersDiffer, ()) {
  const std::int64_t batch = any(1, 70);
  const std::int64_t repeats = any(1, batch);
  std::map<std::int64_t, std::int64_t> rows;
  for (std::int64_t row = 0; row < batch; ++row) {
    ++rows[draw_in_row(row, batch, repeats)];
    if (row % 2 == 1 && batch >= 2 * repeats)
      RC_ASSERT(draw_in_row(row, batch, repeats) != draw_in_row(row - 1, batch, repeats));
  }
  for (const auto& [draw, count] : rows)
    RC_ASSERT(count == std::min(repeats, batch - draw * repeats));
}

RC_GTEST_PROP(RepeatSampler, AnEpochDrawsNoRecordTwiceAndLanesGiveAlike, ()) {
  const std::int64_t lanes = any(1, 6);
  const std::int64_t batch = lanes * any(4, 9);
  auto options = shuffled(batch * lanes * any(2, 4), batch, any(0, 99), lanes);
  const std::int64_t repeats = options.sequence.repeats = any(2, 4);
  const RepeatSampler sampler(options);
  std::map<std::int64_t, int> rows;
  std::set<std::uint64_t> keys;
  const std::int64_t first = any(0, 50) * sampler.steps_per_epoch();
  for (std::int64_t step = first; step < first + sampler.steps_per_epoch(); ++step) {
    for (const BatchPlan plan = plan_of(sampler, step); const Piece& piece : plan.pieces()) {
      RC_ASSERT(++rows[piece.record] <= repeats);
      RC_ASSERT(keys.insert(piece.key).second);
    }
  }
  const Lanes all{options.sequence.records, lanes, true, options.sequence.seed};
  for (std::int64_t lane = 0; lane < lanes; ++lane) {
    std::int64_t drawn = 0;
    for (std::int64_t i = 0; i < all.size(lane); ++i)
      drawn += rows.contains(all.member(lane, i)) ? 1 : 0;
    RC_ASSERT(drawn * lanes == std::ssize(rows));
  }
}

TEST(WeightedSampler, NeverReplacesABadRecordByOneOfNoWeight) {
  const WeightedSampler sampler(shuffled(4, 2, 0), std::vector<double>{0, 1e-300, 0, 1e300});
  std::set<std::int64_t> tried;
  for (int attempt = 0; const auto piece = sampler.replacement({0, 0, 0}, attempt); ++attempt)
    tried.insert(piece->record);
  EXPECT_THAT(tried, testing::ElementsAre(1, 3));
}

TEST(QueueSampler, KnowsOnlyTheStepsThatItHolds) {
  QueueSampler sampler(10, 2);
  EXPECT_FALSE(sampler.shape(0));
  const std::int64_t step = sampler.push({7, 7, 3}, 0);
  const BatchPlan plan = plan_of(sampler, step);
  ASSERT_EQ(plan.pieces().size(), 3);
  EXPECT_EQ(plan.pieces()[2].record, 3);
  EXPECT_NE(plan.pieces()[0].key, plan.pieces()[1].key);
  sampler.forget(step);
  EXPECT_FALSE(sampler.shape(step));
}

}  // namespace
}  // namespace infeed
