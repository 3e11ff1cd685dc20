#include <tiffio.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdarg>
#include <cstdio>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/fail.h"
#include "base/handle.h"
#include "image/codecs/codecs.h"
#include "image/limits.h"

namespace infeed::image {
namespace {

// A file in memory as libtiff wants it, and the first thing that libtiff held against it.
struct Client {
  Bytes file;
  std::uint64_t offset = 0;
  std::string error{};

  static Client& of(thandle_t handle) { return *static_cast<Client*>(handle); }

  static tmsize_t read(thandle_t handle, void* out, tmsize_t wanted) {
    Client& self = of(handle);
    const Bytes rest = self.file.subspan(std::min<std::uint64_t>(self.offset, self.file.size()));
    const auto count = std::min<std::size_t>(wanted, rest.size());
    std::copy_n(rest.begin(), count, static_cast<std::uint8_t*>(out));
    self.offset += count;
    return static_cast<tmsize_t>(count);
  }

  static toff_t seek(thandle_t handle, toff_t offset, int whence) {
    Client& self = of(handle);
    if (whence == SEEK_CUR) offset += self.offset;
    if (whence == SEEK_END) offset += self.file.size();
    return self.offset = offset;
  }

  static toff_t size(thandle_t handle) { return of(handle).file.size(); }
  static int close(thandle_t /*handle*/) { return 0; }

  static int on_error(TIFF* /*tiff*/, void* handle, const char* /*module*/, const char* format,
                      va_list arguments) {
    std::array<char, 200> text{};
    if (of(handle).error.empty() &&
        std::vsnprintf(text.data(), text.size(), format, arguments) > 0) {
      of(handle).error = text.data();
    }
    return 1;
  }

  // Most warnings are of unknown tags, but the fax and JPEG decoders only warn of damage.
  static int on_warning(TIFF* tiff, void* handle, const char* module, const char* format,
                        va_list arguments) {
    const std::string_view from = module != nullptr ? module : "";
    const bool damage = from.starts_with("Fax") || from == "JPEGLib";
    return damage ? on_error(tiff, handle, module, format, arguments) : 1;
  }
};

template <class T>
T field_or(TIFF* tiff, std::uint32_t tag, T value) {
  TIFFGetField(tiff, tag, &value);
  return value;
}

// libtiff multiplies the colours by a plain alpha, unless it thinks that this has been done.
// Gives whether it really has.
bool keep_colours_as_stored(TIFF* tiff) {
  std::uint16_t count = 0;
  std::uint16_t* kinds = nullptr;
  if (TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &count, &kinds) == 0 || count == 0) return false;
  if (kinds[0] != EXTRASAMPLE_UNASSALPHA) return kinds[0] == EXTRASAMPLE_ASSOCALPHA;
  std::vector<std::uint16_t> claimed(count, EXTRASAMPLE_ASSOCALPHA);
  TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, count, claimed.data());
  return false;
}

void divide_by_alpha(std::span<std::uint8_t> rgba) {
  for (std::size_t at = 0; at < rgba.size(); at += 4) {
    const int alpha = rgba[at + 3];
    for (std::size_t i = at; i < at + 3; ++i) {
      rgba[i] = static_cast<std::uint8_t>(alpha == 0 ? 0 : std::min(rgba[i] * 255 / alpha, 255));
    }
  }
}

Handle<TIFF, TIFFClose> open_tiff(Client& client, const ImageLimits& limits) {
  const Handle<TIFFOpenOptions, TIFFOpenOptionsFree> options(TIFFOpenOptionsAlloc());
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), Client::on_error, &client);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), Client::on_warning, &client);
  TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(),
                                      std::min(limits.max_pixels, INT64_MAX / 8) * 8);
  Handle<TIFF, TIFFClose> tiff(TIFFClientOpenExt("TIFF", "rm", &client, Client::read, Client::read,
                                                 Client::seek, Client::close, Client::size, nullptr,
                                                 nullptr, options.get()));
  if (tiff == nullptr) fail<DataError>("the TIFF is truncated or corrupt ({})", client.error);
  return tiff;
}

Size size_of_image(TIFF* tiff, const ImageLimits& limits) {
  return checked_size(field_or<std::uint32_t>(tiff, TIFFTAG_IMAGEWIDTH, 0),
                      field_or<std::uint32_t>(tiff, TIFFTAG_IMAGELENGTH, 0), limits);
}

// As Pillow does, it takes grey with an alpha, and colour with up to three more samples.
void check_bands(TIFF* tiff) {
  const int samples = field_or<std::uint16_t>(tiff, TIFFTAG_SAMPLESPERPIXEL, 1);
  const auto photometric = field_or<std::uint16_t>(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_RGB);
  std::uint16_t count = 0;
  std::uint16_t* kinds = nullptr;
  const bool has_alpha = TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &count, &kinds) != 0 &&
                         count > 0 && kinds[0] != EXTRASAMPLE_UNSPECIFIED;
  const int of_grey = has_alpha ? 2 : 1;
  if (samples <= (photometric <= PHOTOMETRIC_MINISBLACK ? of_grey : 6)) return;
  fail<MisfitError>(
      "the TIFF has {} bands, and Image takes only grey or colour. Read it in an Apply "
      "field, or save the bands as a .npy array for an Array field",
      samples);
}

