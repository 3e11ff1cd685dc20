// Amazon S3 and the servers that speak its protocol.

#include <pugixml.hpp>

#include <mutex>

#include "base/fail.h"
#include "storage/remote/aws_credentials.h"
#include "storage/remote/bucket.h"

namespace infeed {
namespace {

class S3 final : public Bucket {
 public:
  explicit S3(const Url& url)
      : Bucket(url),
        name_(url.host),
        endpoint_(profile_.endpoint("s3")),
        credentials_([profile = profile_] { return find_aws_credentials(profile); }) {
    if (!endpoint_.empty() && !is_url(endpoint_)) endpoint_ = "http://" + endpoint_;
  }

  Request to_read(const RemoteObject& object) const override {
    Request request = about(percent_encoded(object.key, "/"));
    if (!object.revision.empty()) request.headers.push_back("If-Match: " + object.revision);
    return request;
  }

  Request to_write(const RemoteObject& object, std::string content) const override {
    Request request = about(percent_encoded(object.key, "/"));
    request.method = "PUT";
    request.headers.emplace_back("Content-Type: application/octet-stream");
    request.body = std::move(content);
    return request;
  }

  std::string revision_in(const Response& response) const override {
    return quoted(response.header("etag"));
  }

  // The names are sorted, as the signature needs them.
  Request to_list(const PageRequest& wanted) const override {
    const auto& [prefix, one_level, page, after] = wanted;
    return about("?" + form_of({{"continuation-token", page},
                                {"delimiter", one_level ? "/" : ""},
                                {"encoding-type", "url"},
                                {"list-type", "2"},
                                {"prefix", prefix},
                                {"start-after", page.empty() ? after : ""}}));
  }

  Page page_in(const Response& response) const override {
    const std::string& body = response.body;
    pugi::xml_document document;
    const bool parsed = document.load_buffer(body.data(), body.size());
    const pugi::xml_node result = document.child("ListBucketResult");
    Page page{.items = {}, .folders = {}, .next = result.child_value("NextContinuationToken")};
    if (!parsed || !result || (result.child("IsTruncated").text().as_bool() && page.next.empty()))
      fail<StorageError>("the server's answer is no S3 listing. Check AWS_ENDPOINT_URL");
    const bool encoded = std::string_view(result.child_value("EncodingType")) == "url";
    const auto name = [&](const char* text) { return encoded ? percent_decoded(text) : text; };
    for (const pugi::xml_node item : result.children("Contents")) {
      page.items.push_back({name(item.child_value("Key")), item.child("Size").text().as_llong(),
                            quoted(item.child_value("ETag"))});
    }
    for (const pugi::xml_node folder : result.children("CommonPrefixes"))
      page.folders.push_back(name(folder.child_value("Prefix")));
    return page;
  }

  bool learns_from(const Response& response) const override {
    if (response.ok()) return false;
    std::string told = response.header("x-amz-bucket-region");
    if (told.empty()) told = part_of_error(response, "Region");
    if (told.empty() || percent_encoded(told) != told) return false;
    if (told.find('.') != std::string::npos) return false;
    const std::scoped_lock lock(guard_->mutex);
    region_ = told;
    return true;
  }

 private:
  struct Guard {
    std::mutex mutex;
  };

  // Some servers leave the quotes out of their listings.
  static std::string quoted(const std::string& tag) {
    return tag.empty() || tag.ends_with('"') ? tag : fmt::format("\"{}\"", tag);
  }

  static std::string part_of_error(const Response& response, const char* name) {
    pugi::xml_document document;
    document.load_buffer(response.body.data(), response.body.size());
    return document.child("Error").child_value(name);
  }

  // As in botocore, other servers than Amazon's have the bucket in the path unless the profile says
  // otherwise. A name with a dot would not fit the certificate as part of the host's.
  std::string address_in(const std::string& region) const {
    const std::string style = profile_["s3.addressing_style"];
    const bool is_in_host =
        (endpoint_.empty() ? style != "path" : style == "virtual") &&
        name_.find_first_of("._ABCDEFGHIJKLMNOPQRSTUVWXYZ") == std::string::npos;
    std::string server = endpoint_.empty() ? "https://s3." + aws_domain(region) : endpoint_;
    return is_in_host ? server.insert(server.find("://") + 3, name_ + ".") : server + "/" + name_;
  }

  Request about(const std::string& target) const {
    std::unique_lock lock(guard_->mutex);
    const std::string region = region_;
    lock.unlock();
    Request request{.url = fmt::format("{}/{}", address_in(region), target),
                    .retry_policy = retry_policy_};
    const Credentials credentials = credentials_.get();
    if (!credentials.origin.empty())
      request.aws_signer = {credentials.access_key, credentials.secret_key, credentials.token,
                            region};
    return request;
  }

  std::string code_in(const Response& response) const override {
    return percent_encoded(part_of_error(response, "Code")).substr(0, 64);
  }

  std::string access_advice() const override {
    const std::string origin = credentials_.get().origin;
    if (origin.empty())
      return "No credentials were found. Run `aws configure`, or set AWS_ACCESS_KEY_ID and its kin";
    return fmt::format("The credentials from {} need s3:GetObject and s3:ListBucket", origin);
  }

  const AwsProfile profile_;
  std::string name_;
  std::string endpoint_;
  FreshCredentials credentials_;
  PerProcess<Guard> guard_;
  mutable std::string region_ = profile_.region();
};

}  // namespace

std::shared_ptr<const Bucket> s3_bucket(const Url& url) { return std::make_shared<S3>(url); }

}  // namespace infeed
