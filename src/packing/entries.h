#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "base/bytes.h"

namespace infeed {

// What a field has made of some records in a row: for each, an entry, or the fault that it has. An
// entry is aligned as its words are, if those have up to 32 bits.
class Entries {
 public:
  Entries() = default;

  // Each end is an offset in `data`, doubled, and odd for a fault.
  Entries(std::int64_t first_record, std::span<const std::uint64_t> ends, Bytes data,
          std::shared_ptr<const void> owner)
      : first_record_(first_record), ends_(ends), data_(data), owner_(std::move(owner)) {}

  // It is empty for a fault.
  Bytes operator[](std::int64_t record) const {
    return is_fault(record) ? Bytes() : bytes_of(record);
  }

  std::optional<std::string_view> fault(std::int64_t record) const {
    if (!is_fault(record)) return std::nullopt;
    const std::string_view cause = as_text(bytes_of(record));
    return cause.substr(0, cause.find_last_not_of(' ') + 1);
  }

  std::int64_t bytes() const { return std::ssize(data_); }

 private:
  bool is_fault(std::int64_t record) const { return ends_[record - first_record_] % 2 != 0; }
  Bytes bytes_of(std::int64_t record) const {
    const std::int64_t index = record - first_record_;
    const std::uint64_t begin = index == 0 ? 0 : ends_[index - 1] / 2;
    return data_.subspan(begin, ends_[index] / 2 - begin);
  }

  std::int64_t first_record_ = 0;
  std::span<const std::uint64_t> ends_;
  Bytes data_;
  std::shared_ptr<const void> owner_;
};

// Entries as they are made.
struct EntryList {
  // Of what was added to `data` since the last one.
  void end_entry() { ends.push_back(2 * data.size()); }

  void add_fault(std::string_view cause) {
    data.append(as_bytes(cause));
    std::fill_n(data.extend(-cause.size() % 4), -cause.size() % 4, ' ');
    ends.push_back(2 * data.size() + 1);
  }

  void truncate(std::size_t count) {
    ends.resize(count);
    data.resize(count == 0 ? 0 : ends.back() / 2);
  }

  Entries view(std::int64_t first_record, std::shared_ptr<const void> owner = nullptr) const {
    return {first_record, ends, data.view(), std::move(owner)};
  }

  ByteBuffer data;
  std::vector<std::uint64_t> ends;
};

}  // namespace infeed
