#include "text/aligned_text.h"

#include <utility>

#include "base/utf8.h"

namespace infeed::text {

void Editor::keep_until(std::size_t end) {
  if (!std::exchange(has_changes_, true)) {
    buffer_.text.clear();
    buffer_.origins.clear();
  }
  buffer_.text += input_.text.substr(done_, end - done_);
  if (input_.origins != nullptr)
    buffer_.origins.insert(buffer_.origins.end(), input_.origins + done_, input_.origins + end);
}

void Editor::replace(std::size_t begin, std::size_t end, std::string_view with,
                     std::size_t origin) {
  keep_until(begin);
  buffer_.text += with;
  if (input_.origins != nullptr)
    buffer_.origins.resize(buffer_.text.size(), input_.origins[origin]);
  done_ = end;
}

void Editor::replace_in_turn(std::size_t begin, std::size_t end, std::string_view with) {
  if (input_.origins == nullptr || with.empty()) return replace(begin, end, with, begin);
  for (std::size_t origin = begin; !with.empty(); begin = end) {
    const std::size_t length = first_code_point(with).length;
    replace(begin, end, with.substr(0, length), origin);
    with.remove_prefix(length);
    origin = std::min(origin + first_code_point(input_.text.substr(origin)).length, end - 1);
  }
}

AlignedText Editor::finish() {
  if (!has_changes_) return input_;
  keep_until(input_.text.size());
  return {buffer_.text, input_.origins != nullptr ? buffer_.origins.data() : nullptr};
}

}  // namespace infeed::text
