#pragma once

#include <string_view>
#include <tuple>

// For infeed's own use. It names a transform and its arguments, from which the Python module builds
// it.
#define INFEED_DECLARE(name, ...)                              \
  static constexpr std::string_view kName = #name;             \
  static constexpr std::string_view kArguments = #__VA_ARGS__; \
  auto arguments() { return std::tie(__VA_ARGS__); }
