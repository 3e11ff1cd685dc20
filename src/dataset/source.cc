#include "dataset/source.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/hash.h"
#include "base/random.h"
#include "infeed/error.h"
#include "storage/remote/url.h"

namespace infeed {

std::string worded_for_streams(std::string message) {
  using Wording = std::pair<std::string_view, std::string_view>;
  for (const auto& [old_words, words] :
       {Wording{"raise open(", "raise stream("}, Wording{"ive open() ", "ive stream() "},
        Wording{"Open the data set again", "Call stream() again"}}) {
    if (const std::size_t at = message.rfind(old_words); at != std::string::npos)
      message.replace(at, old_words.size(), words);
  }
  return message;
}

std::string Source::Summary::title() const {
  const std::string name = location.substr(location.rfind('/') + 1);
  return !location.starts_with('/') && !is_url(location) ? "table"
                                                         : name.substr(0, name.find(" and "));
}

std::uint64_t Source::key(std::int64_t record) const {
  return make_key(summary_.fingerprint, record);
}

Version Source::version(const Wanted& wanted, Cursor& cursor) const {
  Datum datum;
  read(wanted, cursor, datum);
  return datum.version_or_hash();
}

void Source::identify_by_content() {
  constexpr std::int64_t kSampled = 64;
  constexpr std::size_t kBytesOfEach = 4096;
  Cursor cursor;
  Datum datum;
  std::uint64_t fingerprint = make_key(summary_.records);
  for (int column = 0; column < std::ssize(summary_.columns); ++column) {
    for (std::int64_t i = 0; i < std::min(kSampled, summary_.records); ++i) {
      try {
        read({i * summary_.records / std::min(kSampled, summary_.records), column}, cursor, datum);
        fingerprint =
            hash(datum.bytes.first(std::min(datum.bytes.size(), kBytesOfEach)), fingerprint);
      } catch (const Error&) {
        fingerprint = make_key(fingerprint);  // It is reported when it is used.
      }
    }
  }
  summary_.fingerprint = fingerprint;
  summary_.identity = fmt::format("memory {:x}", fingerprint);
}

}  // namespace infeed
