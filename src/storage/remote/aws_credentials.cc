#include "storage/remote/aws_credentials.h"

#include <pugixml.hpp>

#include <cstring>
#include <ctime>

#include "base/environment.h"
#include "base/fail.h"
#include "base/words.h"
#include "storage/remote/url.h"

namespace infeed {
namespace {

// "2026-01-31T12:00:00Z", or with a fraction and an offset.
double seconds_until(const std::string& time) {
  std::tm parts{};
  const char* rest = ::strptime(time.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  if (rest == nullptr) return HUGE_VAL;
  std::tm zone{};
  ::strptime(rest + std::strspn(rest, ".0123456789"), "%z", &zone);
  return std::difftime(::timegm(&parts) - zone.tm_gmtoff, std::time(nullptr));
}

Credentials credentials_in(const Settings& answer, const std::string& origin) {
  if (answer["AccessKeyId"].empty() || answer["SecretAccessKey"].empty())
    fail_credentials(origin, "one of the two keys is missing");
  return {origin, answer["AccessKeyId"], answer["SecretAccessKey"],
          answer["SessionToken"] + answer["Token"], seconds_until(answer["Expiration"])};
}

Credentials from_keys(const std::string& origin, const std::string& key, const std::string& secret,
                      const std::string& token) {
  return credentials_in({{{"AccessKeyId", key}, {"SecretAccessKey", secret}, {"Token", token}}},
                        origin);
}

Credentials from_command(const std::string& command, const std::string& origin) {
  return credentials_in(Settings::of_json(output_of(command, origin), origin), origin);
}

Credentials from_botocore() {
  const Settings answer = ask_python_library("aws", "botocore");
  return answer.values.empty() ? Credentials() : credentials_in(answer, "botocore");
}

// A role to assume, or single sign-on.
Credentials from_aws_tools() {
  try {
    return from_command("aws configure export-credentials", "`aws configure export-credentials`");
  } catch (const StorageError&) {
    if (Credentials found = from_botocore(); !found.origin.empty()) return found;
    throw;
  }
}

// As on EKS.
Credentials from_web_identity(const std::string& token_file, const AwsProfile& profile) {
  const std::string origin = "AWS_WEB_IDENTITY_TOKEN_FILE";
  const std::string endpoint = profile.endpoint("sts");
  const std::string body = answer_to(
      {.url = endpoint.empty() ? "https://sts." + aws_domain(profile.region()) : endpoint,
       .method = "POST",
       .body = form_of({{"Action", "AssumeRoleWithWebIdentity"},
                        {"Version", "2011-06-15"},
                        {"RoleArn", variable({"AWS_ROLE_ARN"}).value_or("")},
                        {"RoleSessionName", variable({"AWS_ROLE_SESSION_NAME"}).value_or("infeed")},
                        {"WebIdentityToken", required_content_of(token_file)}})},
      origin);
  pugi::xml_document document;
  document.load_buffer(body.data(), body.size());
  Settings answer;
  for (const pugi::xml_node part :
       document.document_element().child("AssumeRoleWithWebIdentityResult").child("Credentials"))
    answer.values[part.name()] = part.child_value();
  return credentials_in(answer, origin);
}

// As on ECS, and with EKS Pod Identity.
Credentials from_container(const std::string& url) {
  const std::string origin = "the container's endpoint";
  const auto file = variable({"AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"});
  const std::string token = file ? required_content_of(*file)
                                 : variable({"AWS_CONTAINER_AUTHORIZATION_TOKEN"}).value_or("");
  const std::string body = answer_to(to_metadata_server(url, "Authorization: " + token), origin);
  return credentials_in(Settings::of_json(body, origin), origin);
}

Credentials from_instance() {
  const std::string origin = "the instance's role";
  if (lower_case(variable({"AWS_EC2_METADATA_DISABLED"}).value_or("")) == "true") return {};
  std::string server =
      variable({"AWS_EC2_METADATA_SERVICE_ENDPOINT"}).value_or("http://169.254.169.254");
  if (server.ends_with('/')) server.pop_back();
  Request for_session =
      to_metadata_server(server + "/latest/api/token", "X-aws-ec2-metadata-token-ttl-seconds: 300");
  for_session.method = "PUT";
  for_session.body = "";
  const Response session = perform(for_session);
  if (!session.ok()) return {};

  Request request = to_metadata_server(server + "/latest/meta-data/iam/security-credentials/",
                                       "X-aws-ec2-metadata-token: " + session.body);
  const Response role = perform(request);
  if (role.status == 404) return {};
  request.url += percent_encoded(trimmed(role.body));
  return credentials_in(Settings::of_json(answer_to(request, origin), origin), origin);
}

}  // namespace

Credentials find_aws_credentials(const AwsProfile& profile) {
  if (const auto key = variable({"AWS_ACCESS_KEY_ID"})) {
    return from_keys("AWS_ACCESS_KEY_ID", *key, variable({"AWS_SECRET_ACCESS_KEY"}).value_or(""),
                     variable({"AWS_SESSION_TOKEN"}).value_or(""));
  }
  for (const char* setting : {"role_arn", "sso_session", "sso_start_url", "login_session"}) {
    if (!profile[setting].empty()) return from_aws_tools();
  }
  if (const auto file = variable({"AWS_WEB_IDENTITY_TOKEN_FILE"}))
    return from_web_identity(*file, profile);
  if (!profile["aws_access_key_id"].empty()) {
    return from_keys("the AWS profile", profile["aws_access_key_id"],
                     profile["aws_secret_access_key"], profile["aws_session_token"]);
  }
  if (!profile["credential_process"].empty())
    return from_command(profile["credential_process"], "the profile's credential_process");
  if (const auto path = variable({"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"}))
    return from_container("http://169.254.170.2" + *path);
  if (const auto url = variable({"AWS_CONTAINER_CREDENTIALS_FULL_URI"}))
    return from_container(*url);
  if (Credentials found = from_instance(); !found.origin.empty()) return found;
  try {
    return from_botocore();  // It also knows IMDSv1, and older files.
  } catch (const StorageError&) {
    return {};  // A public bucket needs none.
  }
}

}  // namespace infeed
