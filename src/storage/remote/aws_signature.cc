#include "storage/remote/aws_signature.h"

#include <fmt/chrono.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include <array>
#include <map>

#include "base/bytes.h"

namespace infeed {
namespace {

using Sha256 = std::array<std::uint8_t, 32>;

Sha256 sha256(std::string_view text) {
  Sha256 digest{};
  EVP_Digest(text.data(), text.size(), digest.data(), nullptr, EVP_sha256(), nullptr);
  return digest;
}

Sha256 hmac(std::span<const std::uint8_t> key, std::string_view text) {
  Sha256 digest{};
  HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), as_bytes(text).data(), text.size(),
       digest.data(), nullptr);
  return digest;
}

std::string in_hex(const Sha256& digest) { return fmt::format("{:02x}", fmt::join(digest, "")); }

// Cuts the text at the first `mark`, and gives what was before it.
std::string_view take_until(std::string_view& text, char mark) {
  const std::string_view before = text.substr(0, text.find(mark));
  text.remove_prefix(before.size());
  return before;
}

}  // namespace

std::vector<std::string> aws_signature_headers(const Request& request, const AwsSigner& signer,
                                               std::time_t now) {
  std::string_view rest = std::string_view(request.url).substr(request.url.find("://") + 3);
  const std::string_view host = take_until(rest, '/');
  const std::string_view path = take_until(rest, '?');
  const std::string_view query = rest.substr(rest.empty() ? 0 : 1);
  const std::string time = fmt::format("{:%Y%m%dT%H%M%SZ}", fmt::gmtime(now));
  const std::string day = time.substr(0, 8);

  std::map<std::string_view, std::string_view> signed_headers{
      {"host", host}, {"x-amz-content-sha256", "UNSIGNED-PAYLOAD"}, {"x-amz-date", time}};
  if (!signer.session_token.empty()) signed_headers["x-amz-security-token"] = signer.session_token;
  std::vector<std::string> headers;
  std::vector<std::string_view> names;
  std::string lines;
  for (const auto& [name, value] : signed_headers) {
    headers.push_back(fmt::format("{}: {}", name, value));
    names.push_back(name);
    lines += fmt::format("{}:{}\n", name, value);
  }

  const std::string canonical = fmt::format("{}\n{}\n{}\n{}\n{}\nUNSIGNED-PAYLOAD", request.method,
                                            path, query, lines, fmt::join(names, ";"));
  const std::string scope = fmt::format("{}/{}/s3/aws4_request", day, signer.region);
  Sha256 key = hmac(as_bytes("AWS4" + signer.secret_key), day);
  for (const char* part : {signer.region.c_str(), "s3", "aws4_request"}) key = hmac(key, part);
  const Sha256 signature = hmac(
      key, fmt::format("AWS4-HMAC-SHA256\n{}\n{}\n{}", time, scope, in_hex(sha256(canonical))));
  headers.push_back(fmt::format(
      "Authorization: AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={}",
      signer.access_key, scope, fmt::join(names, ";"), in_hex(signature)));
  return headers;
}

}  // namespace infeed
