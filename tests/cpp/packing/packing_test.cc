#include <fmt/format.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <random>

#include "infeed/infeed.h"
#include "packing/fit.h"
#include "support/files.h"

namespace infeed {
namespace {

using TokenIds = std::vector<std::int64_t>;

class Packing : public testing::Test {
 protected:
  static constexpr int kEos = 4;

  // Its words are enough for the cache to grow while threads use it.
  Packing() {
    test::write(folder_.path() / "tokenizer.json", R"({
      "added_tokens": [{"id": 4, "content": "<|endoftext|>", "special": true, "normalized": false,
                        "lstrip": false, "rstrip": false, "single_word": false}],
      "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false},
      "model": {"type": "BPE", "vocab": {"a": 0, "b": 1, "\u0120": 2, "ab": 3}, "merges": ["a b"]}})");
    std::mt19937 random(0);  // NOLINT(bugprone-random-generator-seed)
    std::string lines;
    for (int document = 0; document < 2000; ++document) {
      for (int letter = 0; letter < 100 + document % 999; ++letter) {
        const std::size_t own = letter % 22 == 21 ? 2 : random() % 2;
        const bool merges = own == 1 && lines.ends_with('a');
        (merges ? expected_.back() : expected_.emplace_back()) = merges ? 3 : static_cast<int>(own);
        lines += std::string_view("ab ")[own];
      }
      lines += '\n';
      expected_.push_back(kEos);
    }
    test::write(folder_.path() / "a.txt", lines);
  }

  template <class Data>
  TokenIds real_tokens(const Data& data, Pack pack) const {
    const CausalLM field{
        "text",
        load_tokenizer(folder_.path() / "tokenizer.json"),
        {.length = 512, .pack = pack, .outputs = {TokenOutput::kInputIds}, .pad_id = 9}};
    Loader loader(data, {{"", field}}, {.batch_size = 64, .threads = 4});
    TokenIds ids;
    for (const Batch& batch : loader.epoch())
      std::ranges::remove_copy(batch["input_ids"].values<std::int64_t>(), std::back_inserter(ids),
                               9);
    return ids;
  }

  test::Scratch folder_;
  TokenIds expected_;
};

TEST_F(Packing, ADataSetAndAStreamHaveAllTokensInOrder) {
  EXPECT_EQ(real_tokens(open(folder_.path() / "a.txt"), Pack::kConcat), expected_);
  EXPECT_EQ(real_tokens(stream(folder_.path() / "a.txt"), Pack::kNone), expected_);
}

RC_GTEST_PROP(Fit, IsFirstFitDecreasing, ()) {
  const auto room = *rc::gen::inRange<std::uint32_t>(1, 50);
  const auto sizes =
      *rc::gen::container<std::vector<std::uint32_t>>(rc::gen::inRange<std::uint32_t>(0, room + 1));
  std::vector<std::vector<std::uint32_t>> rows;
  std::vector<std::uint32_t> left;
  for (std::uint32_t size = room; size > 0; --size) {
    for (std::uint32_t item = 0; item < sizes.size(); ++item) {
      if (sizes[item] != size) continue;
      const std::size_t row =
          std::ranges::find_if(left, [&](std::uint32_t own) { return own >= size; }) - left.begin();
      rows.resize(std::max(rows.size(), row + 1));
      left.resize(rows.size(), room);
      rows[row].push_back(item);
      left[row] -= size;
    }
  }
  const FittedRows fitted = fit_into_rows(sizes, room);
  RC_ASSERT(fitted.size() == std::ssize(rows));
  for (std::int64_t row = 0; row < fitted.size(); ++row)
    RC_ASSERT(std::ranges::equal(fitted[row], rows[row]));
}

}  // namespace
}  // namespace infeed
