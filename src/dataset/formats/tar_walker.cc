#include "dataset/formats/tar_walker.h"

#include <charconv>
#include <numeric>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "base/words.h"

namespace infeed {
namespace {

constexpr std::int64_t kLargestExtension = 1 << 20;  // Of a long name or a pax header.

std::string_view text_field(std::string_view field) { return field.substr(0, field.find('\0')); }

// Octal, or GNU's base 256 for what does not fit.
std::optional<std::int64_t> number_field(std::string_view field) {
  std::int64_t number = 0;
  if (field[0] == '\x80') {
    for (const char byte : field.substr(1)) {
      if (number >> 52 != 0) return std::nullopt;
      number = number << 8 | static_cast<unsigned char>(byte);
    }
    return number;
  }
  field = trimmed(text_field(field));
  const bool valid =
      std::from_chars(field.begin(), field.end(), number, 8).ptr == field.end() && number >= 0;
  return valid ? std::optional(number) : std::nullopt;
}

bool has_checksum(std::string_view header) {
  const auto sum = [](Bytes bytes) { return std::accumulate(bytes.begin(), bytes.end(), 0); };
  const std::string_view field = header.substr(148, 8);
  return number_field(field) ==
         sum(as_bytes(header.substr(0, kTarBlock))) - sum(as_bytes(field)) + 8 * ' ';
}

void complete_member(std::string_view header, TarMember& member) {
  member.type = header[156];
  if (member.link.empty()) member.link = text_field(header.substr(157, 100));
  if (!member.name.empty()) return;
  const bool posix = text_field(header.substr(257, 6)) == "ustar";
  const std::string_view prefix = posix ? text_field(header.substr(345, 155)) : "";
  member.name =
      fmt::format("{}{}{}", prefix, prefix.empty() ? "" : "/", text_field(header.substr(0, 100)));
}

}  // namespace

bool begins_tar(std::string_view head) {
  return head.size() >= kTarBlock && head[0] != '\0' && has_checksum(head);
}

std::optional<TarMember> TarWalker::next() {
  TarMember member{.start = at_};
  while (const std::optional<std::string_view> header = next_header()) {
    const char type = (*header)[156];
    const bool extension = std::string_view("LKxg").find(type) != std::string_view::npos;
    const std::int64_t size = extension || member.size < 0
                                  ? number_field(header->substr(124, 12)).value_or(-1)
                                  : member.size;
    if (size < 0 || (extension && size > kLargestExtension)) fail_corrupt();
    if (!extension) complete_member(*header, member);
    const bool has_data = type < '1' || type > '6';
    member.offset = at_ + kTarBlock;
    if (has_data && size > window_.size() - member.offset) return stop_short();
    at_ = member.offset + (has_data ? round_up(size, kTarBlock) : 0);
    if (!extension) {
      member.size = size;
      last_name_ = member.name;
      return member;
    }
    const std::string_view data = window_.from(member.offset, size).substr(0, size);
    if (type == 'L') member.name = text_field(data);
    if (type == 'K') member.link = text_field(data);
    if (type == 'x') read_pax(data, member);
  }
  return std::nullopt;
}

// It reads on past blocks of zeros, since archives get joined with cat.
std::optional<std::string_view> TarWalker::next_header() {
  for (bool ended = false;; ended = true, at_ += kTarBlock) {
    const std::string_view header = window_.from(at_, kTarBlock).substr(0, kTarBlock);
    const bool zeros = header.find_first_not_of('\0') == std::string_view::npos;
    if (header.size() < kTarBlock) {
      const bool may_end = stretch_.ends_file ? ended && zeros : at_ == window_.size();
      return may_end ? std::nullopt : std::optional<std::string_view>(stop_short());
    }
    if (zeros) continue;
    if (!has_checksum(header)) fail_corrupt();
    return header;
  }
}

// Entries are "<length> <key>=<value>\n".
void TarWalker::read_pax(std::string_view data, TarMember& member) const {
  while (!text_field(data).empty()) {
    std::size_t length = 0;
    const std::size_t digits = std::from_chars(data.begin(), data.end(), length).ptr - data.begin();
    if (length < digits + 2 || length > data.size()) fail_corrupt();
    const std::string_view entry = data.substr(digits + 1, length - digits - 2);
    const std::string_view value = entry.substr(entry.find('=') + 1);
    if (entry.starts_with("path=")) member.name = value;
    if (entry.starts_with("linkpath=")) member.link = value;
    if (entry.starts_with("size=")) std::from_chars(value.begin(), value.end(), member.size);
    if (entry.starts_with("GNU.sparse"))
      fail<DataError>("it has sparse members. Pack it again without --sparse");
    data.remove_prefix(length);
  }
}

std::nullopt_t TarWalker::stop_short() {
  if (stretch_.ends_file) {
    fail<DataError>(
        "the archive is truncated {}: it ends after {}, without its end marker. Copy or download "
        "it again",
        whereabouts(), counted(stretch_.offset + window_.size(), "byte"));
  }
  stopped_short_ = true;
  return std::nullopt;
}

std::string TarWalker::whereabouts() const {
  if (!last_name_.empty()) return "after the member " + excerpt(last_name_);
  return stretch_.offset == 0 ? "at its start" : "after byte " + with_commas(stretch_.offset);
}

void TarWalker::fail_corrupt() const {
  fail<DataError>(
      "the archive is corrupt {}: byte {} begins no valid tar header. Copy or download it again",
      whereabouts(), with_commas(stretch_.offset + at_));
}

}  // namespace infeed
