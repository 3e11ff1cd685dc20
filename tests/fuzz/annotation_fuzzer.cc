// An input is a file of annotations, whose kind its first byte chooses. It gives an error of ours,
// or records whose boxes can be read or are refused.

#include <unistd.h>

#include <array>
#include <filesystem>
#include <fstream>

#include "infeed/dataset.h"
#include "infeed/error.h"

namespace {

namespace fs = std::filesystem;

void write_file(const fs::path& path, std::string_view content) {
  fs::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << content;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using infeed::Format;
  constexpr std::array<std::pair<const char*, Format>, 4> kKinds{{{"all.json", Format::kCoco},
                                                                  {"a.xml", Format::kVoc},
                                                                  {"labels/a.txt", Format::kYolo},
                                                                  {"data.yaml", Format::kYolo}}};
  if (size == 0) return 0;
  const auto [name, format] = kKinds[data[0] % kKinds.size()];
  const fs::path folder = fs::temp_directory_path() / ("infeed-fuzz-" + std::to_string(::getpid()));
  write_file(folder / "images/a.pgm", "P2 1 1 9 0\n");
  write_file(folder / "labels/a.txt", "0 0.5 0.5 1 1");
  write_file(folder / name, {reinterpret_cast<const char*>(data) + 1, size - 1});
  try {
    const infeed::Dataset photos =
        infeed::open(format == Format::kCoco ? folder / name : folder, {.format = format});
    for (const std::string& column : photos.columns()) {
      if (column != "image") photos.column(column);
    }
  } catch (const infeed::Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a result.
  }
  fs::remove_all(folder);
  return 0;
}
