#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace infeed::text {

// Valid UTF-8, and perhaps where in the user's text each byte is from.
struct AlignedText {
  AlignedText substr(std::size_t begin, std::size_t end) const {
    return {text.substr(begin, end - begin), origins != nullptr ? origins + begin : nullptr};
  }

  std::string_view text;
  const std::uint32_t* origins = nullptr;  // The number of a character.
};

struct AlignedBuffer {
  std::string text;
  std::vector<std::uint32_t> origins;
};

// Changes a text from front to back. It copies nothing until there is a change.
class Editor {
 public:
  Editor(const AlignedText& input, AlignedBuffer& buffer) : input_(input), buffer_(buffer) {}

  // What it puts there is all from the character at `origin`.
  void replace(std::size_t begin, std::size_t end, std::string_view with, std::size_t origin);

  // Each new character is from the old one in its place, or else from the last.
  void replace_in_turn(std::size_t begin, std::size_t end, std::string_view with);

  // It lasts as long as the input and the buffer do.
  AlignedText finish();

 private:
  void keep_until(std::size_t end);

  AlignedText input_;
  AlignedBuffer& buffer_;
  std::size_t done_ = 0;
  bool has_changes_ = false;
};

}  // namespace infeed::text
