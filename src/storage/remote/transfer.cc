#include "storage/remote/transfer.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <new>
#include <random>
#include <utility>

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/environment.h"
#include "base/words.h"
#include "infeed/host.h"
#include "storage/remote/aws_signature.h"

namespace infeed {
namespace {

constexpr double kFirstPause = 0.1;
constexpr double kLongestPause = 16;
constexpr double kLongestQuotaWait = 900;  // The Hub's quotas last 300 seconds.
constexpr double kSecondsForAbsentHost = 5;
constexpr double kSlowestUpload = 1 << 20;  // Bytes a second.
constexpr double kSlowestDownload = 128;    // The same. A server that trickles less has stalled.
constexpr std::size_t kLargestError = 64 << 10;
constexpr std::size_t kLargestBody = std::size_t{1} << 30;

// With a bundle and no folder, libcurl reads the certificates once rather than for each connection.
std::string certificate_bundle() {
  if (auto given = variable({"SSL_CERT_FILE", "CURL_CA_BUNDLE", "AWS_CA_BUNDLE"})) return *given;
  // A wheel's libcurl knows only the place where it was built. So these come first: Debian's and
  // Ubuntu's, Red Hat's older and newer ones, and SUSE's.
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
                           "/etc/ssl/ca-bundle.pem", curl_version_info(CURLVERSION_NOW)->cainfo}) {
    if (path != nullptr && ::access(path, R_OK) == 0) return path;
  }
  return "";
}

template <bool (Transfer::*Take)(std::string_view)>
std::size_t receive(char* bytes, std::size_t /*one*/, std::size_t count, void* transfer) {
  try {
    return (static_cast<Transfer*>(transfer)->*Take)({bytes, count}) ? count : 0;
  } catch (const std::bad_alloc&) {
    return 0;
  }
}

int close_on_exec(void* /*unused*/, curl_socket_t socket, curlsocktype /*purpose*/) {
  ::fcntl(socket, F_SETFD, FD_CLOEXEC);
  return CURL_SOCKOPT_OK;
}

bool is_absent(CURLcode code) {
  return code == CURLE_COULDNT_RESOLVE_HOST || code == CURLE_COULDNT_RESOLVE_PROXY ||
         code == CURLE_COULDNT_CONNECT;
}

std::string_view origin_of(std::string_view url) {
  return url.substr(0, url.find('/', url.find("://") + 3));
}

// So that the hosts of a pod do not all come back at once.
double jitter() {
  std::random_device device;
  return std::uniform_real_distribution(0.5, 1.0)(device);
}

}  // namespace

Transfer::Transfer(Request request, std::weak_ptr<bool> wanted)
    : request_(std::move(request)),
      certificates_(certificate_bundle()),
      wanted_(std::move(wanted)) {}

bool Transfer::has_stalled(double now) const {
  const double sending =
      request_.body ? static_cast<double>(request_.body->size()) / kSlowestUpload : 0;
  return now - last_progress_ > request_.retry_policy.stall_seconds + sending;
}

std::optional<double> Transfer::delay() const {
  constexpr double kWhileAnotherAsks = 0.01;
  if (const Redirect* redirect = request_.redirect.get(); redirect != nullptr && !asking_) {
    if (!redirect->location.empty()) return std::nullopt;
    if (!redirect->asker.expired() && redirect->asker_generation == fork_generation())
      return kWhileAnotherAsks;
  }
  const double closed = request_.rate_limit ? request_.rate_limit->closed_until - seconds_now() : 0;
  return closed > 0 && next_url_.empty() ? std::optional(closed) : std::nullopt;
}

