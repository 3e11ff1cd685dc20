#include "storage/remote/google_credentials.h"

#include <openssl/evp.h>
#include <openssl/pem.h>

#include <nlohmann/json.hpp>

#include <algorithm>
#include <ctime>

#include "base/bytes.h"
#include "base/environment.h"
#include "base/fail.h"
#include "base/handle.h"
#include "base/words.h"
#include "storage/remote/url.h"

namespace infeed {
namespace {

constexpr int kTokenSeconds = 3600;

std::string base64_for_urls(std::string_view bytes) {
  std::string text(bytes.size() / 3 * 4 + 5, '\0');
  text.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()), as_bytes(bytes).data(),
                              static_cast<int>(bytes.size())));
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  std::erase(text, '=');
  return text;
}

// RS256.
std::string signature_of(std::string_view text, const std::string& pem, const std::string& origin) {
  const Handle<BIO, BIO_free> reader(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())));
  std::string no_password;  // Or OpenSSL would ask for one on the terminal.
  const Handle<EVP_PKEY, EVP_PKEY_free> key(
      PEM_read_bio_PrivateKey(reader.get(), nullptr, nullptr, no_password.data()));
  const Handle<EVP_MD_CTX, EVP_MD_CTX_free> context(EVP_MD_CTX_new());
  std::string signature(2048, '\0');
  std::size_t size = signature.size();
  if (!key || EVP_DigestSignInit(context.get(), nullptr, EVP_sha256(), nullptr, key.get()) != 1 ||
      EVP_DigestSign(context.get(), reinterpret_cast<unsigned char*>(signature.data()), &size,
                     as_bytes(text).data(), text.size()) != 1) {
    fail_credentials(origin, "its private key is damaged");
  }
  return signature.substr(0, size);
}

std::string signed_claims(const Settings& key, const std::string& audience,
                          const std::string& origin) {
  const std::time_t now = std::time(nullptr);
  const nlohmann::json claims{{"iss", key["client_email"]},
                              {"aud", audience},
                              {"iat", now},
                              {"exp", now + kTokenSeconds},
                              {"scope", "https://www.googleapis.com/auth/devstorage.read_write"}};
  const std::string text =
      base64_for_urls(R"({"alg":"RS256","typ":"JWT"})") + "." + base64_for_urls(claims.dump());
  return text + "." + base64_for_urls(signature_of(text, key["private_key"], origin));
}

Credentials token_in(const Settings& answer, const std::string& origin) {
  if (answer["access_token"].empty()) fail_credentials(origin, "the answer has no token");
  return {.origin = origin,
          .token = answer["access_token"],
          .seconds_left = whole_text_as<double>(answer["expires_in"]).value_or(kTokenSeconds)};
}

// Federation and impersonation. gcloud does not tell how long its token lasts.
Credentials from_google_tools(const std::string& path) {
  const std::string command = "gcloud auth application-default print-access-token";
  try {
    return {.origin = path, .token = output_of(command, "`" + command + "`"), .seconds_left = 600};
  } catch (const StorageError&) {
    const Settings answer = ask_python_library("google", "google-auth");
    if (answer.values.empty()) throw;
    return token_in(answer, path);
  }
}

Credentials from_file(const std::string& path) {
  const Settings file = Settings::of_json(required_content_of(path), path);
  Request request{
      .url = file["token_uri"].empty() ? "https://oauth2.googleapis.com/token" : file["token_uri"],
      .method = "POST"};
  if (file["type"] == "service_account") {
    request.body = form_of({{"grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"},
                            {"assertion", signed_claims(file, request.url, path)}});
  } else if (file["type"] == "authorized_user") {
    request.body = form_of({{"grant_type", "refresh_token"},
                            {"client_id", file["client_id"]},
                            {"client_secret", file["client_secret"]},
                            {"refresh_token", file["refresh_token"]}});
  } else {
    return from_google_tools(path);
  }
  return token_in(Settings::of_json(answer_to(request, path), path), path);
}

Credentials from_machine() {
  if (lower_case(variable({"NO_GCE_CHECK"}).value_or("")) == "true") return {};
  Request request = to_metadata_server(
      fmt::format("http://{}/computeMetadata/v1/instance/service-accounts/default/token",
                  variable({"GCE_METADATA_HOST"}).value_or("169.254.169.254")),
      "Metadata-Flavor: Google");
  // In a new pod on GKE, the server takes some seconds to come up.
  if (variable({"GCE_METADATA_HOST"}) ||
      content_of("/sys/class/dmi/id/product_name").value_or("").starts_with("Google"))
    request.retry_policy = kWithTokenServers;
  const Response response = perform(request);
  if (response.header("metadata-flavor") != "Google" || response.status == 404) return {};
  const std::string origin = "the machine's service account";
  const std::string json = response.ok() ? response.body : answer_to(request, origin);
  return token_in(Settings::of_json(json, origin), origin);
}

}  // namespace

Credentials find_google_credentials() {
  if (const auto path = variable({"GOOGLE_APPLICATION_CREDENTIALS"})) return from_file(*path);
  const std::string gclouds =
      variable({"CLOUDSDK_CONFIG"}).value_or(variable({"HOME"}).value_or("") + "/.config/gcloud") +
      "/application_default_credentials.json";
  return content_of(gclouds) ? from_file(gclouds) : from_machine();
}

}  // namespace infeed
