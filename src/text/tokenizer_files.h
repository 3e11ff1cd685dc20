#pragma once

#include <memory>
#include <string_view>

#include "text/tokenizer.h"

// Both throw ConfigError with the cause, for the caller to add the file.
namespace infeed::text {

std::shared_ptr<Tokenizer> read_vocabulary(std::string_view text, bool lowercase);

// Without an encoder it makes a native one, or throws NeedsPython for a setting that those lack.
std::shared_ptr<Tokenizer> read_tokenizer_json(std::string_view text,
                                               std::unique_ptr<const Encoder> encoder = nullptr);

}  // namespace infeed::text
