#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/tree.h"

// For the formats whose text files tell of photos or clips that lie beside them.
namespace infeed {

// As UTF-8, without a byte-order mark. Throws with the path.
std::string read_annotation_file(const Tree& tree, const std::string& path,
                                 const std::optional<std::string>& given_encoding = {});

// The files in and under a folder, by their paths within it and in order. It leaves out hidden
// ones.
std::vector<std::string> files_under(const Tree& tree, const std::string& folder);

// The first of these that is a folder in `top`, or else `top`.
std::string first_folder(const Tree& tree, const std::string& top,
                         std::initializer_list<const char*> names);

// Of a path, or a URL.
std::string folder_of(std::string_view path);
std::string without_extension(std::string_view path);

std::vector<std::string_view> parts_between(std::string_view text, std::string_view separators);
std::vector<std::string_view> lines_in(std::string_view text);

}  // namespace infeed
