// WebDataset: a tar archive (POSIX ustar, with GNU's and pax's extensions) whose members of one
// name, up to its first dot, are a record.
//
// A record's notes are a u32 count, that many `Part`s, and its key.

#include <algorithm>
#include <array>
#include <charconv>
#include <numeric>
#include <optional>
#include <unordered_map>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "base/utf8.h"
#include "base/words.h"
#include "dataset/formats/column_set.h"
#include "dataset/formats/formats.h"

namespace infeed {
namespace {

constexpr std::int64_t kBlock = 512;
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
         sum(as_bytes(header.substr(0, kBlock))) - sum(as_bytes(field)) + 8 * ' ';
}

struct TarMember {
  std::string name{};
  std::string link{};
  std::int64_t size = -1;
  std::int64_t offset = 0;
  char type = 0;
};

// Gives the members, each with what the extension headers before it say.
class MemberWalker {
 public:
  explicit MemberWalker(Window& window) : window_(window) {}

  std::optional<TarMember> next() {
    TarMember member;
    while (const std::optional<std::string_view> header = next_header()) {
      const char type = (*header)[156];
      const bool extension = std::string_view("LKxg").find(type) != std::string_view::npos;
      const std::int64_t size = extension || member.size < 0
                                    ? number_field(header->substr(124, 12)).value_or(-1)
                                    : member.size;
      if (size < 0 || (extension && size > kLargestExtension)) fail_corrupt();
      if (!extension) complete(*header, member);
      const bool has_data = type < '1' || type > '6';
      member.offset = at_ + kBlock;
      if (has_data && size > window_.size() - member.offset) fail_truncated();
      at_ = member.offset + (has_data ? round_up(size, kBlock) : 0);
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

 private:
  // It reads on past blocks of zeros, since archives get joined with cat.
  std::optional<std::string_view> next_header() {
    for (bool ended = false;; ended = true, at_ += kBlock) {
      const std::string_view header = window_.from(at_, kBlock).substr(0, kBlock);
      const bool zeros = header.find_first_not_of('\0') == std::string_view::npos;
      if (ended && zeros && header.size() < kBlock) return std::nullopt;
      if (header.size() < kBlock) fail_truncated();
      if (zeros) continue;
      if (!has_checksum(header)) fail_corrupt();
      return header;
    }
  }

  static void complete(std::string_view header, TarMember& member) {
    member.type = header[156];
    if (member.link.empty()) member.link = text_field(header.substr(157, 100));
    if (!member.name.empty()) return;
    const bool posix = text_field(header.substr(257, 6)) == "ustar";
    const std::string_view prefix = posix ? text_field(header.substr(345, 155)) : "";
    member.name =
        fmt::format("{}{}{}", prefix, prefix.empty() ? "" : "/", text_field(header.substr(0, 100)));
  }

  // Entries are "<length> <key>=<value>\n".
  void read_pax(std::string_view data, TarMember& member) const {
    while (!text_field(data).empty()) {
      std::size_t length = 0;
      const std::size_t digits =
          std::from_chars(data.begin(), data.end(), length).ptr - data.begin();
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

  std::string whereabouts() const {
    return last_name_.empty() ? "at its start" : "after the member " + excerpt(last_name_);
  }

  [[noreturn]] void fail_truncated() const {
    fail<DataError>(
        "the archive is truncated {}: it ends after {}, without its end marker. Copy or download "
        "it again",
        whereabouts(), counted(window_.size(), "byte"));
  }

  [[noreturn]] void fail_corrupt() const {
    fail<DataError>(
        "the archive is corrupt {}: byte {} begins no valid tar header. Copy or download it again",
        whereabouts(), with_commas(at_));
  }

  Window& window_;
  std::int64_t at_ = 0;
  std::string last_name_;
};

struct Part {
  std::int64_t column;
  std::int64_t offset;
  std::int64_t size;
};

// Joins members into records, whether they are adjacent or not.
class Grouper {
 public:
  Grouper() { columns_.add("__key__"); }

  void add(const TarMember& member) {
    const std::size_t base = member.name.rfind('/') + 1;
    const std::size_t dot = member.name.find('.', base);
    const bool is_system_file =
        dot == base || member.name.starts_with("__MACOSX/") || member.name.starts_with("__meta__");
    if (is_system_file || dot == std::string::npos) return;
    const std::string key = member.name.substr(0, dot);
    const Part part{columns_.add(lower_case(member.name.substr(dot + 1))), member.offset,
                    member.size};

    std::size_t& index = indices_.try_emplace(key, records_.size()).first->second;
    if (index < records_.size() &&
        std::ranges::count(records_[index].parts, part.column, &Part::column) != 0) {
      if (index + 1 == records_.size()) {
        fail<DataError>("it has the member {} twice in a row. Pack it again with one",
                        excerpt(member.name));
      }
      index = records_.size();
    }
    if (index == records_.size()) records_.push_back({key, {}});
    records_[index].parts.push_back(part);
  }

  std::size_t column_count() const { return columns_.names().size(); }

  IndexDraft finish() const {
    IndexDraft draft{.starts = {0}, .columns = columns_.names()};
    for (const auto& [key, parts] : records_) {
      draft.notes += as_text(bytes_of(static_cast<std::uint32_t>(parts.size())));
      for (const Part& part : parts) draft.notes += as_text(bytes_of(part));
      draft.starts.push_back(std::ssize(draft.notes += key));
    }
    return draft;
  }

 private:
  struct Group {
    std::string key;
    std::vector<Part> parts;
  };

  ColumnSet columns_;
  std::vector<Group> records_;
  std::unordered_map<std::string, std::size_t> indices_;
};

Bytes parts_of(const Located& record) {
  return record.notes.subspan(record.start + 4,
                              load<std::uint32_t>(&record.notes[record.start]) * sizeof(Part));
}

std::string_view key_of(const Located& record) {
  return as_text(
      record.notes.first(record.end).subspan(record.start + 4 + parts_of(record).size()));
}

std::optional<Part> part_of(const Located& record, int column) {
  const Bytes parts = parts_of(record);
  for (std::size_t at = 0; at < parts.size(); at += sizeof(Part)) {
    if (const auto part = load<Part>(&parts[at]); part.column == column) return part;
  }
  return std::nullopt;
}

class TarReader final : public RecordReader {
 public:
  void load(const Located& /*record*/) override {}

  void get(const Located& record, const Wanted& wanted, Datum& out) override {
    if (wanted.column == 0) return out.set_text(key_of(record));
    const std::optional<Part> part = part_of(record, wanted.column);
    if (!part) return out.set_null();
    check_image_bytes(part->size, wanted.max_bytes);
    record.shard.read(part->offset, out.storage.reset(part->size));
    interpret(record.columns[wanted.column], out);
  }

 private:
  // By webdataset's rules for these extensions.
  static void interpret(std::string_view column, Datum& out) {
    constexpr std::array<std::string_view, 7> kIntegers{"cls",   "cls2", "class", "count",
                                                        "index", "inx",  "id"};
    const std::string_view extension = column.substr(column.rfind('.') + 1);
    const std::string_view text = as_text(out.storage.view());
    const bool integer = std::ranges::count(kIntegers, extension) != 0;
    if (!integer && extension != "txt" && extension != "text" && extension != "transcript")
      return out.set_bytes(out.storage.view());
    std::array<std::uint8_t, 8> whole{};
    if (const auto number = integer ? parse_number(text) : std::nullopt;
        number && store_number(*number, DType::kInt64, whole.data())) {
      return out.set_number(DType::kInt64, whole);
    }
    if (!is_utf8(text))
      fail<DataError>("its .{} member is text, but {}", column, describe_invalid_utf8(text));
    out.set_text(text);
  }
};

class Tar final : public ShardFormat {
 public:
  using ShardFormat::ShardFormat;

  IndexDraft index(Window& window) const override {
    MemberWalker walker(window);
    Grouper grouper;
    std::unordered_map<std::string, std::pair<std::int64_t, std::int64_t>>
        contents;  // For hard links.
    while (std::optional<TarMember> member = walker.next()) {
      if (member->type == '1' && contents.contains(member->link)) {
        std::tie(member->offset, member->size) = contents[member->link];
      } else if (member->type == '1' || member->type == '2' || member->type == 'S') {
        fail<DataError>(
            "its member {} is a link or a sparse file, without its bytes. Pack it again with `tar "
            "--dereference`",
            excerpt(member->name));
      } else if (member->type != '0' && member->type != '\0' && member->type != '7') {
        continue;
      }
      if (member->size > max_record_bytes_) fail_too_large("the member " + excerpt(member->name));
      contents[member->name] = {member->offset, member->size};
      grouper.add(*member);
      check_column_count(grouper.column_count());
    }
    return grouper.finish();
  }

  std::unique_ptr<RecordReader> make_reader() const override {
    return std::make_unique<TarReader>();
  }
  ByteRange range_of(const Located& record, int column) const override {
    const Part part = part_of(record, column).value_or(Part());
    return {part.offset, part.size};
  }
  std::string location(const Located& record) const override {
    return fmt::format("key '{}'", key_of(record));
  }
};

}  // namespace

bool begins_tar(std::string_view head) {
  return head.size() >= kBlock && head[0] != '\0' && has_checksum(head);
}

std::unique_ptr<ShardFormat> tar_format(const OpenOptions& options) {
  return std::make_unique<Tar>(options);
}

}  // namespace infeed
