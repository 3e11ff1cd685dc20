#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"

namespace infeed::text {

// Copies of some texts, end to end.
class TextList {
 public:
  void add(std::string_view text) { ends_.push_back(bytes_.append(text).size()); }
  void truncate(std::size_t count) {
    ends_.resize(count);
    bytes_.resize(count == 0 ? 0 : ends_.back());
  }

  std::size_t size() const { return ends_.size(); }
  std::string_view operator[](std::size_t index) const {
    const std::size_t begin = index == 0 ? 0 : ends_[index - 1];
    return std::string_view(bytes_).substr(begin, ends_[index] - begin);
  }

 private:
  std::string bytes_;
  std::vector<std::size_t> ends_;
};

// Where a token is from. By default it is a special one.
struct TokenPlace {
  std::int32_t sequence = -1;  // 1 in the second text of a pair.
  std::int32_t word = -1;
  std::uint32_t begin = 0;  // In characters.
  std::uint32_t end = 0;
};

// The tokens of some texts, end to end. It serves one encoder, on one thread at a time.
struct Tokens {
  std::size_t begin_of(std::size_t text) const { return text == 0 ? 0 : ends[text - 1]; }
  std::span<const std::uint32_t> ids_of(std::size_t text) const {
    return ids.view().subspan(begin_of(text), ends[text] - begin_of(text));
  }

  Buffer<std::uint32_t> ids;
  std::vector<TokenPlace> places;  // If they were asked for.
  std::vector<std::size_t> ends;   // Of each text.
  std::shared_ptr<void> scratch;   // The encoder's.
};

struct Request {
  bool wants_places = false;
  std::size_t enough =
      std::numeric_limits<std::size_t>::max();  // Tokens, at which a text may stop.
};

// From text to tokens, without the special ones around them. Any thread may call.
class Encoder {
 public:
  Encoder() = default;
  Encoder(const Encoder&) = delete;
  Encoder& operator=(const Encoder&) = delete;
  virtual ~Encoder() = default;

  // The texts are valid UTF-8. Throws DataError with the cause.
  void encode(const TextList& texts, const Request& request, Tokens& out) const {
    out.ids.clear();
    out.places.clear();
    out.ends.clear();
    add_all(texts, request, out);
  }

  // Then a call costs much more than a text does.
  virtual bool calls_python() const { return false; }

 private:
  virtual void add_all(const TextList& texts, const Request& request, Tokens& out) const = 0;
};

}  // namespace infeed::text
