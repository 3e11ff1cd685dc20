#include "storage/remote/url.h"

#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstring>

#include "base/fail.h"
#include "base/handle.h"
#include "base/words.h"

namespace infeed {
namespace {

bool is_plain(unsigned char letter) { return letter < 0x80 && std::isalnum(letter) != 0; }

std::string owned(char* text) {
  const Handle<char, curl_free> owner(text);
  return text != nullptr ? text : "";
}

// Splits "user:password@host:port". Gives whether it is valid.
bool split_authority(std::string_view authority, Url& url) {
  const std::size_t at = authority.rfind('@') + 1;  // People leave one unescaped in a password.
  url.login = authority.substr(0, std::max<std::size_t>(at, 1) - 1);
  url.host = authority.substr(at);
  const Handle<CURLU, curl_url_cleanup> parsed(curl_url());
  return percent_encoded(url.host, ":[]") == url.host &&
         curl_url_set(parsed.get(), CURLUPART_URL, url.origin().c_str(), 0) == CURLUE_OK;
}

// "datasets/owner/name", with any "@revision". Only those of pull requests and conversions may
// hold a slash that is not encoded.
std::string_view repository_in(std::string_view text) {
  std::size_t end = 0;
  const auto take_parts = [&](int count) {
    for (; count > 0; --count) end = std::min(text.find('/', end + 1), text.size());
    return text.substr(0, end);
  };
  const std::string_view name = take_parts(3).substr(0, text.find('@'));
  if (!name.starts_with("datasets/") || std::ranges::count(name, '/') != 2 || name.ends_with('/') ||
      percent_encoded(name, "/") != name) {
    fail<ConfigError>("An hf:// URL is hf://datasets/owner/name[@revision]/files, not {}.",
                      excerpt(fmt::format("hf://{}", text)));
  }
  const std::string_view revision = text.substr(name.size());
  return take_parts(
      revision.starts_with("@refs/convert/") || revision.starts_with("@refs/pr/") ? 2 : 0);
}

}  // namespace

bool is_url(std::string_view text) {
  const std::size_t end = text.find("://");
  return end != std::string_view::npos && std::ranges::all_of(text.substr(0, end), is_plain);
}

Url::Url(std::string_view text) : scheme(lower_case(text.substr(0, text.find(':')))) {
  if (scheme != "gs" && scheme != "s3" && scheme != "hf" && scheme != "http" && scheme != "https") {
    fail<ConfigError>(
        "infeed reads gs://, s3://, hf://, https:// and http:// URLs, but not {}://. Give a path, "
        "or "
        "mount it.",
        scheme);
  }
  text.remove_prefix(scheme.size() + 3);
  if (const std::size_t mark = text.find('?'); is_web() && mark != std::string_view::npos) {
    query = text.substr(mark + 1);
    text = text.substr(0, mark);
  }
  host = scheme == "hf" ? repository_in(text) : text.substr(0, text.find('/'));
  key = text.substr(std::min(host.size() + 1, text.size()));
  if (scheme == "hf") return;
  if (host.empty() || (is_web() ? !split_authority(text.substr(0, host.size()), *this)
                                : percent_encoded(host) != host)) {
    fail<ConfigError>("A {}:// URL has no valid {} after its slashes. Correct it.", scheme,
                      is_web() ? "host" : "bucket");
  }
}

std::string without_signature(std::string_view query) {
  // Those of S3, Cloud Storage, CloudFront and Azure.
  constexpr std::array<std::string_view, 12> kSigning{"x-amz-",
                                                      "x-goog-",
                                                      "signature=",
                                                      "expires=",
                                                      "awsaccesskeyid=",
                                                      "googleaccessid=",
                                                      "policy=",
                                                      "key-pair-id=",
                                                      "sig=",
                                                      "se=",
                                                      "st=",
                                                      "sv="};
  std::string rest;
  while (!query.empty()) {
    const std::string_view part = query.substr(0, query.find('&'));
    const std::string plain = lower_case(part);
    if (std::ranges::none_of(kSigning, [&](auto name) { return plain.starts_with(name); }))
      (rest += part) += '&';
    query.remove_prefix(std::min(part.size() + 1, query.size()));
  }
  return rest;
}

std::string percent_encoded(std::string_view text, std::string_view kept) {
  std::string encoded;
  while (!text.empty()) {
    const std::string_view run = text.substr(0, text.find_first_of(kept));
    if (!run.empty())
      encoded += owned(curl_easy_escape(nullptr, run.data(), static_cast<int>(run.size())));
    encoded += text.substr(run.size(), 1);
    text.remove_prefix(std::min(run.size() + 1, text.size()));
  }
  return encoded;
}

std::string made_legal(std::string_view text) {
  std::string legal = percent_encoded(text, "/?:@!$&'()*+,;=%");
  for (std::size_t at = 0; (at = legal.find('%', at)) != std::string::npos; ++at) {
    if (std::strspn(&legal[at + 1], "0123456789abcdefABCDEF") < 2) legal.insert(at + 1, "25");
  }
  return legal;
}

std::string percent_decoded(std::string text) {
  std::ranges::replace(text, '+', ' ');
  return owned(curl_easy_unescape(nullptr, text.c_str(), 0, nullptr));
}

std::string form_of(std::initializer_list<std::pair<std::string_view, std::string_view>> values) {
  std::string form;
  for (const auto& [name, value] : values) {
    if (!value.empty())
      form += fmt::format("{}{}={}", form.empty() ? "" : "&", name, percent_encoded(value));
  }
  return form;
}

}  // namespace infeed
