#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

namespace infeed {

bool is_url(std::string_view text);

// In a bucket's URL all after the bucket is the key, as it stands. No URL has a fragment, since a
// `#` can only be meant as part of a name.
struct Url {
  // Throws ConfigError.
  explicit Url(std::string_view text);

  bool is_web() const { return scheme.starts_with("http"); }

  // Without the secrets: "s3://bucket", "https://host:8443"
  std::string origin() const { return scheme + "://" + host; }

  std::string scheme;
  std::string login;  // "user:password"; a secret.
  std::string host;   // Or the bucket, or the Hub's "datasets/owner/name@revision".
  std::string key;    // With no slash before it.
  std::string query;  // A secret, since it may be a signature.
};

// What is left of a query may choose the file, as in "?id=7".
std::string without_signature(std::string_view query);

// With all but letters, digits, "-._~" and `kept` as %XX.
std::string percent_encoded(std::string_view text, std::string_view kept = "");

// Encodes only what no URL may hold, for one that may be encoded already.
std::string made_legal(std::string_view text);

// Of a form's value, where a plus is a space.
std::string percent_decoded(std::string text);

// "a=1&b=2", without those whose values are empty.
std::string form_of(std::initializer_list<std::pair<std::string_view, std::string_view>> values);

}  // namespace infeed
