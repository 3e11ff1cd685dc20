#pragma once

#include <cmath>
#include <condition_variable>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "base/per_process.h"
#include "storage/remote/http.h"

// What the clouds' ways to credentials share. No message here holds a secret.
namespace infeed {

inline constexpr RetryPolicy kWithTokenServers{.retry_seconds = 15};

struct Credentials {
  std::string origin{};  // For messages. Empty if none were found, as will do for a public bucket.
  std::string access_key{};
  std::string secret_key{};
  std::string token{};
  double seconds_left = HUGE_VAL;
};

// Finds credentials at first use, and again well before they expire. That happens on a thread of
// its own, so a caller waits only if it has none that are good, and can give up. Any thread may
// call.
class FreshCredentials {
 public:
  // `find` may outlive this object.
  explicit FreshCredentials(std::function<Credentials()> find) : find_(std::move(find)) {}

  Credentials get() const;

 private:
  struct Cached {
    void renew(const std::function<Credentials()>& find);

    std::mutex mutex;  // Guards all below.
    Credentials credentials;
    double renew_at = 0;
    double expires_at = 0;
    std::exception_ptr failure;  // It stands until `renew_at`, so that not every row waits for it.
    bool renewing = false;
    std::condition_variable renewed;
  };
  struct Holder {
    std::shared_ptr<Cached> cached = std::make_shared<Cached>();
  };

  std::function<Credentials()> find_;
  PerProcess<Holder> holder_;
};

// Names and their values, with an empty one for any other name.
struct Settings {
  // Of a JSON object's texts and numbers. Throws StorageError.
  static Settings of_json(const std::string& json, const std::string& origin);

  std::string operator[](const std::string& name) const;

  std::map<std::string, std::string> values;
};

std::optional<std::string> content_of(const std::string& path);

// These throw StorageError, which names the origin.
std::string required_content_of(const std::string& path);
std::string answer_to(Request request, const std::string& origin);
std::string output_of(const std::string& command, const std::string& origin);

// What a cloud's own Python library finds, as python/infeed/_data/cloud_credentials.py words it. It
// is empty if that library is not installed, or finds nothing. Throws StorageError.
Settings ask_python_library(std::string_view cloud, const std::string& origin);

// For a server that is there only on a cloud's own machines, so that elsewhere it costs a second.
Request to_metadata_server(std::string url, std::string header);

[[noreturn]] void fail_credentials(const std::string& origin, const std::string& cause);

}  // namespace infeed
