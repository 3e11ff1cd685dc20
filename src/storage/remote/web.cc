// Any HTTP server that serves ranges.

#include "base/fail.h"
#include "storage/remote/bucket.h"

namespace infeed {
namespace {

class WebServer final : public Bucket {
 public:
  explicit WebServer(const Url& url)
      : Bucket(url), login_(url.login.empty() ? "" : made_legal(url.login) + "@"), url_(url) {}

  Request to_read(const RemoteObject& object) const override {
    Request request = about(object);
    request.headers = {"Accept-Encoding: identity"};
    request.follows_redirects = true;
    return request;
  }

  Request to_write(const RemoteObject& object, std::string content) const override {
    Request request = about(object);
    request.method = "PUT";
    request.headers = {"Content-Type: application/octet-stream", "Expect:"};
    request.body = std::move(content);
    return request;
  }

  std::string revision_in(const Response& response) const override {
    const std::string tag = response.header("etag");
    return tag.empty() ? response.header("last-modified") : tag;
  }

  bool can_list() const override { return false; }

  Request to_list(const PageRequest& /*wanted*/) const override {
    fail<ConfigError>(
        "{} is a web server, whose files cannot be listed. Name them in a list or a {{000..127}} "
        "range.",
        origin());
  }

  Page page_in(const Response& /*response*/) const override { return {}; }

 private:
  // libcurl gives a URL's login to no other host.
  Request about(const RemoteObject& object) const {
    return {.url = fmt::format("{}://{}{}/{}{}{}", url_.scheme, login_, url_.host,
                               made_legal(object.key), object.query.empty() ? "" : "?",
                               made_legal(object.query)),
            .retry_policy = retry_policy_};
  }

  std::string access_advice() const override {
    return "Check the URL's password or signature, which may have expired";
  }

  std::string login_;
  Url url_;
};

}  // namespace

std::shared_ptr<const Bucket> web_server(const Url& url) {
  return std::make_shared<WebServer>(url);
}

}  // namespace infeed
