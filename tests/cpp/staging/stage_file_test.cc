#include "staging/stage_file.h"

#include <gmock/gmock.h>

#include "support/files.h"

namespace infeed {
namespace {

constexpr int kEntries = 4;

std::string text_of(int key) { return std::string(10 + key, static_cast<char>('a' + key)); }

class StageFiles : public testing::Test {
 protected:
  void fill() const {
    StageFile file(folder_.path(), "title", "name");
    for (int key = 0; key < kEntries; ++key) file.write(key, 9, as_bytes(text_of(key)));
  }

  // Fails the test at a wrong one.
  int hits(std::uint64_t version = 9, const char* name = "name") const {
    StageFile file(folder_.path(), "title", name);
    int count = 0;
    for (int key = 0; key < kEntries; ++key) {
      ByteBuffer out;
      if (!file.read(key, version, out)) continue;
      EXPECT_EQ(as_text(out.view()), text_of(key));
      ++count;
    }
    return count;
  }

  // Calls `check` after each way in which `harm(bytes, at)` can harm one of the two files.
  template <class Harm, class Check>
  void after_each(Harm harm, Check check) const {
    fill();
    std::map<std::filesystem::path, test::File> valid;
    for (const auto& entry : std::filesystem::directory_iterator(folder_.path()))
      valid[entry] = test::read(entry);
    ASSERT_EQ(valid.size(), 2);
    for (const auto& [victim, bytes] : valid) {
      for (std::size_t at = 0; at < bytes.size(); ++at) {
        for (const auto& [path, original] : valid) test::write(path, original);
        test::File harmed = bytes;
        harm(harmed, at);
        test::write(victim, harmed);
        check();
      }
    }
  }

  test::Scratch folder_;
};

TEST_F(StageFiles, ServeOnlyTheSameVersionAndName) {
  fill();
  EXPECT_EQ(hits(), kEntries);
  EXPECT_EQ(hits(10), 0);
  EXPECT_EQ(hits(9, "another"), 0);
}

TEST_F(StageFiles, AnyFlippedBitIsAMiss) {
  after_each([](test::File& bytes, std::size_t at) { bytes[at] ^= 1 << at % 8; },
             [&] { EXPECT_LT(hits(), kEntries); });
}

TEST_F(StageFiles, AnyCutIsAMissAndTheNextJobMendsIt) {
  after_each([](test::File& bytes, std::size_t at) { bytes.resize(at); },
             [&] {
               StageFile file(folder_.path(), "title", "name");
               int misses = 0;
               for (int key = 0; key < kEntries; ++key) {
                 if (ByteBuffer out; file.read(key, 9, out)) continue;
                 file.write(key, 9, as_bytes(text_of(key)));
                 ++misses;
               }
               EXPECT_GT(misses, 0);
               EXPECT_EQ(hits(), kEntries);
             });
}

}  // namespace
}  // namespace infeed
