// The time to find a step's 1,024 records among a billion, early in a job and late.

#include <benchmark/benchmark.h>

#include "sampling/lane_sampler.h"

namespace infeed {
namespace {

void seek(benchmark::State& state) {
  constexpr std::int64_t kRecords = 1'000'000'000;
  const LaneSampler sampler({{.records = kRecords,
                              .fingerprint = "",
                              .global_batch_size = 1024,
                              .shuffle = true,
                              .lanes = default_lanes(kRecords, 1024)}});
  BatchPlan plan;
  while (state.KeepRunning()) {
    plan.clear();
    sampler.plan(state.range(), 0, 1024, plan);
    benchmark::DoNotOptimize(plan);
  }
}

BENCHMARK(seek)->ArgName("step")->Arg(1)->Arg(10'000'000)->Unit(benchmark::kMicrosecond);

}  // namespace
}  // namespace infeed

BENCHMARK_MAIN();
