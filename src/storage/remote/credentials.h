#pragma once

#include <cmath>
#include <functional>
#include <map>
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

// Finds credentials at first use, and again well before they expire. Any thread may call.
class FreshCredentials {
 public:
  explicit FreshCredentials(std::function<Credentials()> find) : find_(std::move(find)) {}

  Credentials get() const;

 private:
  struct Cached {
    std::mutex mutex;
    Credentials credentials;
    double renew_at = 0;
    double expires_at = 0;
    std::string failure;  // It stands until `renew_at`, so that not every row waits to meet it.
  };

  std::function<Credentials()> find_;
  PerProcess<Cached> cached_;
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
