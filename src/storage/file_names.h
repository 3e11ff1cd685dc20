#pragma once

#include <string>
#include <string_view>

// What the last part of a path tells of a file.
namespace infeed {

// In lower case, with its dot.
std::string extension_of(std::string_view name);

// What operating systems and editors leave behind.
bool is_system_file(std::string_view name);

// A README, a licence or the like.
bool is_documentation(std::string_view name);

}  // namespace infeed
