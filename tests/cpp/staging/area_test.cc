#include "staging/area.h"

#include <gmock/gmock.h>

#include <thread>

#include "base/random.h"
#include "staging/admission.h"
#include "staging/budget.h"
#include "support/files.h"

namespace infeed {
namespace {

class Staging : public testing::Test {
 protected:
  std::unique_ptr<Area> join(const char* name = "") const {
    return Area::join((unique_.path() / name).string(), 500);
  }

  test::Scratch unique_;
};

std::string text_at(const Area& area, std::int64_t record) {
  const std::optional<Entry> entry = area.latest(record);
  return entry ? std::string(as_text(entry->bytes)) : "nothing";
}

TEST_F(Staging, AnEntryIsReplacedOnlyByOneOfAnotherStamp) {
  const auto area = join();
  area->put(3, {EntryKind::kDecoded, 1, as_bytes("first")});
  area->put(3, {EntryKind::kDecoded, 1, as_bytes("again")});
  EXPECT_EQ(text_at(*area, 3), "first");
  area->put(3, {EntryKind::kDecoded, 2, as_bytes("edited")});
  EXPECT_EQ(text_at(*area, 3), "edited");
  EXPECT_EQ(text_at(*area, 4), "nothing");
}

TEST_F(Staging, VersionsOfARecordLiveSideBySide) {
  const auto area = join();
  for (int pass = 0; pass < 3; ++pass) {
    area->put(3, {EntryKind::kDecoded, 1, as_bytes("one")});
    area->put(3, {EntryKind::kDecoded, 2, as_bytes("two")});
  }
  EXPECT_EQ(as_text(area->find(3, 1).value().bytes), "one");
  EXPECT_EQ(as_text(area->find(3, 2).value().bytes), "two");
  EXPECT_FALSE(area->find(3, 3));
  EXPECT_EQ(text_at(*area, 3), "two");
}

TEST_F(Staging, IsSharedByNameAndGoesWithItsLastUser) {
  auto first = join();
  auto second = join();
  first->put(0, {EntryKind::kDecoded, 1, as_bytes("shared")});
  EXPECT_EQ(text_at(*second, 0), "shared");
  EXPECT_EQ(text_at(*join("other"), 0), "nothing");
  first.reset();
  second.reset();
  EXPECT_EQ(text_at(*join(), 0), "nothing");
}

TEST_F(Staging, RacingWritersLeaveOnlyWholeEntries) {
  const auto area = join();
  const auto text = [](int record) {
    return std::string(record * 7 % 3000, static_cast<char>(record));
  };
  std::vector<std::jthread> writers;
  writers.reserve(4);
  for (int writer = 0; writer < 4; ++writer) {
    writers.emplace_back([&] {
      for (int record = 0; record < 500; ++record) {
        area->put(record, {EntryKind::kDecoded, 1, as_bytes(text(record))});
        ASSERT_EQ(text_at(*area, record), text(record));
      }
    });
  }
}

TEST_F(Staging, AreasOfOneSizeShareIt) {
  constexpr std::int64_t kSize = 1'000'003;
  const auto training = join("training");
  const auto validation = join("validation");
  Budget first(*training, kSize, 0, {.world_size = 1});
  training->put(0, {EntryKind::kDecoded, 1, test::File(600'000)});
  first.record_growth();
  EXPECT_EQ(Budget(*validation, kSize, 0, {.world_size = 1}).room(), kSize - Area::cost(600'000));
  EXPECT_EQ(Budget(*validation, kSize + 1, 0, {.world_size = 1}).room(), kSize + 1);
}

struct Tally {
  int sources = 0;
  int decoded = 0;
};

// Of 1,000 records, whose decoded entries are twice their sources' size.
Tally fill(std::int64_t room, double read_seconds, double decode_seconds) {
  Admission admission;
  Random random(1);
  Tally tally;
  for (int left = 1000; left > 0; --left) {
    const auto kept = admission.choose({1000, 2000, read_seconds * random.uniform(0.5, 1.5),
                                        decode_seconds * random.uniform(0.5, 1.5)},
                                       room, left);
    if (!kept) continue;
    ++(kept == EntryKind::kDecoded ? tally.decoded : tally.sources);
    room -= kept == EntryKind::kDecoded ? 2000 : 1000;
  }
  EXPECT_GE(room, 0);
  return tally;
}

TEST(Admission, KeepsAllDecodedWhereAllFit) {
  EXPECT_EQ(fill(2'100'000, 1e-2, 1e-3).decoded, 1000);
}

TEST(Admission, SpendsHalfTheRoomOnFormsWhereReadsAreQuick) {
  const Tally tally = fill(1'000'000, 1e-5, 1e-3);
  EXPECT_GE(tally.decoded, 490);
  EXPECT_LE(tally.sources, 2);
}

TEST(Admission, SpendsItOnSourcesWhereReadsAreSlow) {
  EXPECT_GE(fill(1'000'000, 1e-2, 1e-3).sources, 950);
}

}  // namespace
}  // namespace infeed
