// The bottleneck and the advice, from counters that are given rather than timed.

#include "loader/bottleneck.h"

#include <gmock/gmock.h>

namespace infeed {
namespace {

using testing::HasSubstr;

constexpr Resources kAllCores{.threads = 4, .cores = 4, .staging = true};

// Ten seconds, in which a thousand rows were made.
Counters counters(double wait, double transfer, double storage, double compute) {
  return {10, wait, transfer, 100, 1000, {storage, compute, 1000, 0}};
}

TEST(Bottleneck, IsTheConsumerUntilItWaitsATwentiethOfItsTime) {
  EXPECT_EQ(make_stats(counters(0.49, 0, 0, 40), kAllCores).bottleneck, Bottleneck::kConsumer);
  const Stats stats = make_stats(counters(0.51, 0, 0, 40), kAllCores);
  EXPECT_EQ(stats.bottleneck, Bottleneck::kCpu);
  EXPECT_DOUBLE_EQ(stats.wait_fraction, 0.051);
  EXPECT_DOUBLE_EQ(stats.samples_per_second, 100);
}

TEST(Bottleneck, IsWhateverTakesMostOfTheWorkersTime) {
  EXPECT_EQ(make_stats(counters(5, 0, 21, 19), kAllCores).bottleneck, Bottleneck::kStorage);
  EXPECT_EQ(make_stats(counters(5, 0, 19, 21), kAllCores).bottleneck, Bottleneck::kCpu);
}

TEST(Bottleneck, IsTheTransferIfThatIsLongAndLongerThanTheWait) {
  EXPECT_EQ(make_stats(counters(0, 1.1, 0, 1), kAllCores).bottleneck, Bottleneck::kTransfer);
  EXPECT_EQ(make_stats(counters(0, 0.9, 0, 1), kAllCores).bottleneck, Bottleneck::kConsumer);
  EXPECT_EQ(make_stats(counters(3, 2, 0, 40), kAllCores).bottleneck, Bottleneck::kCpu);
}

TEST(Bottleneck, TellsTheCoresThatItWouldTake) {
  EXPECT_DOUBLE_EQ(counters(5, 0, 0, 40).threads_needed(), 8);
  EXPECT_THAT(make_stats(counters(5, 0, 0, 40), kAllCores).advice, HasSubstr("about 8 to keep up"));
}

TEST(Meter, LeavesOutTheFirstWaitAndForgetsTheDistantPast) {
  Meter meter;
  meter.add_step(0, 99, 10, {});
  for (int step = 1; step <= 300; ++step) meter.add_step(step, step <= 50 ? 0.5 : 0, 10, {});
  EXPECT_DOUBLE_EQ(meter.total().wait_seconds, 25);
  EXPECT_EQ(meter.recent().steps, 200);
  EXPECT_DOUBLE_EQ(meter.recent().wait_seconds, 0);
}

}  // namespace
}  // namespace infeed