// A thumbnail or a level of a pyramid is no page.
bool has_next_page(TIFF* tiff, Size size) {
  return TIFFLastDirectory(tiff) == 0 && TIFFReadDirectory(tiff) != 0 &&
         std::cmp_equal(field_or<std::uint32_t>(tiff, TIFFTAG_IMAGEWIDTH, 0), size.width) &&
         std::cmp_equal(field_or<std::uint32_t>(tiff, TIFFTAG_IMAGELENGTH, 0), size.height);
}

}  // namespace

// A strip is read as a tile as wide as the image.
Labels tiff_labels(Bytes file, const ImageLimits& limits) {
  Client client{file};
  const auto owner = open_tiff(client, limits);
  TIFF* tiff = owner.get();
  const Size size = size_of_image(tiff, limits);
  const int bits = field_or<std::uint16_t>(tiff, TIFFTAG_BITSPERSAMPLE, 1);
  if (field_or<std::uint16_t>(tiff, TIFFTAG_SAMPLESPERPIXEL, 1) != 1 || bits > 16 ||
      !std::has_single_bit<unsigned>(bits) ||
      field_or<std::uint16_t>(tiff, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT) != SAMPLEFORMAT_UINT) {
    fail<MisfitError>(
        "the mask is a TIFF of other than one unsigned sample of up to 16 bits. Save labels as a "
        "PNG, and other numbers as a .npy array");
  }
  const bool tiled = TIFFIsTiled(tiff) != 0;
  const std::uint32_t strip_rows = std::min<std::uint32_t>(
      field_or<std::uint32_t>(tiff, TIFFTAG_ROWSPERSTRIP, UINT32_MAX), size.height);
  const Size tile = tiled
                        ? checked_size(field_or<std::uint32_t>(tiff, TIFFTAG_TILEWIDTH, 0),
                                       field_or<std::uint32_t>(tiff, TIFFTAG_TILELENGTH, 0), limits)
                        : checked_size(size.width, strip_rows, limits);
  const std::size_t row_bytes = divide_up(tile.width * bits, 8);
  std::vector<std::uint8_t> rows(row_bytes * tile.height);
  Labels labels{size, std::vector<std::int32_t>(static_cast<std::size_t>(size.height) * size.width),
                static_cast<std::uint8_t>(
                    field_or<std::uint16_t>(tiff, TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT)),
                true};
  client.error.clear();
  for (int top = 0, number = 0; top < size.height; top += tile.height) {
    for (int left = 0; left < size.width; left += tile.width, ++number) {
      if ((tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(tiff, number, rows.data(),
                                                               std::ssize(rows)) < 0 ||
          !client.error.empty()) {
        fail<DataError>("the TIFF is truncated or corrupt ({})", client.error);
      }
      for (int y = 0; y < std::min(tile.height, size.height - top); ++y) {
        std::int32_t* out = &labels.values[static_cast<std::size_t>(top + y) * size.width + left];
        for (int x = 0; x < std::min(tile.width, size.width - left); ++x)
          out[x] = packed_sample(&rows[y * row_bytes], x, bits);
      }
    }
  }
  return labels;
}

void decode_tiff(Bytes file, const ImageLimits& limits, Canvas& canvas) {
  Client client{file};
  const auto owner = open_tiff(client, limits);
  TIFF* tiff = owner.get();
  const Size size = size_of_image(tiff, limits);
  const auto format = field_or<std::uint16_t>(tiff, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
  if (format != SAMPLEFORMAT_UINT && format != SAMPLEFORMAT_VOID) {
    fail<DataError>("the TIFF has signed or floating-point samples, which have no set range");
  }
  check_bands(tiff);
  std::array<char, 1024> cause{};
  if (TIFFRGBAImageOK(tiff, cause.data()) == 0) {
    fail<DataError>("the TIFF is of a kind that infeed does not read ({})", cause.data());
  }
  const bool premultiplied = keep_colours_as_stored(tiff);
  const auto orientation = field_or<std::uint16_t>(tiff, TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT);
  const auto photometric = field_or<std::uint16_t>(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_RGB);

  // Asking for the file's own orientation gives the rows as they are stored.
  client.error.clear();
  Buffer<std::uint32_t> pixels;
  pixels.resize(static_cast<std::size_t>(size.width) * size.height);
  if (TIFFReadRGBAImageOriented(tiff, size.width, size.height, pixels.data(), orientation, 1) ==
          0 ||
      !client.error.empty()) {
    fail<DataError>("the TIFF is truncated or corrupt ({})", client.error);
  }
  const std::span rgba(reinterpret_cast<std::uint8_t*>(pixels.data()), pixels.size() * 4);
  if (premultiplied) divide_by_alpha(rgba);
  canvas.reset(size, photometric <= PHOTOMETRIC_MINISBLACK ? 1 : 3);
  for (int y = 0; y < size.height; ++y)
    canvas.set_row(y, &rgba[std::size_t{4} * size.width * y], 4);
  canvas.header().orientation = static_cast<std::uint8_t>(orientation);
  canvas.header().flags = ImageHeader::kTiff | ImageHeader::kBandsChecked;
  if (has_next_page(tiff, size)) canvas.header().flags |= ImageHeader::kMorePages;
}

}  // namespace infeed::image
