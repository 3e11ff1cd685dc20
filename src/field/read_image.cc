#include "infeed/read_image.h"

#include <mutex>

#include "base/allocation.h"
#include "base/fail.h"
#include "base/hash.h"
#include "base/per_process.h"
#include "base/tensors.h"
#include "image/chain.h"
#include "image/limits.h"
#include "staging/area.h"
#include "staging/budget.h"
#include "storage/local_file.h"

namespace infeed {
namespace {

// Decoded files, by a hash of their path and version. The area's records are a hash table's slots.
class PathCache {
 public:
  std::optional<Bytes> find(std::uint64_t key) {
    const Area* own = area();
    const std::optional<Entry> entry = own != nullptr ? own->find(slot_of(key), key) : std::nullopt;
    return entry ? std::optional(entry->bytes) : std::nullopt;
  }

  void offer(std::uint64_t key, Bytes decoded) {
    const std::scoped_lock lock(mutex_);
    if (!area_) return;
    if (!budget_) budget_.emplace(*area_, std::nullopt, 0, Registration{.world_size = 1});
    if (budget_->room() < Area::cost(decoded.size())) return;
    area_->put(slot_of(key), {EntryKind::kDecoded, key, decoded});
    budget_->record_growth();
  }

  // Null if the host has no memory to share.
  const Area* area() {
    const std::scoped_lock lock(mutex_);
    if (!std::exchange(has_joined_, true))
      area_ = Area::join(fmt::format("paths {}", image::kStagedImageRevision), kSlots);
    return area_.get();
  }

 private:
  static constexpr std::int64_t kSlots = 1 << 21;

  static std::int64_t slot_of(std::uint64_t key) { return static_cast<std::int64_t>(key % kSlots); }

  std::mutex mutex_;  // Guards the rest.
  bool has_joined_ = false;
  std::unique_ptr<Area> area_;
  std::optional<Budget> budget_;
};

// Never destroyed, since a thread may be reading from it when the process ends.
PerProcess<PathCache>& path_cache() {
  static auto* const kCache = new PerProcess<PathCache>;
  return *kCache;
}

// A worker frees a batch's images all at once, and malloc would then give their pages back, to
// fault them in again for the next batch.
Tensor recycled_tensor(DType dtype, const std::vector<std::int64_t>& shape) {
  constexpr std::size_t kLeastRecycled = kLargeBlock / 8;
  Tensor tensor{dtype, shape, nullptr};
  const std::size_t bytes = tensor.size() * size_of(dtype);
  const auto owner = std::make_shared<Allocation>(
      allocate(bytes < kLeastRecycled ? bytes : std::max(bytes, kLargeBlock)));
  tensor.memory = {owner, static_cast<std::byte*>(owner->get())};
  return tensor;
}

struct ReadScratch {
  ByteBuffer file;
  image::Decoder decoder;
  image::Picture picture;
};

// A Lambda may read another image meanwhile, so the thread's scratch is taken away while in use.
template <class Use>
Tensor with_scratch(Use use) {
  thread_local std::unique_ptr<ReadScratch> spare;
  std::unique_ptr<ReadScratch> scratch = spare ? std::move(spare) : std::make_unique<ReadScratch>();
  Tensor result = use(*scratch);
  spare = std::move(scratch);
  return result;
}

}  // namespace

struct ImageReader::Impl {
  Tensor draw(image::StagedImage photo, std::uint64_t key, image::Picture& picture) const {
    Tensor result;
    const int crops = std::max(chain.traits().crops, 1);
    for (int crop = 0; crop < crops; ++crop) {
      picture.open(photo, chain.picture_options());
      picture.use() = {0, crop};
      Random random(make_key(key));
      chain.apply(picture, random);
      image::checked_size(picture.size().width, picture.size().height,
                          chain.picture_options().limits);
      const std::vector<std::int64_t> shape = chain.shape_of(picture.size());
      if (crop == 0) result = recycled_tensor(chain.format().dtype, shape);
      if (shape != result.shape)
        fail<MisfitError>("its crops come out in different sizes. Resize before them");
      picture.write(chain.format(), result.memory.get() + bytes_in(result).size() / crops * crop);
    }
    return result;
  }

  image::StagedImage decode(Bytes file, image::Decoder& decoder) const {
    const ImageLimits& limits = chain.picture_options().limits;
    check_image_bytes(std::ssize(file), limits.max_bytes);
    decoder.open(file, limits);
    return decoder.whole();
  }

  image::Chain chain;
};

ImageReader::ImageReader(const Image& field)
    : impl_(std::make_shared<Impl>(Impl{image::Chain(field)})) {
  if (const std::string_view name = impl_->chain.traits().needs_boxes; !name.empty())
    fail<ConfigError>("{} looks at an image's boxes, which only a Loader with a Boxes field has.",
                      name);
}

Tensor ImageReader::read(Bytes file, std::uint64_t key) const {
  try {
    return with_scratch([&](ReadScratch& scratch) {
      return impl_->draw(impl_->decode(file, scratch.decoder), key, scratch.picture);
    });
  } catch (const DataError& error) {
    fail<DataError>("The image's {} bytes cannot be used: {}.", file.size(), error.what());
  }
}

Tensor ImageReader::read(const std::filesystem::path& path, std::uint64_t key) const {
  const auto read_cached = [&](ReadScratch& scratch) {
    const std::int64_t max_bytes = impl_->chain.picture_options().limits.max_bytes;
    const auto key_of = [&](Version version) {
      return hash(path.native(), make_key(version, max_bytes));
    };
    if (const std::optional<Bytes> entry =
            path_cache()->find(key_of(version_of(path, Inodes::kStable))))
      return impl_->draw(image::StagedImage(*entry), key, scratch.picture);
    const Version version = read_file(path, Inodes::kStable, max_bytes, scratch.file);
    const image::StagedImage photo = impl_->decode(scratch.file.view(), scratch.decoder);
    path_cache()->offer(key_of(version), photo.bytes());
    return impl_->draw(photo, key, scratch.picture);
  };
  try {
    return with_scratch(read_cached);
  } catch (const DataError& error) {
    fail<DataError>("{}: {}. Replace the file, or leave it out.", path.string(), error.what());
  } catch (const StorageError& error) {
    fail<StorageError>("{}: {}. Check the path.", path.string(), error.what());
  }
}

void ImageReader::hold_cache() { path_cache()->area(); }

}  // namespace infeed
