// Files of ids. A run is some of an index's documents, or else a stretch of the one document, which
// becomes a record of its own.

#include <algorithm>

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/fail.h"
#include "base/words.h"
#include "dataset/token_files.h"
#include "stream/corpus.h"

namespace infeed {
namespace {

constexpr std::int64_t kBytesOfTokenRun = 4 << 20;
constexpr std::int64_t kTokensOfBlock = 1 << 16;  // So that the usual lengths of rows divide a run.

class TokenChunk final : public Chunk {
 public:
  // `first` is the number of its first document, or negative if the file has none.
  TokenChunk(std::string path, DType dtype, std::int64_t first, std::vector<std::int64_t> starts,
             SharedBytes bytes)
      : Chunk(std::ssize(starts) - 1, std::ssize(bytes.bytes)),
        path_(std::move(path)),
        dtype_(dtype),
        first_(first),
        starts_(std::move(starts)),
        bytes_(std::move(bytes)) {}

  void read(const Wanted& wanted, Cursor& /*cursor*/, Datum& out) const override {
    const std::int64_t start = starts_[wanted.record];
    const std::int64_t count = starts_[wanted.record + 1] - start;
    out.set_numbers(dtype_, bytes_.bytes.subspan((start - starts_[0]) * size_of(dtype_),
                                                 count * size_of(dtype_)));
    out.shape = {count};
  }
  std::string path(std::int64_t /*record*/) const override { return path_; }
  std::string location(std::int64_t record) const override {
    return path_ + ", from token " + with_commas(starts_[record]);
  }
  std::int64_t number_in_file(std::int64_t record) const override {
    return first_ < 0 ? -1 : first_ + record;
  }

 private:
  std::string path_;
  DType dtype_;
  std::int64_t first_;
  std::vector<std::int64_t> starts_;
  SharedBytes bytes_;
};

class TokenRun final : public RunReader {
 public:
  TokenRun(std::shared_ptr<const TokenFiles> tokens, const Run& run, FetchOptions fetch)
      : RunReader({}), tokens_(std::move(tokens)), run_(run), fetch_(std::move(fetch)) {}

  std::shared_ptr<const Chunk> next() override {
    const double start = seconds_now();
    const TokenLayout& layout = tokens_->layouts[run_.file];
    const auto [first, count] = run_.range;
    std::vector<std::int64_t> starts =
        layout.has_index()
            ? tokens_->starts(run_.file, first, first + count)
            : std::vector{first * kTokensOfBlock,
                          std::min((first + count) * kTokensOfBlock, layout.tokens())};
    const std::int64_t begin = layout.offset_of(starts.front());
    SharedBytes bytes = read({begin, layout.offset_of(starts.back()) - begin});
    storage_seconds_ += seconds_now() - start;
    position_.records = std::ssize(starts) - 1;
    has_ended_ = true;
    return std::make_shared<TokenChunk>(tokens_->files.paths[run_.file], layout.dtype(),
                                        layout.has_index() ? first : -1, std::move(starts),
                                        std::move(bytes));
  }

 private:
  SharedBytes read(ByteRange range) const {
    try {
      if (tokens_->files.is_remote() && range.size > 0)
        return Fetch({tokens_->files.objects[run_.file], range}, fetch_.cache).wait();
      const auto buffer = std::make_shared<ByteBuffer>();
      return {tokens_->shards[run_.file]->view(range.offset, range.size, *buffer), buffer};
    } catch (...) {
      rethrow_in_file(tokens_->files.paths[run_.file]);
    }
  }

  std::shared_ptr<const TokenFiles> tokens_;
  Run run_;
  FetchOptions fetch_;
};

class TokenCorpus final : public Corpus {
 public:
  TokenCorpus(const Files& given, const OpenOptions& options)
      : tokens_(std::make_shared<TokenFiles>(given, options.dtype)) {
    constexpr std::int64_t kSampled = 256;
    describe(tokens_->files, tokens_->shards);
    facts_.options = name_of(tokens_->dtype());
    facts_.summary.columns = {{.name = "tokens", .has_one_type = true}};
    for (std::int64_t file = 0; const TokenLayout& layout : tokens_->layouts) {
      const std::int64_t bytes = tokens_->shards[file]->size();
      const std::int64_t units =
          layout.has_index() ? layout.documents() : divide_up(layout.tokens(), kTokensOfBlock);
      const std::int64_t runs =
          std::min(std::max<std::int64_t>(bytes / kBytesOfTokenRun, 1), units);
      if (runs > 0) facts_.segments.push_back({file, {0, units}, runs, bytes / runs + 1});
      ++file;
    }
    if (facts_.segments.empty())
      fail<DataError>("{}: the file has no tokens. Write it again.", given.describe());
    finish();
    const Segment& first = facts_.segments[0];
    const TokenLayout& layout = tokens_->layouts[first.file];
    const std::int64_t sampled = layout.has_index() ? std::min(kSampled, first.range.size) : 1;
    tokens_->starts(first.file, layout.documents() - 1,
                    layout.documents());  // Its size is checked.
    facts_.sample = {TokenRun(tokens_, {first.file, {0, sampled}, 0}, {}).next()};
  }

  std::unique_ptr<RunReader> open(const Run& run, const RunPosition& /*position*/,
                                  const Reading& reading) const override {
    return std::make_unique<TokenRun>(tokens_, run, reading.fetch);
  }

 private:
  std::shared_ptr<const TokenFiles> tokens_;
};

}  // namespace

std::shared_ptr<const Corpus> token_corpus(const Files& files, const OpenOptions& options) {
  return std::make_shared<TokenCorpus>(files, options);
}

}  // namespace infeed
