#include "storage/compression/decompressor.h"

#include <array>

#include "base/fail.h"
#include "storage/compression/codecs.h"

namespace infeed {
namespace {

using std::string_view_literals::operator""sv;

using MakeDecompressor = std::unique_ptr<Decompressor> (*)(Window&);

bool begins_bzip2(std::string_view head) {
  if (!head.starts_with("BZh") || head.size() < 10) return false;
  return head.substr(4, 6) == "1AY&SY" ||
         head.substr(4, 6) == "\x17rE8P\x90";  // A block, or the end.
}

MakeDecompressor decompressor_for(std::string_view head) {
  constexpr std::array<std::pair<std::string_view, MakeDecompressor>, 8> kSignatures{
      {{"\x1F\x8B\x08", gzip_decompressor},
       {"\x78\x9C", gzip_decompressor},
       {"\x78\xDA", gzip_decompressor},
       {"\x78\x01", gzip_decompressor},
       {"\x28\xB5\x2F\xFD", zstd_decompressor},
       {"\x50\x2A\x4D\x18", zstd_decompressor},  // A skippable frame, as pzstd writes first.
       {"\xFD\x37zXZ\0"sv, xz_decompressor},
       {"PK\x03\x04", zip_decompressor}}};
  for (const auto& [signature, make] : kSignatures) {
    if (head.starts_with(signature)) return make;
  }
  return begins_bzip2(head) ? bzip2_decompressor : nullptr;
}

}  // namespace

bool is_compressed(std::string_view head) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kOthers{
      {{"\xD0\xCF\x11\xE0", "an Excel workbook"},
       {"\x04\x22\x4D\x18", "compressed with LZ4"},
       {"7z\xBC\xAF\x27\x1C", "a 7-Zip archive"},
       {"Rar!\x1A\x07", "a RAR archive"}}};
  for (const auto& [signature, name] : kOthers) {
    if (head.starts_with(signature))
      fail<DataError>("the file is {}. Unpack or export it, to a plain file or to gzip", name);
  }
  return decompressor_for(head) != nullptr;
}

std::unique_ptr<Decompressor> make_decompressor(Window& from) {
  return decompressor_for(from.from(0, 16))(from);
}

}  // namespace infeed
