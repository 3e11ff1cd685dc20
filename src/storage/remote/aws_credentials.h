#pragma once

#include "storage/remote/aws_profile.h"
#include "storage/remote/credentials.h"

namespace infeed {

// In the order of AWS's own tools, and last from botocore. Throws StorageError.
Credentials find_aws_credentials(const AwsProfile& profile);

}  // namespace infeed
