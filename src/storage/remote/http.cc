#include "storage/remote/http.h"

#include <chrono>

#include "base/environment.h"
#include "base/fail.h"
#include "base/parallel.h"
#include "storage/remote/network.h"

namespace infeed {
namespace {

double seconds_in(const char* name, double otherwise) {
  const std::optional<std::string> text = variable({name});
  const std::optional<double> seconds = text ? whole_text_as<double>(*text) : otherwise;
  if (seconds > 0) return *seconds;
  fail<ConfigError>("{} must be a number of seconds above 0, not {}.", name, text.value_or(""));
}

}  // namespace

RetryPolicy RetryPolicy::from_environment() {
  return {seconds_in("INFEED_RETRY_SECONDS", RetryPolicy().retry_seconds),
          seconds_in("INFEED_STALL_SECONDS", RetryPolicy().stall_seconds)};
}

std::string Response::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

std::string Response::describe() const {
  const std::string cause = failure.empty() ? fmt::format("HTTP {}", status) : failure;
  return attempts > 1 ? fmt::format("{}, after {} attempts", cause, attempts) : cause;
}

// "bytes 0-99/1234"
std::optional<ContentRange> ContentRange::in(const Response& response) {
  const std::string header = response.header("content-range");
  std::string_view rest = header;
  const auto number_before = [&](char end) {
    const std::string_view text = rest.substr(0, rest.find(end));
    rest.remove_prefix(std::min(text.size() + 1, rest.size()));
    return whole_text_as<std::int64_t>(text).value_or(-1);
  };
  number_before(' ');
  const std::int64_t first = number_before('-');
  const std::int64_t last = number_before('/');
  const std::int64_t total = number_before(' ');
  if (first < 0 || last < first || total <= last) return std::nullopt;
  return ContentRange{{first, last - first + 1}, total};
}

Exchange::Exchange(Request request) {
  auto transfer = std::make_unique<Transfer>(std::move(request), wanted_);
  response_ = transfer->outcome();
  Network::of_this_process().submit(std::move(transfer));
}

const Response& Exchange::wait() const {
  while (response_.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready)
    WhileWaiting::call();
  return response_.get();
}

}  // namespace infeed
