#include "image/decoder.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "base/fail.h"
#include "base/words.h"
#include "image/codecs/codecs.h"
#include "image/jpeg/libjpeg.h"
#include "image/limits.h"

namespace infeed::image {
namespace {

using std::string_view_literals::operator""sv;

// A '?' stands for any byte.
bool begins_with(std::string_view text, std::string_view signature) {
  return text.size() >= signature.size() &&
         std::equal(signature.begin(), signature.end(), text.begin(),
                    [](char wanted, char found) { return wanted == '?' || wanted == found; });
}

constexpr std::string_view kJpegSignature = "\xFF\xD8\xFF";

struct Codec {
  std::string_view signature;
  void (*decode)(Bytes, const ImageLimits&, Canvas&);
};

constexpr std::array<Codec, 14> kCodecs{{{"\x89PNG", decode_png},
                                         {"RIFF????WEBP", decode_webp},
                                         {"GIF8", decode_gif},
                                         {"BM", decode_bmp},
                                         {"II*\0"sv, decode_tiff},
                                         {"MM\0*"sv, decode_tiff},
                                         {"II+\0"sv, decode_tiff},
                                         {"MM\0+"sv, decode_tiff},
                                         {"P1", decode_netpbm},
                                         {"P2", decode_netpbm},
                                         {"P3", decode_netpbm},
                                         {"P4", decode_netpbm},
                                         {"P5", decode_netpbm},
                                         {"P6", decode_netpbm}}};

struct UnsupportedFormat {
  std::string_view signature;
  std::string_view name;
};

// What turns up under the name of an image.
constexpr std::array<UnsupportedFormat, 13> kUnsupportedFormats{
    {{"<svg", "an SVG drawing"},
     {"<", "a web page (HTML or XML)"},
     {"{", "JSON text"},
     {"version https://git-lfs", "a Git LFS pointer, for which `git lfs pull` fetches the image"},
     {"????ftypavi", "an AVIF image"},
     {"????ftyphei", "a HEIC image"},
     {"????ftypmif", "a HEIF image"},
     {"????ftyp", "a video"},
     {"????jP  ", "a JPEG 2000 image"},
     {"????JXL ", "a JPEG XL image"},
     {"\xFF\x0A", "a JPEG XL image"},
     {"%PDF", "a PDF"},
     {"PK\x03\x04", "a ZIP archive"}}};

[[noreturn]] void refuse(Bytes file) {
  constexpr std::string_view kKnown = "a JPEG, PNG, WebP, GIF, BMP, TIFF or Netpbm image";
  if (file.empty()) fail<DataError>("the file is empty");
  std::string_view text = as_text(file);
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n\xEF\xBB\xBF"), text.size()));
  for (const auto& [signature, name] : kUnsupportedFormats) {
    if (begins_with(as_text(file), signature) || begins_with(text, signature)) {
      fail<DataError>("the file is not {} but {}", kKnown, name);
    }
  }
  fail<DataError>("the file is not {}: it has {}, and begins with {:02X}", kKnown,
                  counted(std::ssize(file), "byte"),
                  fmt::join(file.first(std::min<std::size_t>(file.size(), 8)), " "));
}

}  // namespace

bool has_image_signature(Bytes file) {
  return begins_with(as_text(file), kJpegSignature) ||
         std::ranges::any_of(kCodecs, [&](const Codec& codec) {
           return begins_with(as_text(file), codec.signature);
         });
}

Size size_when_opened(const ImageHeader& header, bool upright) {
  return header.applied_orientation(upright) >= 5 ? Size{header.width, header.height}
                                                  : header.size();
}

Canvas& Decoder::open_canvas() {
  jpeg_.reset();
  return pixels_;
}

const ImageHeader& Decoder::open(Bytes file, const ImageLimits& limits) {
  jpeg_.reset();
  indexed_.reset();
  if (begins_with(as_text(file), kJpegSignature)) {
    const jpeg::Frame& frame = jpeg_.emplace(file, limits).frame();
    if (frame.component_count != 4) return frame.image;
    jpeg::decode_four_components(*jpeg_, pixels_);
    jpeg_.reset();
    return pixels_.header();
  }
  for (const Codec& codec : kCodecs) {
    if (!begins_with(as_text(file), codec.signature)) continue;
    codec.decode(file, limits, pixels_);
    return pixels_.header();
  }
  refuse(file);
}

const ImageHeader& Decoder::open_indexed(Bytes entry, const ImageLimits& limits) {
  return jpeg_.emplace(indexed_.emplace(jpeg::IndexedJpeg::from(entry)).headers, limits)
      .frame()
      .image;
}

StagedImage Decoder::whole() {
  return decode({0, 0, {kLongestSide, kLongestSide}}, jpeg::Packing::kTight);
}

StagedImage Decoder::part(const Box& pixels) {
  const bool is_small = std::int64_t{pixels.size.height} * pixels.size.width <= 1 << 21;
  return decode(pixels, is_small ? jpeg::Packing::kQuick : jpeg::Packing::kTight);
}

StagedImage Decoder::decode(const Box& pixels, jpeg::Packing packing) {
  packer_.set_packing(packing);
  if (!jpeg_) return pixels_.image();
  if (indexed_) return baseline_.decode(*jpeg_, *indexed_, pixels, packer_);
  if (jpeg_->frame().coding == jpeg::Coding::kSequential)
    return baseline_.decode(*jpeg_, pixels, packer_);
  if (const auto image = progressive_.decode(*jpeg_, pixels, packer_)) return *image;
  return jpeg::transcode_with_libjpeg(*jpeg_, packer_);
}

std::optional<jpeg::IndexedJpeg> Decoder::indexed() const {
  if (!jpeg_ || jpeg_->frame().coding != jpeg::Coding::kSequential) return std::nullopt;
  return baseline_.indexed(*jpeg_);
}

}  // namespace infeed::image
