#include "storage/remote/download.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <tuple>

#include "base/fail.h"
#include "base/hash.h"
#include "base/per_process.h"

namespace infeed {
namespace {

constexpr std::int64_t kLargestRequest = 8 << 20;
constexpr std::int64_t kGapWorthReading = 8 << 10;

std::uint64_t identity_of(const RemoteObject& object) {
  return hash(object.path(), object.version());
}

// The downloads of a process that someone still holds.
class Register {
 public:
  static const PerProcess<Register>& of_this_process() {
    static const auto& registers = *new PerProcess<Register>;  // Workers may outlive main().
    return registers;
  }

  std::shared_ptr<const Download> holding(const RemoteObject& object, std::int64_t offset) {
    const std::uint64_t identity = identity_of(object);
    const std::scoped_lock lock(mutex_);
    for (auto entry = entries_.upper_bound({identity, offset}); entry != entries_.begin();) {
      if ((--entry)->first.first != identity) break;
      if (auto download = entry->second.lock()) {
        return offset < download->range().end() ? download : nullptr;
      }
      entry = entries_.erase(entry);
    }
    return nullptr;
  }

  void add(const RemoteObject& object, const std::shared_ptr<const Download>& download) {
    const std::uint64_t identity = identity_of(object);
    const std::scoped_lock lock(mutex_);
    entries_[{identity, download->range().offset}] = download;
    if (entries_.size() < next_sweep_) return;
    std::erase_if(entries_, [](const auto& entry) { return entry.second.expired(); });
    next_sweep_ = 2 * entries_.size() + 64;
  }

 private:
  std::mutex mutex_;
  std::map<std::pair<std::uint64_t, std::int64_t>, std::weak_ptr<const Download>> entries_;
  std::size_t next_sweep_ = 0;
};

Request request_for(const Extent& extent) {
  Request request = extent.object->bucket->to_read(*extent.object);
  request.range = extent.range;
  return request;
}

void add_downloads(const Extent& extent, Downloads& downloads) {
  for (std::int64_t at = extent.range.offset; at < extent.range.end(); at += kLargestRequest) {
    downloads.push_back(
        Download::start({extent.object, {at, std::min(kLargestRequest, extent.range.end() - at)}}));
  }
}

}  // namespace

std::shared_ptr<const Download> Download::start(const Extent& extent) {
  auto download = Register::of_this_process()->holding(*extent.object, extent.range.offset);
  if (download && download->range().end() >= extent.range.end()) return download;
  download = std::make_shared<Download>(extent);
  Register::of_this_process()->add(*extent.object, download);
  return download;
}

Download::Download(Extent extent) : extent_(std::move(extent)), exchange_(request_for(extent_)) {}

Bytes Download::wait() const {
  const Response& response = exchange_.wait();
  const RemoteObject& object = *extent_.object;
  const std::optional<ContentRange> told = ContentRange::in(response);
  const std::string revision = object.bucket->revision_in(response);
  const bool answered = response.ok() || response.ignored_range;
  const bool other_version =
      !revision.empty() && !object.revision.empty() && revision != object.revision;
  if (response.status == 412 || response.status == 416 ||
      (answered && (other_version || (told && told->total != object.size)))) {
    fail<StorageError>("the object has been replaced since it was opened. Open the data set again");
  }
  if (!answered) object.bucket->fail_with(response);
  const bool starts_right =
      told ? told->range.offset == range().offset : range().size == object.size;
  if (response.ignored_range || !starts_right || std::ssize(response.body) != range().size)
    fail_without_ranges();
  return as_bytes(response.body);
}

Downloads start_downloads(std::vector<Extent> extents) {
  std::ranges::sort(extents, {}, [](const Extent& extent) {
    return std::tuple(extent.object.get(), extent.range.offset);
  });
  Downloads downloads;
  std::erase_if(extents, [&](const Extent& extent) {
    auto held = Register::of_this_process()->holding(*extent.object, extent.range.offset);
    if (!held || held->range().end() < extent.range.end()) return false;
    if (downloads.empty() || downloads.back() != held) downloads.push_back(std::move(held));
    return true;
  });
  for (auto next = extents.begin(); next != extents.end();) {
    Extent joined = *next++;
    ByteRange& range = joined.range;
    for (; next != extents.end() && next->object == joined.object &&
           next->range.offset <= range.end() + kGapWorthReading;
         ++next) {
      range.size = std::max(range.end(), next->range.end()) - range.offset;
    }
    if (range.end() > std::ssize(joined.object->head)) add_downloads(joined, downloads);
  }
  return downloads;
}

void read_object(const std::shared_ptr<const RemoteObject>& object, std::int64_t offset,
                 std::span<std::uint8_t> out) {
  const auto take = [&](Bytes bytes, std::int64_t start) {
    bytes = bytes.subspan(offset - start);
    bytes = bytes.first(std::min(bytes.size(), out.size()));
    std::copy_n(bytes.data(), bytes.size(), out.data());
    out = out.subspan(bytes.size());
    offset += std::ssize(bytes);
  };
  if (offset < std::ssize(object->head)) take(as_bytes(object->head), 0);
  while (!out.empty()) {
    Downloads downloads{Register::of_this_process()->holding(*object, offset)};
    if (!downloads[0]) downloads = start_downloads({{object, {offset, std::ssize(out)}}});
    for (const auto& download : downloads) {
      if (offset < download->range().end()) take(download->wait(), download->range().offset);
    }
  }
}

void fail_without_ranges() {
  fail<StorageError>(
      "the server ignores requests for a range of bytes, so its records cannot be read singly. "
      "Download the file, or serve it with nginx or from a bucket");
}

}  // namespace infeed
