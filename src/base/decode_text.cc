#include "base/decode_text.h"

#include <cstdint>

#include "base/fail.h"
#include "base/words.h"

namespace infeed {

TextDecoder::TextDecoder(const std::string& encoding) {
  iconv_t opened = ::iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(opened) == -1) {
    fail<ConfigError>("encoding {} is not known. `iconv --list` shows those that are.",
                      excerpt(encoding));
  }
  converter_.reset(opened);
}

std::size_t TextDecoder::decode(std::string_view bytes, std::string& utf8) {
  constexpr std::size_t kMostBytesForOne = 4;
  std::size_t in_left = bytes.size();
  std::size_t out_left = kMostBytesForOne * bytes.size();
  utf8.resize(utf8.size() + out_left);
  char* in = const_cast<char*>(bytes.data());
  char* out = utf8.data() + utf8.size() - out_left;
  ::iconv(converter_.get(), &in, &in_left, &out, &out_left);
  utf8.resize(utf8.size() - out_left);
  return bytes.size() - in_left;
}

}  // namespace infeed
