#include "storage/file_names.h"

#include <algorithm>

#include "base/words.h"

namespace infeed {

std::string extension_of(std::string_view name) {
  return lower_case(name.substr(std::min(name.rfind('.'), name.size())));
}

bool is_system_file(std::string_view name) {
  return name.starts_with('.') || name == "__MACOSX" || name == "__pycache__" || name == "@eaDir" ||
         name == "lost+found";
}

bool is_documentation(std::string_view name) {
  const std::string stem = lower_case(name.substr(0, name.find('.')));
  return stem == "readme" || stem == "license" || stem == "licence" || stem == "citation" ||
         stem == "notice" || extension_of(name) == ".md";
}

}  // namespace infeed
