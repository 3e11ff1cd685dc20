#pragma once

#include <string>

#include "storage/remote/credentials.h"

namespace infeed {

// The chosen profile of ~/.aws/config and ~/.aws/credentials, with the `[services]` section that it
// names. A setting that is indented below `s3 =` has a name such as "s3.addressing_style".
struct AwsProfile : Settings {
  // Throws ConfigError if AWS_PROFILE, or the profile's `services`, names no section.
  AwsProfile();

  std::string region() const;

  // Of a service such as "s3" or "sts". Empty unless it is another than Amazon's own.
  std::string endpoint(const std::string& service) const;
};

// "eu-west-1.amazonaws.com"
std::string aws_domain(const std::string& region);

}  // namespace infeed