CURL* Transfer::begin_attempt() {
  Redirect* const redirect = request_.redirect.get();
  url_ = std::exchange(next_url_, {});
  if (url_.empty() && redirect != nullptr) url_ = redirect->location;
  if (url_.empty()) url_ = request_.url;
  if (redirect != nullptr && redirect->location.empty())
    *redirect = {"", asking_ = std::make_shared<bool>(), fork_generation()};
  response_ = {};
  response_.attempts = ++attempts_;
  last_progress_ = seconds_now();
  handle_.reset(curl_easy_init());
  if (!handle_) return nullptr;
  describe_request();
  describe_connection();
  set(CURLOPT_HEADERFUNCTION, receive<&Transfer::take_header>);
  set(CURLOPT_HEADERDATA, this);
  set(CURLOPT_WRITEFUNCTION, receive<&Transfer::take_body>);
  set(CURLOPT_WRITEDATA, this);
  return handle_.get();
}

void Transfer::describe_request() {
  set(CURLOPT_URL, url_.c_str());
  set(CURLOPT_PATH_AS_IS, 1L);  // A key may have "/../" in it.
  set(CURLOPT_CUSTOMREQUEST, request_.method);
  set(CURLOPT_USERAGENT, fmt::format("infeed/{}", version()).c_str());
  headers_.reset();
  const auto add = [this](const std::vector<std::string>& headers) {
    for (const std::string& header : headers)
      headers_.reset(curl_slist_append(headers_.release(), header.c_str()));
  };
  if (origin_of(url_) == origin_of(request_.url)) add(request_.headers);
  if (request_.aws_signer)
    add(aws_signature_headers(request_, *request_.aws_signer, std::time(nullptr)));
  set(CURLOPT_HTTPHEADER, headers_.get());
  if (request_.range) {
    set(CURLOPT_RANGE,
        fmt::format("{}-{}", request_.range->offset, request_.range->end() - 1).c_str());
  }
  if (request_.body) {
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body->size()));
    set(CURLOPT_POSTFIELDS, request_.body->data());
  }
}

void Transfer::describe_connection() {
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_SOCKOPTFUNCTION, close_on_exec);
  set(CURLOPT_BUFFERSIZE, 120L << 10);
  // Many connections carry more than one that is shared, and a stall holds up only its own.
  set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  set(CURLOPT_REDIR_PROTOCOLS_STR, request_.url.starts_with("https") ? "https" : "http,https");
  set(CURLOPT_FOLLOWLOCATION, request_.follows_redirects ? 1L : 0L);
  set(CURLOPT_MAXREDIRS, 10L);
  if (request_.skips_proxy) set(CURLOPT_NOPROXY, "*");
  if (!certificates_.empty()) {
    set(CURLOPT_CAINFO, certificates_.c_str());
    set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
  }
}

void Transfer::note_progress(std::size_t bytes) {
  new_bytes_ += static_cast<double>(bytes);
  if (new_bytes_ < kSlowestDownload * request_.retry_policy.stall_seconds) return;
  last_progress_ = seconds_now();
  new_bytes_ = 0;
}

bool Transfer::take_header(std::string_view line) {
  if (trimmed(line).empty() && response_.status >= 200) last_progress_ = seconds_now();
  if (line.starts_with("HTTP/")) {  // Each redirect begins again.
    response_.status = whole_text_as<int>(line.substr(line.find(' ') + 1, 3)).value_or(0);
    response_.headers.clear();
  } else if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
    response_.headers[lower_case(line.substr(0, colon))] = trimmed(line.substr(colon + 1));
  }
  return true;
}

bool Transfer::take_body(std::string_view bytes) {
  note_progress(bytes.size());
  std::string& body = response_.body;
  if (response_.status / 100 != 2) {
    body += bytes.substr(0, kLargestError - body.size());
    return true;
  }
  const std::size_t most = request_.range ? request_.range->size : kLargestBody;
  if (body.size() + bytes.size() > most) {
    response_.ignored_range = request_.range.has_value();
    return false;
  }
  if (request_.range && body.empty()) body.reserve(most + kBodyPadding);
  body += bytes;
  return true;
}

bool Transfer::is_worth_retrying(CURLcode code) const {
  const int status = response_.status;
  switch (code) {
    case CURLE_OK:
      if (status == 400) return response_.body.find("<Code>RequestTimeout<") != std::string::npos;
      return status == 408 || status == 429 || (status / 100 == 5 && status != 501);
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_PARTIAL_FILE:
    case CURLE_GOT_NOTHING:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_SSL_CONNECT_ERROR: return true;
    default: return is_absent(code);
  }
}

