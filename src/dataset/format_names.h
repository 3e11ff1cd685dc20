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

// Only files of ids have a dtype.
inline std::optional<Format> format_in(const OpenOptions& options) {
  return !options.format && options.dtype ? Format::kTokens : options.format;
}

inline bool has_boxes(std::optional<Format> format) {
  return format == Format::kCoco || format == Format::kYolo || format == Format::kVoc;
}

inline bool is_speech(std::optional<Format> format) { return format >= Format::kLibriSpeech; }

// Whether each record has a file of its own.
inline bool lists_files(Format format) {
  return format == Format::kFolder || format == Format::kAudio || has_boxes(format) ||
         is_speech(format);
}

inline bool has_token_name(std::string_view path) {
  return path.ends_with(".bin") || path.ends_with(".idx");
}

inline bool needs_pyarrow(Format format) {
  return format == Format::kParquet || format == Format::kArrow;
}

inline bool is_text(Format format) {
  return format == Format::kCsv || format == Format::kTsv || format == Format::kJsonLines ||
         format == Format::kText;
}

}  // namespace infeed
