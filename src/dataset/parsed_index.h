#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "base/arithmetic.h"
#include "base/bytes.h"
#include "base/mapping.h"
#include "staging/built_once.h"

namespace infeed {

// What one process of a host has parsed of some files, and all of them map. It lasts no longer than
// they do. It is made of arrays of plain structs, which are aligned to 8, and ends with its head.
class ParsedIndex {
 public:
  template <class T>
  struct Part {
    std::uint64_t offset = 0;
    std::uint64_t count = 0;
  };

  class Writer {
   public:
    template <class T>
    Part<T> add(std::span<const T> items) {
      const Part<T> part{round_up(bytes_.size(), alignof(T)), items.size()};
      bytes_.resize(part.offset + items.size_bytes());
      std::ranges::copy(std::as_bytes(items),
                        reinterpret_cast<std::byte*>(bytes_.data() + part.offset));
      return part;
    }

    template <class Head>
    void finish(const Head& head) {
      add<Head>({&head, 1});
    }

   private:
    friend ParsedIndex;

    std::vector<std::uint8_t> bytes_;
  };

  // `name` has all that `parse` depends on. Throws what that does, or StorageError.
  ParsedIndex(std::string_view name, const std::function<void(Writer&)>& parse);

  template <class Head>
  Head head() const {
    return load<Head>(mapping_.get() + size_ - sizeof(Head));
  }
  template <class T>
  std::span<const T> items(Part<T> part) const {
    return {reinterpret_cast<const T*>(bytes(part).data()), part.count};
  }
  template <class T>
  Bytes bytes(Part<T> part) const {
    return {mapping_.get() + BuiltOnce::kContent + part.offset, part.count * sizeof(T)};
  }
  std::string_view text(Part<char> part) const { return as_text(bytes(part)); }

 private:
  BuiltOnce shared_;
  std::int64_t size_;
  Mapping mapping_;
};

}  // namespace infeed
