// A folder of images. Each is a run of its own, and is read only when its row is made.

#include "stream/corpus.h"

namespace infeed {
namespace {

constexpr std::int64_t kBytesOfImage = 64 << 10;

class ImageFiles final : public Chunk {
 public:
  ImageFiles(std::shared_ptr<const Source> images, ByteRange records)
      : Chunk(records.size, records.size * kBytesOfImage),
        images_(std::move(images)),
        first_(records.offset) {}

  void read(const Wanted& wanted, Cursor& cursor, Datum& out) const override {
    images_->read({first_ + wanted.record, wanted.column, wanted.max_bytes}, cursor, out);
  }
  void list_downloads(const Wanted& wanted, Cursor& cursor,
                      std::vector<Extent>& extents) const override {
    images_->list_downloads({first_ + wanted.record, wanted.column}, cursor, extents);
  }
  std::string path(std::int64_t record) const override { return images_->path(first_ + record); }
  std::string location(std::int64_t record) const override { return path(record); }

 private:
  std::shared_ptr<const Source> images_;
  std::int64_t first_;
};

class ImageRun final : public RunReader {
 public:
  explicit ImageRun(std::shared_ptr<const Chunk> image) : RunReader({}), image_(std::move(image)) {}

  std::shared_ptr<const Chunk> next() override {
    position_.records = 1;
    has_ended_ = true;
    return image_;
  }

 private:
  std::shared_ptr<const Chunk> image_;
};

class FolderCorpus final : public Corpus {
 public:
  FolderCorpus(std::shared_ptr<const Source> images, const Files& files)
      : images_(std::move(images)) {
    constexpr std::int64_t kSampled = 256;
    facts_.summary = images_->summary();
    facts_.is_remote = files.is_remote();
    facts_.commits = commits_of(files);
    const std::int64_t count = facts_.summary.records;
    const std::size_t top = facts_.summary.location.size() + 1;
    for (std::int64_t record = 0; record < count; ++record) {
      const std::string path = images_->path(record);
      facts_.files.push_back({path.starts_with(facts_.summary.location + "/")
                                  ? path.substr(top)
                                  : path.substr(path.rfind('/') + 1),
                              0});
    }
    facts_.segments = {{0, {0, count}, count, kBytesOfImage}};
    facts_.sample = {
        std::make_shared<ImageFiles>(images_, ByteRange{0, std::min(count, kSampled)})};
    finish();
  }

  std::unique_ptr<RunReader> open(const Run& run, const RunPosition& /*position*/,
                                  const Reading& /*reading*/) const override {
    return std::make_unique<ImageRun>(std::make_shared<ImageFiles>(images_, run.range));
  }

 private:
  std::shared_ptr<const Source> images_;
};

}  // namespace

std::shared_ptr<const Corpus> folder_corpus(std::shared_ptr<const Source> images,
                                            const Files& files) {
  return std::make_shared<FolderCorpus>(std::move(images), files);
}

}  // namespace infeed
