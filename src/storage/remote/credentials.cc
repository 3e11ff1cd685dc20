#include "storage/remote/credentials.h"

#include <simdjson.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <fstream>
#include <sstream>

#include "base/clock.h"
#include "base/fail.h"
#include "base/parallel.h"
#include "base/python.h"
#include "base/thread.h"
#include "base/words.h"

namespace infeed {

Credentials FreshCredentials::get() const {
  const std::shared_ptr<Cached> cached = holder_->cached;
  std::unique_lock lock(cached->mutex);
  if (seconds_now() >= cached->renew_at && !cached->renewing) {
    start_thread("infeed-login", [cached, find = find_] { cached->renew(find); }).detach();
    cached->renewing = true;
  }
  while (cached->renewing && seconds_now() >= cached->expires_at) {
    lock.unlock();
    WhileWaiting::call();
    lock.lock();
    cached->renewed.wait_for(lock, std::chrono::milliseconds(50),
                             [&] { return !cached->renewing; });
  }
  if (cached->failure) std::rethrow_exception(cached->failure);
  return cached->credentials;
}

void FreshCredentials::Cached::renew(const std::function<Credentials()>& find) {
  constexpr double kMargin = 300;  // Longer than a request is retried for.
  constexpr double kSecondsAfterFailure = 10;
  const double start = seconds_now();
  std::unique_lock lock(mutex, std::defer_lock);
  try {
    Credentials found = find();
    lock.lock();
    if (found.origin.empty() && !credentials.origin.empty())
      fail_credentials(credentials.origin, "it no longer answers");
    if ((found.token + found.access_key).find_first_of("\r\n") != std::string::npos)
      fail_credentials(found.origin, "they hold a line break");
    expires_at = start + found.seconds_left;
    credentials = std::move(found);
    failure = nullptr;
  } catch (...) {
    if (!lock) lock.lock();
    if (seconds_now() >= expires_at) failure = std::current_exception();
  }
  renew_at = failure ? seconds_now() + kSecondsAfterFailure
                     : std::max({expires_at - kMargin, (start + expires_at) / 2, start + 1});
  renewing = false;
  renewed.notify_all();
}

Settings Settings::of_json(const std::string& json, const std::string& origin) {
  simdjson::dom::parser parser;
  simdjson::dom::object object;
  if (parser.parse(json).get(object) != simdjson::SUCCESS)
    fail_credentials(origin, "that is no JSON object");
  Settings settings;
  for (const auto [name, value] : object) {
    if (value.is_string()) settings.values.emplace(name, std::string_view(value));
    if (value.is_number()) settings.values.emplace(name, simdjson::minify(value));
  }
  return settings;
}

std::string Settings::operator[](const std::string& name) const {
  const auto found = values.find(name);
  return found == values.end() ? "" : found->second;
}

std::optional<std::string> content_of(const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) return std::nullopt;
  std::ostringstream content;
  content << file.rdbuf();
  const std::string text = content.str();
  return std::string(
      trimmed(std::string_view(text).substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0)));
}

std::string required_content_of(const std::string& path) {
  if (std::optional<std::string> content = content_of(path)) return *content;
  // People put the key itself where its path belongs.
  fail_credentials(path.find('{') == std::string::npos ? path : "a variable that holds no path",
                   "the file cannot be read");
}

std::string answer_to(Request request, const std::string& origin) {
  request.first_contact = true;
  request.retry_policy = kWithTokenServers;
  const Response response = perform(std::move(request));
  if (!response.ok()) fail_credentials(origin, response.describe());
  return response.body;
}

std::string output_of(const std::string& command, const std::string& origin) {
  const std::string bounded = fmt::format("timeout -s KILL 60 {} </dev/null", command);
  // NOLINTNEXTLINE(bugprone-command-processor): the command is ours, or from the user's profile.
  std::FILE* pipe = ::popen(bounded.c_str(), "re");
  if (pipe == nullptr) fail_credentials(origin, last_error());
  std::array<char, 1 << 16> output{};
  const std::size_t size = std::fread(output.data(), 1, output.size(), pipe);
  if (::pclose(pipe) != 0) fail_credentials(origin, "the command has failed, or is not installed");
  return std::string(trimmed({output.data(), size}));
}

Settings ask_python_library(std::string_view cloud, const std::string& origin) {
  if (python_executable().empty()) return {};
  std::string quoted;
  for (const char letter : python_executable())
    quoted += letter == '\'' ? R"('\'')" : std::string(1, letter);
  // The Python beside the command need not have the package.
  const std::string output = output_of(
      fmt::format("'{}' -m infeed._data.cloud_credentials {} 2>/dev/null || true", quoted, cloud),
      origin);
  if (output.empty()) return {};
  const Settings answer = Settings::of_json(output, origin);
  if (!answer["error"].empty()) fail_credentials(origin, answer["error"]);
  return answer;
}

Request to_metadata_server(std::string url, std::string header) {
  return {.url = std::move(url),
          .headers = {std::move(header)},
          .retry_policy = {.retry_seconds = 0.5, .stall_seconds = 1},
          .skips_proxy = true};
}

void fail_credentials(const std::string& origin, const std::string& cause) {
  fail<StorageError>("no credentials can be had from {} ({}). Mend that, or log in again", origin,
                     cause);
}

}  // namespace infeed
