// An input is a file of annotations or a manifest, whose kind its first byte chooses. It gives an
// error of ours, or records whose boxes or texts can be read or are refused.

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
  constexpr std::array<std::pair<const char*, Format>, 10> kKinds{
      {{"all.json", Format::kCoco},
       {"a.xml", Format::kVoc},
       {"labels/a.txt", Format::kYolo},
       {"data.yaml", Format::kYolo},
       {"all.json", Format::kNemo},
       {"all.json", Format::kLhotse},
       {"wav.scp", Format::kKaldi},
       {"segments", Format::kKaldi},
       {"metadata.csv", Format::kLjSpeech},
       {"1.trans.txt", Format::kLibriSpeech}}};
  if (size == 0) return 0;
  const auto [name, format] = kKinds[data[0] % kKinds.size()];
  const fs::path folder = fs::temp_directory_path() / ("infeed-fuzz-" + std::to_string(::getpid()));
  write_file(folder / "images/a.pgm", "P2 1 1 9 0\n");
  write_file(folder / "labels/a.txt", "0 0.5 0.5 1 1");
  write_file(folder / "wav.scp", "a a.wav");
  write_file(folder / name, {reinterpret_cast<const char*>(data) + 1, size - 1});
  try {
    const infeed::Dataset records = infeed::open(
        std::string_view(name) == "all.json" ? folder / name : folder, {.format = format});
    for (const std::string& column : records.columns()) {
      if (column != "image" && column != "audio") records.column(column);
    }
  } catch (const infeed::Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a result.
  }
  fs::remove_all(folder);
  return 0;
}
