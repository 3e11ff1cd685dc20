#pragma once

#include <fmt/format.h>

#include <string_view>
#include <utility>

#include "infeed/error.h"

namespace infeed {

template <class ErrorType, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  throw ErrorType(fmt::format(message, std::forward<Args>(args)...));
}

// A valid record that the loader's settings cannot take, such as an image smaller than its crop.
// It is not bad bytes, so it is never skipped, and its message brings its own way out.
class MisfitError : public DataError {
 public:
  using DataError::DataError;
};

// A bad record whose message ends with a way out of its own, such as a limit to raise.
class AdvisedError : public DataError {
 public:
  using DataError::DataError;
};

// A record that a field's own option says to skip, whatever `on_error` says.
class SkippedError : public DataError {
 public:
  using DataError::DataError;
};

// A bad record whose message is complete, its location included.
class LocatedError : public DataError {
 public:
  using DataError::DataError;
};

// Throws the exception being handled again, with `prefix` before its message if it is ours.
[[noreturn]] void rethrow_with_prefix(std::string_view prefix);

}  // namespace infeed
