#pragma once

#include <curl/curl.h>

#include <future>
#include <memory>
#include <optional>
#include <string_view>

#include "base/handle.h"
#include "storage/remote/http.h"

namespace infeed {

// One request through all its attempts: what libcurl is told, and what its answers mean.
class Transfer {
 public:
  Transfer(Request request, std::weak_ptr<bool> wanted);

  std::shared_future<Response> outcome() { return promise_.get_future(); }
  bool is_wanted() const { return !wanted_.expired(); }
  bool has_stalled(double now) const;

  // The seconds to wait before the next attempt, for a rate limit or another request's redirect.
  std::optional<double> delay() const;

  // Gives a handle that lasts until the attempt ends, or null for want of memory.
  CURL* begin_attempt();

  // Gives the seconds to the next attempt, or else delivers the outcome.
  std::optional<double> end_attempt(CURLcode code);

 private:
  void note_progress(std::size_t bytes);
  template <class Value>
  void set(CURLoption option, Value value) {
    curl_easy_setopt(handle_.get(), option, value);
  }
  void describe_request();
  void describe_connection();

  bool take_header(std::string_view line);
  bool take_body(std::string_view bytes);
  bool is_worth_retrying(CURLcode code) const;
  bool follow_redirect(CURLcode code);
  double asked_pause() const;
  std::optional<double> seconds_to_new_quota() const;

  const Request request_;
  const std::string certificates_;
  std::weak_ptr<bool> wanted_;
  std::string url_;               // Of the attempt.
  std::string next_url_;          // Of a redirect that is being followed.
  std::shared_ptr<bool> asking_;  // Set while it finds a redirect out.
  int redirects_ = 0;
  double quota_seconds_ = 0;  // That it has waited for a new quota.
  std::promise<Response> promise_;
  Response response_;
  Handle<curl_slist, curl_slist_free_all> headers_;
  Handle<CURL, curl_easy_cleanup> handle_;
  int attempts_ = 0;
  double new_bytes_ = 0;  // Since the time below.
  double last_progress_ = 0;
  std::optional<double> first_failure_;
};

}  // namespace infeed
