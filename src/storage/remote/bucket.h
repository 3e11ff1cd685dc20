#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "storage/local_file.h"
#include "storage/remote/http.h"
#include "storage/remote/url.h"

namespace infeed {

class Bucket;

// A file in a bucket or on a web server, as it was when it was found.
struct RemoteObject {
  static constexpr std::int64_t kFolder = -1;

  // For messages and names. It holds no secret.
  std::string path() const;
  Version version() const;

  std::shared_ptr<const Bucket> bucket;
  std::string key;
  std::string query{};
  std::int64_t size = kFolder;
  std::string revision{};  // An ETag, a generation or a date.
  std::string head{};      // Its first bytes, if they are at hand.
};

// One page of a listing.
struct Page {
  struct Item {
    std::string key;
    std::int64_t size;
    std::string revision;
  };

  std::vector<Item> items;
  std::vector<std::string> folders;  // Each with its slash.
  std::string next;                  // Empty on the last one.
};

struct PageRequest {
  std::string prefix;
  bool one_level = true;
  std::string page{};   // Empty for the first one.
  std::string after{};  // Where the first begins, if the service can start anywhere.
};

// How to ask one service for the files of one bucket, or one web server for its own. Any thread
// may call. Making a request may fetch credentials, and throw StorageError with the cause.
class Bucket {
 public:
  explicit Bucket(const Url& url) : origin_(url.origin()) {}
  Bucket(const Bucket&) = delete;
  Bucket& operator=(const Bucket&) = delete;
  virtual ~Bucket() = default;

  const std::string& origin() const { return origin_; }

  virtual Request to_read(const RemoteObject& object) const = 0;
  virtual Request to_write(const RemoteObject& object, std::string content) const = 0;
  virtual std::string revision_in(const Response& response) const = 0;

  virtual bool can_list() const { return true; }
  virtual bool lists_from_any_key() const { return true; }
  virtual Request to_list(const PageRequest& wanted) const = 0;
  virtual Page page_in(const Response& response) const = 0;

  // Of a repository, the one that all its files are read at.
  virtual std::string commit() const { return ""; }

  // Whether the response has told it how to ask better.
  virtual bool learns_from(const Response& /*response*/) const { return false; }

  // Throws StorageError with the cause and the way out, for the caller to add the path.
  [[noreturn]] void fail_with(const Response& response) const;

 protected:
  // The way out of a refusal.
  virtual std::string access_advice() const = 0;
  // The service's own word for what went wrong. The rest of its answer may repeat secrets.
  virtual std::string code_in(const Response& /*response*/) const { return ""; }

  const RetryPolicy retry_policy_ = RetryPolicy::from_environment();

 private:
  std::string origin_;
};

std::shared_ptr<const Bucket> bucket_at(const Url& url);

std::shared_ptr<const Bucket> s3_bucket(const Url& url);
std::shared_ptr<const Bucket> gcs_bucket(const Url& url);
std::shared_ptr<const Bucket> hub_repository(const Url& url);
std::shared_ptr<const Bucket> web_server(const Url& url);

}  // namespace infeed
