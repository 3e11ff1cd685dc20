// A data set's repository on the Hugging Face Hub, at one commit.

#include <simdjson.h>

#include <map>
#include <mutex>

#include "base/environment.h"
#include "base/fail.h"
#include "base/words.h"
#include "storage/remote/bucket.h"
#include "storage/remote/credentials.h"

namespace infeed {
namespace {

// Where huggingface_hub looks for it.
std::string find_hub_token() {
  const std::string cache =
      variable({"XDG_CACHE_HOME"}).value_or(variable({"HOME"}).value_or("") + "/.cache");
  const std::string home = variable({"HF_HOME"}).value_or(cache + "/huggingface");
  std::optional<std::string> token = variable({"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"});
  if (!token) token = content_of(variable({"HF_TOKEN_PATH"}).value_or(home + "/token"));
  std::string plain(trimmed(token.value_or("")));
  if (plain.find_first_of("\r\n") != std::string::npos)
    fail<ConfigError>("The Hugging Face token has several lines. Check HF_TOKEN.");
  return plain;
}

class HubRepository final : public Bucket {
 public:
  explicit HubRepository(const Url& url)
      : Bucket(url), name_(url.host.substr(0, url.host.find('@'))) {
    while (endpoint_.ends_with('/')) endpoint_.pop_back();
    std::string revision = url.host == name_ ? "main" : url.host.substr(name_.size() + 1);
    if (revision == "~parquet") revision = "refs/convert/parquet";
    try {
      commit_ = find_commit(percent_encoded(revision, "%"));
    } catch (const StorageError& error) {
      fail<StorageError>("{}: {}.", origin(), error.what());
    }
  }

  std::string commit() const override { return commit_; }

  Request to_read(const RemoteObject& object) const override {
    Request request =
        about(fmt::format("{}/resolve/{}/{}", name_, commit_, percent_encoded(object.key, "/")),
              files_limit_);
    request.headers.emplace_back("Accept-Encoding: identity");
    const std::scoped_lock lock(redirects_->mutex);
    std::shared_ptr<Redirect>& redirect = redirects_->by_key[object.key];
    if (!redirect) redirect = std::make_shared<Redirect>();
    request.redirect = redirect;
    return request;
  }

  Request to_write(const RemoteObject& /*object*/, std::string /*content*/) const override {
    fail<ConfigError>("{} cannot be written to. Give a folder or a bucket.", origin());
  }

  // A commit's files never change.
  std::string revision_in(const Response& /*response*/) const override { return ""; }

  bool lists_from_any_key() const override { return false; }

  // It lists the whole folder that the prefix is in.
  Request to_list(const PageRequest& wanted) const override {
    const std::size_t slash = wanted.prefix.rfind('/');
    const std::string folder = slash == std::string::npos
                                   ? ""
                                   : "/" + percent_encoded(wanted.prefix.substr(0, slash), "/");
    Request request =
        ask(fmt::format("tree/{}{}?recursive={}", commit_, folder, !wanted.one_level));
    if (!wanted.page.empty()) request.url = wanted.page;
    return request;
  }

  Page page_in(const Response& response) const override {
    Page page{.items = {}, .folders = {}, .next = next_page(response.header("link"))};
    try {
      simdjson::dom::parser parser;
      for (const simdjson::dom::element entry : parser.parse(response.body)) {
        const std::string path(entry["path"]);
        if (std::string_view(entry["type"]) == "directory") {
          page.folders.push_back(path + "/");
        } else {
          page.items.push_back({path, entry["size"], std::string(entry["oid"])});
        }
      }
    } catch (const simdjson::simdjson_error&) {
      fail_answer();
    }
    return page;
  }

 private:
  struct Redirects {
    std::mutex mutex;
    std::map<std::string, std::shared_ptr<Redirect>> by_key;
  };

  std::string find_commit(const std::string& revision) const {
    Request request = ask("revision/" + revision);
    request.first_contact = true;
    const Response response = perform(std::move(request));
    if (response.status == 404) {
      fail<StorageError>("there is no such data set or revision ({}). Check the name{}",
                         response.describe(), token_.empty() ? ", or set HF_TOKEN" : "");
    }
    if (!response.ok()) fail_with(response);
    simdjson::dom::parser parser;
    std::string_view commit;
    if (parser.parse(response.body)["sha"].get(commit) != simdjson::SUCCESS) fail_answer();
    return percent_encoded(commit);
  }

  // From `<https://...>; rel="next"`. The token goes to no other host.
  std::string next_page(const std::string& link) const {
    const std::size_t end = link.rfind('>', link.find(R"(rel="next")"));
    if (link.find(R"(rel="next")") == std::string::npos || end == std::string::npos) return "";
    const std::size_t start = link.rfind('<', end) + 1;
    const std::size_t path = link.find("/api/", start);
    if (path > end) fail_answer();
    return endpoint_ + link.substr(path, end - path);
  }

  Request about(const std::string& target, const std::shared_ptr<RateLimit>& limit) const {
    Request request{.url = fmt::format("{}/{}", endpoint_, target),
                    .retry_policy = retry_policy_,
                    .rate_limit = limit};
    if (!token_.empty()) request.headers.push_back("Authorization: Bearer " + token_);
    return request;
  }

  // A data set that was renamed redirects.
  Request ask(const std::string& question) const {
    Request request = about(fmt::format("api/{}/{}", name_, question), api_limit_);
    request.redirect = std::make_shared<Redirect>();
    return request;
  }

  std::string code_in(const Response& response) const override {
    return percent_encoded(response.header("x-error-code")).substr(0, 64);
  }

  std::string access_advice() const override {
    return token_.empty()
               ? "Check the name. If the data set is private or gated, set HF_TOKEN"
               : "Check the name and HF_TOKEN, and accept the data set's terms on its page";
  }

  [[noreturn]] static void fail_answer() {
    fail<StorageError>("the server's answer is not the Hub's. Check HF_ENDPOINT");
  }

  std::string endpoint_ = variable({"HF_ENDPOINT"}).value_or("https://huggingface.co");
  std::string token_ = find_hub_token();
  std::string name_;  // "datasets/owner/name"
  std::shared_ptr<RateLimit> api_limit_ = std::make_shared<RateLimit>();
  std::shared_ptr<RateLimit> files_limit_ = std::make_shared<RateLimit>();
  std::string commit_;
  PerProcess<Redirects> redirects_;
};

}  // namespace

std::shared_ptr<const Bucket> hub_repository(const Url& url) {
  return std::make_shared<HubRepository>(url);
}

}  // namespace infeed
