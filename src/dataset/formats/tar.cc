// WebDataset: a tar archive whose members of one name, up to its first dot, are a record.
//
// A record's notes are a u32 count, that many `Part`s, and its key.

#include <algorithm>
#include <array>
#include <optional>
#include <unordered_map>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "base/utf8.h"
#include "base/words.h"
#include "dataset/formats/column_set.h"
#include "dataset/formats/tar_walker.h"

namespace infeed {
namespace {

struct Part {
  std::int64_t column;
  std::int64_t offset;
  std::int64_t size;
};

// Of the record that a member is a part of, if any.
std::optional<std::string_view> record_key(const TarMember& member) {
  const std::string_view name = member.name;
  const std::size_t base = name.rfind('/') + 1;
  const std::size_t dot = name.find('.', base);
  const bool is_system_file =
      dot == base || name.starts_with("__MACOSX/") || name.starts_with("__meta__");
  if (is_system_file || dot == std::string_view::npos || member.type == '5') return std::nullopt;
  return name.substr(0, dot);
}

// Joins members into records, whether they are adjacent or not.
class Grouper {
 public:
  Grouper() { columns_.add("__key__"); }

  void add(const TarMember& member) {
    const std::optional<std::string_view> found = record_key(member);
    if (!found) return;
    const std::string key(*found);
    const Part part{columns_.add(lower_case(member.name.substr(key.size() + 1))), member.offset,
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
    if (index + 1 < records_.size() && scattered_.empty()) scattered_ = member.name;
    if (index == records_.size()) records_.push_back({key, {}});
    records_[index].parts.push_back(part);
  }

  std::size_t column_count() const { return columns_.names().size(); }

  // The first member that did not follow the others of its record, if any.
  const std::string& scattered() const { return scattered_; }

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
  std::string scattered_;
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
    interpret(record.columns[wanted.column],
              record.shard.view(part->offset, part->size, out.storage), out);
  }

 private:
  // By webdataset's rules for these extensions.
  static void interpret(std::string_view column, Bytes bytes, Datum& out) {
    constexpr std::array<std::string_view, 7> kIntegers{"cls",   "cls2", "class", "count",
                                                        "index", "inx",  "id"};
    const std::string_view extension = column.substr(column.rfind('.') + 1);
    const std::string_view text = as_text(bytes);
    const bool integer = std::ranges::count(kIntegers, extension) != 0;
    if (!integer && extension != "txt" && extension != "text" && extension != "transcript")
      return out.set_bytes(bytes);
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
    std::any none;
    return split(window, {}, none).index;
  }

  Split split(Window& window, const Stretch& stretch, std::any& /*layout*/) const override {
    TarWalker walker(window, stretch);
    std::vector<TarMember> members;
    std::size_t last_record = 0;  // Its first member.
    std::string last_key;
    while (std::optional<TarMember> member = walker.next()) {
      if (member->size > max_record_bytes_) fail_too_large("the member " + excerpt(member->name));
      if (const auto key = record_key(*member); key && key != last_key)
        std::tie(last_key, last_record) = std::pair(*key, members.size());
      members.push_back(std::move(*member));
    }
    if (stretch.ends_record && walker.stopped_short()) {
      fail<DataError>(
          "a member before byte {} holds a tar archive of its own, so the file cannot be read from "
          "its middle. Compress the files, which are then read from their start",
          with_commas(stretch.offset + window.size()));
    }
    if (stretch.ends_record) return {group(members, stretch), window.size()};
    if (members.empty()) return {};
    const std::int64_t end = members[last_record].start;  // More of that record may follow.
    members.resize(last_record);
    return {group(members, stretch), end};
  }

  bool can_enter(std::string_view /*head*/) const override { return true; }

  // The first member that is found may have lost the header with its name, and the record of the
  // next may have begun before it. So the entry is at the record after that.
  std::optional<std::int64_t> entry(Window& window, const Stretch& stretch) const override {
    std::int64_t at = round_up(stretch.offset, kTarBlock) - stretch.offset;
    while (at < window.size() && !begins_tar(window.from(at, kTarBlock))) at += kTarBlock;
    if (TarWalker walker(window, stretch, at); at < window.size() && walker.next()) {
      std::optional<std::string> first;
      while (const std::optional<TarMember> member = walker.next()) {
        const std::optional<std::string_view> key = record_key(*member);
        if (key && first && key != first) return member->start;
        if (key) first = *key;
      }
    }
    return stretch.ends_file ? std::optional(window.size()) : std::nullopt;
  }

  std::unique_ptr<RecordReader> make_reader() const override {
    return std::make_unique<TarReader>();
  }
  ByteRange range_of(const Located& record, int column) const override {
    const Part part = part_of(record, column).value_or(Part());
    return {part.offset, part.size};
  }
  std::string location_in(const Located& record, const Stretch& /*stretch*/) const override {
    return fmt::format("key '{}'", key_of(record));
  }

 private:
  static IndexDraft group(std::vector<TarMember>& members, const Stretch& stretch) {
    Grouper grouper;
    std::unordered_map<std::string_view, const TarMember*> files;  // For hard links.
    for (TarMember& member : members) {
      if (const auto target = files.find(member.link);
          member.type == '1' && target != files.end()) {
        member.offset = target->second->offset;
        member.size = target->second->size;
      } else if (member.type == '1' || member.type == '2' || member.type == 'S') {
        fail<DataError>(
            "its member {} is a link or a sparse file, without its bytes. Pack it again with `tar "
            "--dereference` and --hard-dereference",
            excerpt(member.name));
      } else if (member.type != '0' && member.type != '\0' && member.type != '7') {
        continue;
      }
      files[member.name] = &member;
      grouper.add(member);
      check_column_count(grouper.column_count());
    }
    if (!stretch.is_whole_file() && !grouper.scattered().empty()) {
      fail<DataError>(
          "its member {} is apart from the others of its record, which a stream cannot join. Pack "
          "it again with `tar --sort=name`",
          excerpt(grouper.scattered()));
    }
    return grouper.finish();
  }
};

}  // namespace

std::unique_ptr<ShardFormat> tar_format(const OpenOptions& options) {
  return std::make_unique<Tar>(options);
}

}  // namespace infeed
