// Google Cloud Storage, by its JSON API.

#include <simdjson.h>

#include "base/environment.h"
#include "base/fail.h"
#include "storage/remote/bucket.h"
#include "storage/remote/google_credentials.h"

namespace infeed {
namespace {

// The emulator's variable is that of Google's libraries, and the other is gcloud's.
std::string find_endpoint() {
  std::string endpoint =
      variable({"STORAGE_EMULATOR_HOST", "CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE"})
          .value_or("https://storage.googleapis.com");
  endpoint = endpoint.substr(0, endpoint.find("/storage/v1"));
  while (endpoint.ends_with('/')) endpoint.pop_back();
  return is_url(endpoint) ? endpoint : "http://" + endpoint;
}

class Gcs final : public Bucket {
 public:
  explicit Gcs(const Url& url)
      : Bucket(url),
        objects_(fmt::format("/storage/v1/b/{}/o", url.host)),
        credentials_([emulated = variable({"STORAGE_EMULATOR_HOST"}).has_value()] {
          return emulated ? Credentials() : find_google_credentials();
        }) {}

  // Unless gzip is accepted, an object that is stored so is inflated, and its ranges are ignored.
  Request to_read(const RemoteObject& object) const override {
    Request request =
        about(fmt::format("/download{}/{}?{}", objects_, percent_encoded(object.key),
                          form_of({{"alt", "media"}, {"ifGenerationMatch", object.revision}})));
    request.headers.emplace_back("Accept-Encoding: gzip");
    return request;
  }

  Request to_write(const RemoteObject& object, std::string content) const override {
    Request request = about(fmt::format("/upload{}?{}", objects_,
                                        form_of({{"uploadType", "media"}, {"name", object.key}})));
    request.method = "POST";
    request.headers.emplace_back("Content-Type: application/octet-stream");
    request.body = std::move(content);
    return request;
  }

  std::string revision_in(const Response& response) const override {
    return response.header("x-goog-generation");
  }

  Request to_list(const PageRequest& wanted) const override {
    const auto& [prefix, one_level, page, after] = wanted;
    return about(objects_ + "?" +
                 form_of({{"prefix", prefix},
                          {"delimiter", one_level ? "/" : ""},
                          {"pageToken", page},
                          {"startOffset", after},
                          {"fields", "items(name,size,generation),prefixes,nextPageToken"}}));
  }

  Page page_in(const Response& response) const override {
    try {
      simdjson::dom::parser parser;
      Page page;
      for (const auto [name, value] : simdjson::dom::object(parser.parse(response.body))) {
        if (name == "nextPageToken" && !value.is_null()) page.next = std::string_view(value);
        if (name == "prefixes") {
          for (const std::string_view folder : value) page.folders.emplace_back(folder);
        }
        if (name == "items") {
          for (const simdjson::dom::element item : value) page.items.push_back(item_of(item));
        }
      }
      return page;
    } catch (const simdjson::simdjson_error&) {
      fail<StorageError>("the server's answer is no listing of Cloud Storage. Check the endpoint");
    }
  }

 private:
  // Its 64-bit numbers come as text.
  static Page::Item item_of(simdjson::dom::element item) {
    const auto size = whole_text_as<std::int64_t>(std::string_view(item["size"]));
    if (!size) throw simdjson::simdjson_error(simdjson::NUMBER_ERROR);
    return {std::string(item["name"]), *size, std::string(item["generation"])};
  }

  Request about(const std::string& target) const {
    Request request{.url = endpoint_ + target, .retry_policy = retry_policy_};
    if (const std::string token = credentials_.get().token; !token.empty())
      request.headers.push_back("Authorization: Bearer " + token);
    return request;
  }

  std::string access_advice() const override {
    const std::string origin = credentials_.get().origin;
    if (origin.empty()) {
      return "No credentials were found. Run `gcloud auth application-default login`, or set "
             "GOOGLE_APPLICATION_CREDENTIALS";
    }
    return fmt::format("The credentials from {} need the role Storage Object Viewer", origin);
  }

  std::string endpoint_ = find_endpoint();
  std::string objects_;
  FreshCredentials credentials_;
};

}  // namespace

std::shared_ptr<const Bucket> gcs_bucket(const Url& url) { return std::make_shared<Gcs>(url); }

}  // namespace infeed
