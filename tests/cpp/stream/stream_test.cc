#include <fmt/format.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <numeric>
#include <set>
#include <thread>

#include "infeed/infeed.h"
#include "stream/deal.h"
#include "stream/file_sketch.h"
#include "support/files.h"

namespace infeed {
namespace {

using RowNumbers = std::vector<std::int64_t>;

class Streaming : public testing::Test {
 protected:
  static constexpr int kFiles = 32;
  static constexpr int kLines = 25;

  Streaming() {
    for (int file = 0; file < kFiles; ++file) {
      std::string text;
      for (int line = 0; line < kLines; ++line)
        text += fmt::format("{{\"n\": {}}}\n", file * kLines + line);
      test::write(folder_.path() / fmt::format("{:02}.jsonl", file), text);
    }
  }

  template <class Data>
  static Loader make(const Data& data, LoaderOptions options) {
    options.global_batch_size = 24;
    options.lanes = 4;
    return {data, {{"n", Array{{"n"}}}}, options};
  }

  static RowNumbers take(Steps steps, int count) {
    RowNumbers numbers;
    for (std::optional<Batch> batch; count > 0 && (batch = steps.next()); --count)
      std::ranges::copy(batch->tensors[0].values<std::int64_t>(), std::back_inserter(numbers));
    return numbers;
  }

  test::Scratch folder_;
};

TEST_F(Streaming, InFileOrderItEndsWithWhatIsLeftOfTheData) {
  const auto [rest, part] =
      stream(folder_.path()).filter("n", {.maximum = std::int64_t{699}}).split(30);
  RowNumbers expected(670);
  std::iota(expected.begin(), expected.end(), 30);
  Loader loader = make(rest, {.threads = 4});
  EXPECT_EQ(part.size(), 30);
  EXPECT_FALSE(loader.has_size());
  EXPECT_EQ(take(loader.epoch(), 99), expected);
  EXPECT_EQ(take(loader.epoch(), 99), expected);
  EXPECT_THROW(Loader(rest, {{"i", Index{}}}, {.batch_size = 1}), ConfigError);
}

TEST_F(Streaming, ABlendResumesFromTheStatesOfOtherRanks) {
  const Blend data =
      blend({stream(folder_.path()), open(folder_.path() / "00.jsonl")}, {3, 1}).then(50, {1, 1});
  std::vector<LoaderState> states;
  for (int rank = 0; rank < 3; ++rank) {
    Loader loader = make(data, {.shuffle = true, .rank = rank, .world_size = 3});
    take(loader.epoch(), 41);
    states.push_back(loader.state());
  }
  EXPECT_TRUE(is_partial(states[0]));
  EXPECT_FALSE(is_partial(merge_states(states)));
  Loader resumed = make(data, {.shuffle = true, .threads = 4});
  resumed.load_state(merge_states(states));
  EXPECT_EQ(take(resumed.epoch(), 80),
            take(make(data, {.shuffle = true, .threads = 1}).repeat(41), 80));
}

TEST_F(Streaming, ThreadsMayAskForStepsFarApartWhileStatesAreLoaded) {
  const Stream data = stream(folder_.path());
  const RowNumbers expected = take(make(data, {.shuffle = true}).epoch(), 300);
  Loader loader = make(data, {.shuffle = true, .threads = 4});
  std::vector<std::thread> threads;
  threads.reserve(3);
  for (std::int64_t thread = 0; thread < 3; ++thread) {
    threads.emplace_back([&, thread] {
      for (std::int64_t step = 100 * thread; step < 100 * thread + 100; step += 7) {
        EXPECT_EQ(loader.batch(step).tensors[0].values<std::int64_t>()[5], expected[step * 24 + 5]);
        if (step % 5 == 0) loader.load_state(loader.state(step));
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

class Segments final : public Corpus {
 public:
  explicit Segments(const std::vector<int>& runs) {
    for (const int count : runs) facts_.segments.push_back({0, {0, count}, count, 1 + count % 3});
    finish();
  }

  std::unique_ptr<RunReader> open(const Run& /*run*/, const RunPosition& /*position*/,
                                  const Reading& /*reading*/) const override {
    return nullptr;
  }
};

RC_GTEST_PROP(Dealing, EachRunGoesToOneLaneAndTheLanesGetEquallyMany, (std::uint64_t key)) {
  const Segments corpus(
      *rc::gen::nonEmpty(rc::gen::container<std::vector<int>>(rc::gen::inRange(1, 40))));
  const std::int64_t first = *rc::gen::inRange<std::int64_t>(0, corpus.runs());
  const std::int64_t lanes = *rc::gen::inRange(1, 33);
  const Deal deal(corpus, {first}, lanes);
  std::set<std::int64_t> runs;
  for (std::int64_t lane = 0; lane < lanes; ++lane) {
    std::int64_t count = 0;
    for (auto turn = deal.next(key, lane, 0); turn;
         turn = deal.next(key, lane, turn->number + 1), ++count)
      RC_ASSERT(turn->run >= first && runs.insert(turn->run).second);
    RC_ASSERT(std::abs(count * lanes - deal.runs()) < lanes);
  }
  RC_ASSERT(std::ssize(runs) == corpus.runs() - first);
}

TEST(FileSketch, NamesAFewChangesAmongManyFiles) {
  std::vector<Corpus::File> files;
  files.reserve(100'000);
  for (int file = 0; file < 100'000; ++file) files.push_back({fmt::format("{:60}", file), file});
  const std::string sketch = sketch_of(files, 24);
  EXPECT_EQ(describe_changes(sketch, files), "");
  files.pop_back();
  files.push_back({"late", 1});
  EXPECT_EQ(describe_changes(sketch, files),
            fmt::format("'...{:48}' is gone; 'late' is new", 99'999));
  EXPECT_EQ(describe_changes(sketch, std::span(files).first(10)), "");
}

}  // namespace
}  // namespace infeed
