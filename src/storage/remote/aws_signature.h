#pragma once

#include <ctime>
#include <string>
#include <vector>

#include "storage/remote/http.h"

namespace infeed {

// The headers that sign a request to S3, by Signature Version 4. libcurl's own signing is not
// used, since its releases 8.14 to 8.18 get a query with a "+" wrong. The URL must be in canonical
// form already: percent-encoded, and with its query sorted.
std::vector<std::string> aws_signature_headers(const Request& request, const AwsSigner& signer,
                                               std::time_t now);

}  // namespace infeed
