// A folder of images or clips, or a manifest of them. Each is a run of its own, and is read only
// when its row is made.

#include "stream/corpus.h"

namespace infeed {
namespace {

constexpr std::int64_t kBytesOfFile = 64 << 10;

class ListedFiles final : public Chunk {
 public:
  ListedFiles(std::shared_ptr<const Source> source, ByteRange records)
      : Chunk(records.size, records.size * kBytesOfFile),
        source_(std::move(source)),
        first_(records.offset) {}

  void read(const Wanted& wanted, Cursor& cursor, Datum& out) const override {
    source_->read({first_ + wanted.record, wanted.column, wanted.max_bytes}, cursor, out);
  }
  void list_downloads(const Wanted& wanted, Cursor& cursor,
                      std::vector<Extent>& extents) const override {
    source_->list_downloads({first_ + wanted.record, wanted.column}, cursor, extents);
  }
  std::string path(std::int64_t record) const override { return source_->path(first_ + record); }
  std::string location(std::int64_t record) const override {
    return source_->location(first_ + record);
  }

 private:
  std::shared_ptr<const Source> source_;
  std::int64_t first_;
};

class FileRun final : public RunReader {
 public:
  explicit FileRun(std::shared_ptr<const Chunk> file) : RunReader({}), file_(std::move(file)) {}

  std::shared_ptr<const Chunk> next() override {
    position_.records = 1;
    has_ended_ = true;
    return file_;
  }

 private:
  std::shared_ptr<const Chunk> file_;
};

class FolderCorpus final : public Corpus {
 public:
  FolderCorpus(std::shared_ptr<const Source> source, const Files& files)
      : source_(std::move(source)) {
    constexpr std::int64_t kSampled = 256;
    facts_.summary = source_->summary();
    facts_.is_remote = files.is_remote();
    facts_.commits = commits_of(files);
    const std::int64_t count = facts_.summary.records;
    const std::size_t top = facts_.summary.location.size() + 1;
    for (std::int64_t record = 0; record < count; ++record) {
      const std::string path = source_->path(record);
      facts_.files.push_back({path.starts_with(facts_.summary.location + "/")
                                  ? path.substr(top)
                                  : path.substr(path.rfind('/') + 1),
                              0});
    }
    facts_.segments = {{0, {0, count}, count, kBytesOfFile}};
    facts_.sample = {
        std::make_shared<ListedFiles>(source_, ByteRange{0, std::min(count, kSampled)})};
    finish();
  }

  std::unique_ptr<RunReader> open(const Run& run, const RunPosition& /*position*/,
                                  const Reading& /*reading*/) const override {
    return std::make_unique<FileRun>(std::make_shared<ListedFiles>(source_, run.range));
  }

 private:
  std::shared_ptr<const Source> source_;
};

}  // namespace

std::shared_ptr<const Corpus> folder_corpus(std::shared_ptr<const Source> source,
                                            const Files& files) {
  return std::make_shared<FolderCorpus>(std::move(source), files);
}

}  // namespace infeed
