#include "support/files.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <stdexcept>

#include "base/environment.h"

namespace infeed::test {

namespace fs = std::filesystem;

File read(const fs::path& path) {
  File file(fs::file_size(path));
  std::ifstream(path, std::ios::binary)
      .read(reinterpret_cast<char*>(file.data()), std::ssize(file));
  return file;
}

void write(const fs::path& path, Bytes bytes) {
  fs::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << as_text(bytes);
}

std::vector<fs::path> shared_files(std::string_view folder) {
  std::vector<fs::path> files;
  std::error_code absent;
  for (const auto& entry :
       fs::recursive_directory_iterator(fs::path(INFEED_SHARED_DATA) / folder, absent)) {
    if (entry.is_regular_file()) files.push_back(entry.path());
  }
  if (files.empty() && variable({"CI"}) && fs::exists(fs::path(INFEED_SHARED_DATA).parent_path()))
    ADD_FAILURE() << "../shared is there, but ../shared/data/" << folder << " is absent";
  std::ranges::sort(files);
  return files;
}

Scratch::Scratch() {
  std::string name = (fs::temp_directory_path() / "infeed-test-XXXXXX").string();
  if (::mkdtemp(name.data()) == nullptr) throw std::runtime_error("no folder for the test");
  path_ = name;
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace infeed::test
