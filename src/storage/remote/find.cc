#include "storage/remote/find.h"

#include <fnmatch.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/fail.h"
#include "storage/patterns.h"
#include "storage/remote/download.h"
#include "storage/remote/listing.h"

namespace infeed {
namespace {

constexpr std::int64_t kHeadBytes = 4096;

using Parts = std::span<const std::string>;

std::vector<std::string> parts_of(std::string_view key) {
  std::vector<std::string> parts;
  for (std::size_t at = 0; at < key.size(); ++at)
    at += parts.emplace_back(key.substr(at, key.find('/', at) - at)).size();
  return parts;
}

// NOLINTNEXTLINE(misc-no-recursion): the parts bound the depth.
bool matches(Parts pattern, Parts key) {
  if (pattern.empty()) return key.empty();
  if (pattern[0] == "**") {
    return matches(pattern.subspan(1), key) ||
           (!key.empty() && !key[0].starts_with('.') && matches(pattern, key.subspan(1)));
  }
  return !key.empty() &&
         (pattern[0] == key[0] || ::fnmatch(pattern[0].c_str(), key[0].c_str(), FNM_PERIOD) == 0) &&
         matches(pattern.subspan(1), key.subspan(1));
}

// Of those that exist. A name that exists as it stands is no glob.
std::vector<RemoteObject> matches_of(const RemoteObject& glob) {
  const std::vector<std::string> pattern = parts_of(glob.key);
  const std::string prefix = glob.key.substr(0, glob.key.find_first_of("*?[\\"));
  const bool deep = glob.key.find('/', prefix.size()) != std::string::npos;
  std::map<std::string, RemoteObject> found;
  const auto consider = [&](const std::string& key, std::int64_t size,
                            const std::string& revision) {
    if (matches(pattern, parts_of(key)))
      found.emplace(key, RemoteObject{glob.bucket, key, "", size, revision});
  };
  std::set<std::string> folders;
  list_objects(*glob.bucket, prefix, deep ? Depth::kAll : Depth::kOneLevel, [&](const Page& page) {
    for (const std::string& folder : page.folders)
      folders.insert(folder.substr(0, folder.size() - 1));
    for (const auto& [key, size, revision] : page.items) {
      if (!key.ends_with('/')) consider(key, size, revision);
      for (std::size_t at = prefix.size(); (at = key.find('/', at)) != std::string::npos; ++at)
        folders.insert(key.substr(0, at));
    }
  });
  for (const std::string& folder : folders) consider(folder, RemoteObject::kFolder, "");
  if (found.contains(glob.key)) return {found[glob.key]};
  if (found.empty()) fail<StorageError>("{}: nothing matches. Check the pattern.", glob.path());
  std::vector<RemoteObject> objects;
  objects.reserve(found.size());
  for (auto& [key, object] : found) objects.push_back(std::move(object));
  return objects;
}

// One request tells an object's size, ETag and first bytes, and that its server gives ranges.
// Unlike a HEAD, it works with a signed URL.
class Probe {
 public:
  Probe(RemoteObject object, std::int64_t bytes) : object_(std::move(object)), bytes_(bytes) {
    ask();
  }

  void ask_again_if_misdirected() {
    if (object_.bucket->learns_from(exchange_->wait())) ask();
  }

  RemoteObject finish() {
    const Bucket& bucket = *object_.bucket;
    const Response& response = exchange_->wait();
    if (response.ignored_range) fail_without_ranges();
    if (response.ok() || response.status == 416) return with(response);
    // Only a listing shows a folder. With no right to read what is not there, S3 says 403.
    const bool absent = response.status == 404 || response.status == 403;
    if (absent && bucket.can_list() && is_folder()) return object_;
    bucket.fail_with(response);
  }

 private:
  void ask() {
    Request request = object_.bucket->to_read(object_);
    request.range = {0, bytes_};
    request.first_contact = true;
    exchange_.emplace(std::move(request));
  }

  // A 416 says that there is no first byte.
  RemoteObject with(const Response& response) {
    const std::optional<ContentRange> told = ContentRange::in(response);
    if (response.status == 206 && (!told || told->range.offset != 0)) fail_without_ranges();
    object_.head = response.ok() ? response.body : "";
    object_.size = told ? told->total : std::ssize(object_.head);
    if (object_.revision.empty()) object_.revision = object_.bucket->revision_in(response);
    return object_;
  }

  bool is_folder() const {
    const Bucket& bucket = *object_.bucket;
    const Response response = perform(bucket.to_list({object_.key + "/"}));
    if (!response.ok()) bucket.fail_with(response);
    const Page page = bucket.page_in(response);
    return !page.items.empty() || !page.folders.empty() || !page.next.empty();
  }

  RemoteObject object_;
  std::int64_t bytes_;
  std::optional<Exchange> exchange_;
};

template <class Use>
auto naming(const RemoteObject& object, Use use) {
  try {
    return use();
  } catch (const StorageError& error) {
    fail<StorageError>("{}: {}.", object.path(), error.what());
  }
}

}  // namespace

RemoteObjects find_objects(const std::vector<std::string>& patterns,
                           const std::function<bool(std::string_view)>& is_known) {
  std::map<std::pair<std::string, std::string>, std::shared_ptr<const Bucket>> buckets;
  std::vector<std::pair<RemoteObject, std::optional<Probe>>> found;
  const auto add = [&](const RemoteObject& object, bool probes) {
    std::optional<Probe>& probe = found.emplace_back(object, std::nullopt).second;
    if (probes)
      naming(object, [&] { probe.emplace(object, is_known(object.key) ? 1 : kHeadBytes); });
  };
  for (const std::string& pattern : patterns) {
    const Url url(pattern);
    std::shared_ptr<const Bucket>& bucket = buckets[{url.origin(), url.login}];
    if (!bucket) bucket = bucket_at(url);
    for (const std::string& key : expand_braces(url.key)) {
      RemoteObject object{bucket, key.substr(0, key.find_last_not_of('/') + 1), url.query};
      if (key.find_first_of(url.is_web() ? "*" : "*?[") == std::string::npos) {
        add(object, !key.empty() && !key.ends_with('/'));
        continue;
      }
      for (const RemoteObject& match : matches_of(object))
        add(match, match.size > 0 && !is_known(match.key));
    }
  }
  for (auto& [object, probe] : found) {
    if (probe) probe->ask_again_if_misdirected();
  }
  RemoteObjects objects;
  for (auto& [object, probe] : found) {
    const auto finish = [&pending = probe] { return pending->finish(); };
    objects.push_back(
        std::make_shared<RemoteObject>(probe ? naming(object, finish) : std::move(object)));
  }
  return objects;
}

}  // namespace infeed
