#include "order/order.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <numeric>
#include <set>

#include "order/permutation.h"
#include "order/schedule.h"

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

Schedule any_schedule(Last last) {
  const int world_size = last == Last::kShort ? 1 : static_cast<int>(any(1, 8));
  const bool shuffle = any(0, 1) == 1;
  const std::int64_t lanes = shuffle ? any(1, 5) : 1;
  const Order order{any(lanes, 400), any(1, 4) * std::lcm(lanes, world_size), shuffle,
                    *rc::gen::arbitrary<std::uint64_t>(), lanes};
  return {order, last, any(1, 3), 0, world_size};
}

// Of all ranks, sorted.
Records valid_records(Schedule schedule, std::int64_t epoch) {
  Records records;
  const std::int64_t steps = schedule.steps_per_epoch();
  for (schedule.rank = 0; schedule.rank < schedule.world_size; ++schedule.rank) {
    for (std::int64_t step = epoch * steps; step < (epoch + 1) * steps; ++step) {
      const StepShape shape = schedule.shape(step);
      for (std::int64_t index = 0; index < shape.batches * shape.rows; ++index) {
        const Pick pick = schedule.order.at(schedule.seat(shape, index));
        RC_ASSERT(pick.record >= 0 && pick.record < schedule.order.records);
        RC_ASSERT(pick.valid || schedule.last == Last::kPad);
        if (pick.valid) records.push_back(pick.record);
      }
    }
  }
  std::ranges::sort(records);
  return records;
}

RC_GTEST_PROP(Permutation, HitsEveryIndexOnce, (std::uint64_t key)) {
  const std::int64_t size = any(1, 2000);
  Records places;
  for (const std::int64_t index : all_of(size)) places.push_back(permute(index, size, key));
  std::ranges::sort(places);
  RC_ASSERT(places == all_of(size));
}

RC_GTEST_PROP(Order, PaddedAndShortEpochsHoldEveryRecordOnce, ()) {
  const Schedule schedule = any_schedule(any(0, 1) == 1 ? Last::kPad : Last::kShort);
  RC_ASSERT(valid_records(schedule, any(0, 1000)) == all_of(schedule.order.records));
}

RC_GTEST_PROP(Order, DroppingRepeatsNoRecordAndLosesLessThanAStep, ()) {
  const Schedule schedule = any_schedule(Last::kDrop);
  const Records records = valid_records(schedule, any(0, 1000));
  RC_ASSERT(std::ranges::adjacent_find(records) == records.end());
  RC_ASSERT(schedule.order.records - std::ssize(records) <
            schedule.order.global_batch_size * schedule.stack);
}

TEST(Order, ALaneKeepsItsRecordsFromEpochToEpoch) {
  const Order order{4096, 64, true, 5, 4};
  std::array<std::set<std::int64_t>, 2> met;
  for (const int epoch : {0, 1}) {
    for (int i = 0; i < 1024; ++i) met[epoch].insert(order.at({epoch, i / 16, 16 + i % 16}).record);
  }
  EXPECT_EQ(met[0].size(), 1024);
  EXPECT_EQ(met[0], met[1]);
}

TEST(Order, NearbySeedsAndEpochsAreUnrelated) {
  std::set<Records> orders;
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    for (int epoch = 0; epoch < 8; ++epoch) {
      Records head;
      for (int row = 0; row < 4; ++row)
        head.push_back(Order{1000, 4, true, seed}.at({epoch, 0, row}).record);
      orders.insert(head);
    }
  }
  EXPECT_EQ(orders.size(), 64);
}

// A replay of the ten billion rows before it would not end. benchmarks/order.cc has the times.
TEST(Order, SeeksToStepTenMillionOfABillionRecords) {
  constexpr std::int64_t kBillion = 1'000'000'000;
  const Schedule schedule{{kBillion, 1024, true, 7, default_lanes(kBillion, 1024)}};
  const StepShape shape = schedule.shape(10'000'000);
  EXPECT_EQ(shape.epoch, 10);
  std::set<std::int64_t> records;
  for (int row = 0; row < 1024; ++row)
    records.insert(schedule.order.at(schedule.seat(shape, row)).record);
  EXPECT_EQ(records.size(), 1024);
  EXPECT_LT(*records.begin(), kBillion / 100);
  EXPECT_GT(*records.rbegin(), kBillion / 100 * 99);
  EXPECT_LT(*records.rbegin(), kBillion);
}

TEST(Order, DefaultLanesLeaveEachEnoughRowsAndRecords) {
  EXPECT_EQ(default_lanes(1'281'167, 32768), 256);
  EXPECT_EQ(default_lanes(1'281'167, 256), 32);
  EXPECT_EQ(default_lanes(1'281'167, 100), 4);
  EXPECT_EQ(default_lanes(5000, 256), 4);
  EXPECT_EQ(default_lanes(10, 7), 1);
}

}  // namespace
}  // namespace infeed
