#include <algorithm>
#include <set>

#include "base/fail.h"
#include "base/hash.h"
#include "storage/remote/listing.h"
#include "storage/remote/remote_shard.h"
#include "storage/tree.h"

namespace infeed {
namespace {

// A listing, sorted by path and packed, since it may be of millions.
class RemoteTree final : public Tree {
 public:
  explicit RemoteTree(RemoteObjects tops) : tops_(std::move(tops)) {
    for (const auto& top : tops_) {
      if (top->size != RemoteObject::kFolder) {
        add(*top, {top->key, top->size, top->revision});
        continue;
      }
      folders_.insert(top->path());
      list_objects(*top->bucket, top->key.empty() ? "" : top->key + "/", Depth::kAll,
                   [&](const Page& page) {
                     for (const Page::Item& item : page.items) add(*top, item);
                   });
    }
    std::ranges::sort(entries_, {}, [&](const Entry& entry) { return path_of(entry); });
    const auto same = [&](const Entry& one, const Entry& other) {
      if (path_of(one) != path_of(other)) return false;
      if (one.top->query == other.top->query) return true;
      fail<ConfigError>(
          "{} is given twice, with different queries, and infeed knows an image by its path. Pack "
          "the images into tar shards.",
          path_of(one));
    };
    entries_.erase(std::unique(entries_.begin(), entries_.end(), same), entries_.end());
    texts_.shrink_to_fit();
  }

  bool is_folder(const std::string& path) const override { return folders_.contains(path); }

  bool exists(const std::string& path) const override {
    const auto entry = first_from(path);
    return entry != entries_.end() && path_of(*entry) == path;
  }

  std::string canonical(const std::string& folder) const override { return folder; }

  Listing list(const std::string& folder) const override {
    const std::string prefix = folder.ends_with('/') ? folder : folder + "/";
    Listing listing{{0, hash(prefix)}, {}, {}};
    for (auto entry = first_from(prefix);
         entry != entries_.end() && path_of(*entry).starts_with(prefix);) {
      const std::string_view rest = path_of(*entry).substr(prefix.size());
      const std::string name(rest.substr(0, rest.find('/')));
      const bool is_file = name.size() == rest.size();
      // An object whose name ends with a slash only marks its folder.
      if (!name.empty()) (is_file ? listing.files : listing.folders).push_back(name);
      entry = is_file ? std::next(entry) : first_from(prefix + name + char{'/' + 1});
    }
    std::ranges::sort(listing.folders);
    return listing;
  }

  Version read(const std::string& path, std::int64_t max_bytes, ByteBuffer& out) const override {
    const auto object = object_at(path);
    check_image_bytes(object->size, max_bytes);
    read_object(object, 0, out.reset(object->size));
    return object->version();
  }

  Version version(const std::string& path) const override { return object_at(path)->version(); }

  std::unique_ptr<StoredShard> open(const std::string& path) const override {
    return std::make_unique<RemoteShard>(object_at(path));
  }

  bool is_remote() const override { return true; }

  std::optional<Extent> extent(const std::string& path) const override {
    const auto object = object_at(path);
    return Extent{object, {0, object->size}};
  }

 private:
  struct Entry {
    const RemoteObject* top;
    std::int64_t size;
    std::size_t text;  // Where its path is, and then its revision.
    std::uint32_t path_bytes;
    std::uint32_t version_bytes;
  };

  void add(const RemoteObject& top, const Page::Item& item) {
    const std::string path = fmt::format("{}/{}", top.bucket->origin(), item.key);
    entries_.push_back({&top, item.size, texts_.size(), static_cast<std::uint32_t>(path.size()),
                        static_cast<std::uint32_t>(item.revision.size())});
    (texts_ += path) += item.revision;
  }

  std::string_view path_of(const Entry& entry) const {
    return std::string_view(texts_).substr(entry.text, entry.path_bytes);
  }

  std::vector<Entry>::const_iterator first_from(std::string_view path) const {
    return std::ranges::lower_bound(entries_, path, {},
                                    [&](const Entry& entry) { return path_of(entry); });
  }

  std::shared_ptr<const RemoteObject> object_at(const std::string& path) const {
    const auto entry = first_from(path);
    if (entry == entries_.end() || path_of(*entry) != path)
      fail<StorageError>("there is no such object");
    const RemoteObject& top = *entry->top;
    return std::make_shared<RemoteObject>(RemoteObject{
        top.bucket, path.substr(top.bucket->origin().size() + 1), top.query, entry->size,
        texts_.substr(entry->text + entry->path_bytes, entry->version_bytes)});
  }

  RemoteObjects tops_;
  std::set<std::string> folders_;  // Among those.
  std::string texts_;
  std::vector<Entry> entries_;
};

}  // namespace

std::shared_ptr<const Tree> remote_tree(const RemoteObjects& tops) {
  return std::make_shared<RemoteTree>(tops);
}

}  // namespace infeed
