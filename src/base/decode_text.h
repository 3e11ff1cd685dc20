#pragma once

#include <iconv.h>

#include <string>
#include <string_view>

#include "base/handle.h"

namespace infeed {

// From an encoding to UTF-8. One thread at a time.
class TextDecoder {
 public:
  // By one of iconv's names. Throws ConfigError.
  explicit TextDecoder(const std::string& encoding);

  // Appends the text up to the first character that is invalid or cut off, and gives how many
  // bytes that took.
  std::size_t decode(std::string_view bytes, std::string& utf8);

 private:
  Handle<void, ::iconv_close> converter_;
};

}  // namespace infeed
