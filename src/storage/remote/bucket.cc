#include "storage/remote/bucket.h"

#include "base/fail.h"
#include "base/hash.h"
#include "base/random.h"

namespace infeed {

std::string RemoteObject::path() const { return bucket->origin() + (key.empty() ? "" : "/") + key; }

Version RemoteObject::version() const {
  return make_key(size, hash(revision.empty() ? bucket->commit() : revision),
                  hash(without_signature(query)));
}

void Bucket::fail_with(const Response& response) const {
  const std::string code = code_in(response);
  const std::string cause = response.describe() + (code.empty() ? "" : ", " + code);
  const int status = response.failure.empty() ? response.status : 0;
  if (code == "RequestTimeTooSkewed")
    fail<StorageError>("this machine's clock is wrong ({}). Set it", cause);
  if (code == "InvalidObjectState")
    fail<StorageError>("the object is archived ({}). Restore it", cause);
  if (code.ends_with("Token") || code == "SignatureDoesNotMatch" || code == "InvalidAccessKeyId")
    fail<StorageError>("the credentials are wrong or have expired ({}). Renew them", cause);
  if (status == 400 && response.body.find("equester pays") != std::string::npos)
    fail<StorageError>("the bucket is requester-pays, which infeed cannot read. Copy the data");
  if (status == 401 || status == 403)
    fail<StorageError>("access is denied ({}). {}", cause, access_advice());
  if (status == 404) {
    fail<StorageError>("there is no such {} ({}). Check the name",
                       can_list() ? "bucket or object" : "file", cause);
  }
  if (response.failure.find("cert") != std::string::npos) {
    fail<StorageError>(
        "the server is not trusted ({}). If you know its authority, name that certificate's file "
        "in SSL_CERT_FILE",
        cause);
  }
  if (status / 100 == 3) {
    fail<StorageError>(
        "the server redirects ({}), and credentials never follow. Check the endpoint and the "
        "region",
        cause);
  }
  fail<StorageError>("the request has failed ({}). Check the address and the network{}", cause,
                     response.attempts > 1 ? ", or raise INFEED_RETRY_SECONDS" : "");
}

std::shared_ptr<const Bucket> bucket_at(const Url& url) {
  if (url.is_web()) return web_server(url);
  if (url.scheme == "hf") return hub_repository(url);
  return url.scheme == "s3" ? s3_bucket(url) : gcs_bucket(url);
}

}  // namespace infeed
