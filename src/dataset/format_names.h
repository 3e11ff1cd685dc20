#pragma once

#include <optional>
#include <string_view>

#include "infeed/dataset.h"

namespace infeed {

std::string_view name_of(Format format);

// By that name or a usual other one. Throws ConfigError.
Format format_named(std::string_view name);

// What a file's name tells, past any ending such as ".gz".
std::optional<Format> format_by_file_name(std::string_view path);

bool has_compressed_name(std::string_view path);

inline bool needs_pyarrow(Format format) {
  return format == Format::kParquet || format == Format::kArrow;
}

inline bool is_text(Format format) {
  return format == Format::kCsv || format == Format::kTsv || format == Format::kJsonLines ||
         format == Format::kText;
}

}  // namespace infeed
