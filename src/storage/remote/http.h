#pragma once

#include <cstdint>
#include <future>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "storage/byte_range.h"

namespace infeed {

// INFEED_RETRY_SECONDS and INFEED_STALL_SECONDS. Throws ConfigError.
struct RetryPolicy {
  static RetryPolicy from_environment();

  double retry_seconds = 120;  // From the first failure of a request to giving up.
  double stall_seconds = 10;   // Of next to no bytes, after which an attempt has failed.
};

struct AwsSigner {
  std::string access_key;
  std::string secret_key;
  std::string session_token;
  std::string region;
};

// What the requests to one service learn of its limit. Only the network's thread uses it.
struct RateLimit {
  double closed_until = 0;
};

// Where a file's requests are sent on to, so that only one of them has to ask. Only the network's
// thread uses it.
struct Redirect {
  std::string location;                // Empty until it is known. It is a secret.
  std::weak_ptr<bool> asker;           // Set while a request is finding out.
  std::uint64_t asker_generation = 0;  // Of its process.
};

// Any part of it may be a secret.
struct Request {
  std::string url;
  std::vector<std::string> headers{};
  const char* method = "GET";
  std::optional<std::string> body{};
  std::optional<ByteRange> range{};
  std::optional<AwsSigner> aws_signer{};  // Each attempt is signed anew, with its own time.
  RetryPolicy retry_policy{};
  bool follows_redirects = false;  // Only for a request with no secret among its headers.
  bool first_contact = false;      // Gives up sooner on a host that is not there.
  bool skips_proxy = false;
  // With this, redirects are followed and remembered, and the headers stay with the first host.
  std::shared_ptr<Redirect> redirect{};
  std::shared_ptr<RateLimit> rate_limit{};  // Of the first host.
};

// The body of a range has room for this many bytes more, for parsers that load whole vectors.
inline constexpr std::size_t kBodyPadding = 64;

struct Response {
  bool ok() const { return failure.empty() && status / 100 == 2; }

  // By its name in lower case; empty if there is none.
  std::string header(const std::string& name) const;

  // "HTTP 403", "Couldn't connect to server, after 7 attempts". It holds no secret.
  std::string describe() const;

  int status = 0;
  std::map<std::string, std::string> headers;
  std::string body;
  std::string failure;  // Why there is no whole answer.
  bool ignored_range = false;
  int attempts = 0;
};

// What a Content-Range says.
struct ContentRange {
  static std::optional<ContentRange> in(const Response& response);

  ByteRange range;
  std::int64_t total;
};

// A request under way, on one thread that the whole process shares. It is made again, with
// backoff, after a 408, a 429, a 5xx, a broken connection, a short body or a stall.
class Exchange {
 public:
  explicit Exchange(Request request);

  // Any thread may call. Throws only what this thread's WhileWaiting does.
  const Response& wait() const;

 private:
  std::shared_ptr<bool> wanted_ = std::make_shared<bool>();  // The request ends with it.
  std::shared_future<Response> response_;
};

inline Response perform(Request request) { return Exchange(std::move(request)).wait(); }

}  // namespace infeed