// Gives whether to ask again at once: at a new location, or at the first for one that has expired.
bool Transfer::follow_redirect(CURLcode code) {
  constexpr int kMostRedirects = 10;
  Redirect* const redirect = request_.redirect.get();
  if (redirect == nullptr || code != CURLE_OK || redirects_ == kMostRedirects) return false;
  char* location = nullptr;
  curl_easy_getinfo(handle_.get(), CURLINFO_REDIRECT_URL, &location);
  const int status = response_.status;
  if (location != nullptr &&
      (std::string_view(location).starts_with("https") || !request_.url.starts_with("https"))) {
    redirect->location = next_url_ = location;
  } else if (!asking_ && (status == 400 || status == 401 || status == 403 || status == 410)) {
    if (redirect->location == url_) redirect->location.clear();
  } else {
    if (status / 100 == 2) redirect->location = url_;
    return false;
  }
  ++redirects_;
  --attempts_;
  return true;
}

// In seconds, or as a date.
double Transfer::asked_pause() const {
  const std::string text = response_.header("retry-after");
  if (const auto seconds = whole_text_as<double>(text)) return *seconds;
  const std::time_t date = text.empty() ? -1 : curl_getdate(text.c_str(), nullptr);
  return date < 0 ? 0 : std::difftime(date, std::time(nullptr));
}

// Of a quota that is used up, by a header such as `RateLimit: "resolvers";r=0;t=55`.
std::optional<double> Transfer::seconds_to_new_quota() const {
  const std::string header = response_.header("ratelimit");
  const auto parameter = [&](std::string_view name) {
    for (std::size_t at = 0; (at = header.find(';', at)) != std::string::npos;) {
      ++at;
      const std::string_view part =
          trimmed(std::string_view(header).substr(at, header.find_first_of(";,", at) - at));
      if (part.starts_with(name)) return whole_text_as<double>(part.substr(name.size()));
    }
    return std::optional<double>();
  };
  const std::optional<double> seconds = parameter("t=");
  const bool is_used_up = response_.status == 429 || parameter("r=") == 0;
  return is_used_up && seconds > 0 && seconds <= kLongestQuotaWait ? seconds : std::nullopt;
}

std::optional<double> Transfer::end_attempt(CURLcode code) {
  const bool is_redirected = follow_redirect(code);
  handle_.reset();
  const std::optional<double> quota_wait = seconds_to_new_quota();
  if (quota_wait && request_.rate_limit)
    request_.rate_limit->closed_until = seconds_now() + *quota_wait;
  if (is_redirected) return 0;
  // Waiting for a quota is no failure, so it does not count toward giving up.
  if (quota_wait && response_.status == 429) {
    quota_seconds_ += *quota_wait;
    if (quota_seconds_ <= 4 * kLongestQuotaWait)
      return std::max(*quota_wait, std::min(asked_pause(), kLongestQuotaWait));
  }
  const std::optional<ContentRange> announced = ContentRange::in(response_);
  if (code == CURLE_OK && announced && std::ssize(response_.body) < announced->range.size)
    code = CURLE_PARTIAL_FILE;
  if (code != CURLE_OK) response_.failure = curl_easy_strerror(code);
  if (code == CURLE_OPERATION_TIMEDOUT) response_.failure = "the server has stalled";

  if (is_worth_retrying(code)) {
    const double now = seconds_now();
    const double spent = now - first_failure_.emplace(first_failure_.value_or(now));
    double left = request_.retry_policy.retry_seconds - spent;
    if (request_.first_contact && is_absent(code))
      left = std::min(left, kSecondsForAbsentHost - spent);
    const double backoff = std::min(std::ldexp(kFirstPause, attempts_ - 1), kLongestPause);
    if (left > 0) return std::min(std::max(backoff * jitter(), asked_pause()), left);
  }
  promise_.set_value(std::move(response_));
  return std::nullopt;
}

}  // namespace infeed
