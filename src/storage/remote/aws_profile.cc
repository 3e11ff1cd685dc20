#include "storage/remote/aws_profile.h"

#include <algorithm>
#include <cctype>
#include <sstream>

#include "base/environment.h"
#include "base/fail.h"
#include "base/words.h"

namespace infeed {
namespace {

// Adds the sections of an INI file that have one of these names. Gives whether there is one.
bool add_section(const std::string& path, std::initializer_list<std::string> names,
                 Settings& settings) {
  std::istringstream lines(content_of(path).value_or(""));
  bool inside = false;
  bool found = false;
  std::string parent;  // Such as "s3.", while its indented settings last.
  std::size_t parent_indent = 0;
  for (std::string line; std::getline(lines, line);) {
    const std::string_view text = trimmed(line);
    const std::size_t indent = line.find_first_not_of(" \t");
    const std::size_t equals = text.find('=');
    if (text.starts_with('[')) {
      inside = std::ranges::count(names, trimmed(text.substr(1, text.find(']') - 1))) > 0;
      found = found || inside;
      parent.clear();
    } else if (inside && equals != std::string::npos && text[0] != '#' && text[0] != ';') {
      if (indent <= parent_indent) parent.clear();
      const std::string name = lower_case(trimmed(text.substr(0, equals)));
      const std::string_view value = trimmed(text.substr(equals + 1));
      settings.values[parent + name] = value;
      if (value.empty() && parent.empty()) {
        parent = name + ".";
        parent_indent = indent;
      }
    }
  }
  return found;
}

}  // namespace

AwsProfile::AwsProfile() {
  const std::string name = variable({"AWS_PROFILE", "AWS_DEFAULT_PROFILE"}).value_or("default");
  const std::string folder = variable({"HOME"}).value_or("") + "/.aws/";
  const std::string config = variable({"AWS_CONFIG_FILE"}).value_or(folder + "config");
  const std::string keys =
      variable({"AWS_SHARED_CREDENTIALS_FILE"}).value_or(folder + "credentials");
  const bool configured = add_section(config, {name, "profile " + name}, *this);
  const bool has_keys = add_section(keys, {name, "profile " + name}, *this);
  if (name != "default" && !configured && !has_keys)
    fail<ConfigError>("AWS_PROFILE is '{}', but there is no such profile. Correct it.", name);
  if (const std::string services = (*this)["services"];
      !services.empty() && !add_section(config, {"services " + services}, *this)) {
    fail<ConfigError>(
        "The AWS profile '{}' has services = {}, but {} has no [services {}]. Add it.", name,
        services, config, services);
  }
}

std::string AwsProfile::region() const {
  const std::string region =
      variable({"AWS_REGION", "AWS_DEFAULT_REGION"}).value_or((*this)["region"]);
  return region.empty() ? "us-east-1" : region;
}

std::string AwsProfile::endpoint(const std::string& service) const {
  std::string own_variable = "AWS_ENDPOINT_URL_";
  for (const char letter : service) own_variable += static_cast<char>(std::toupper(letter));
  const std::string own_setting = (*this)[service + ".endpoint_url"];
  std::string url = variable({own_variable.c_str(), "AWS_ENDPOINT_URL"})
                        .value_or(own_setting.empty() ? (*this)["endpoint_url"] : own_setting);
  while (url.ends_with('/')) url.pop_back();
  return url;
}

std::string aws_domain(const std::string& region) {
  return region + (region.starts_with("cn-") ? ".amazonaws.com.cn" : ".amazonaws.com");
}

}  // namespace infeed
