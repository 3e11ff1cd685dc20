#include <png.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <new>
#include <string>

#include "base/buffer.h"
#include "base/fail.h"
#include "base/words.h"
#include "image/codecs/codecs.h"
#include "image/codecs/png_rows.h"
#include "image/exif.h"
#include "image/limits.h"

namespace infeed::image {
namespace {

class PngReader {
 public:
  explicit PngReader(Bytes file)
      : file_(file),
        unread_(file),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error, ignore_warning)),
        info_(png_create_info_struct(png_)) {}
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }

  Size read_header(const ImageLimits& limits) {
    if (info_ == nullptr) throw std::bad_alloc();
    check([&] {
      png_set_read_fn(png_, this, supply);
      png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
      // Text and colour profiles are passed over without being inflated.
      png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
      png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_AS_DEFAULT, as_bytes("eXIf").data(), 1);
      png_read_info(png_, info_);
    });
    return checked_size(png_get_image_width(png_, info_), png_get_image_height(png_, info_),
                        limits);
  }

  // Its rows, end to end, with a byte for each sample and colours in place of a palette's indices.
  ByteBuffer read_levels() {
    png_set_expand(png_);
    png_set_strip_16(png_);
    return read_rows();
  }

  // Its rows, end to end, with the samples packed as they are stored.
  ByteBuffer read_samples() {
    png_set_swap(png_);
    return read_rows();
  }

  // Once the pixels are whole, damage among the chunks after them does not matter.
  std::uint8_t read_orientation() {
    succeeds([&] { png_read_end(png_, info_); });
    return orientation_so_far();
  }

  std::uint8_t orientation_so_far() const {
    png_uint_32 size = 0;
    png_bytep exif = nullptr;
    return png_get_eXIf_1(png_, info_, &size, &exif) != 0 ? exif_orientation({exif, size}) : 1;
  }

  bool is_plain() const {
    return bits() == 8 && png_get_color_type(png_, info_) != PNG_COLOR_TYPE_PALETTE &&
           png_get_interlace_type(png_, info_) == PNG_INTERLACE_NONE;
  }

  // These describe the rows that were read, or until then those of the file.
  int channels() const { return png_get_channels(png_, info_); }
  int bits() const { return png_get_bit_depth(png_, info_); }
  bool is_grey() const { return (png_get_color_type(png_, info_) & PNG_COLOR_MASK_COLOR) == 0; }

 private:
  static void on_error(png_structp png, png_const_charp message) {
    static_cast<PngReader*>(png_get_error_ptr(png))->failure_ = message;
    png_longjmp(png, 1);
  }

  static void ignore_warning(png_structp /*png*/, png_const_charp /*message*/) {}

  static void supply(png_structp png, png_bytep out, std::size_t size) {
    PngReader& self = *static_cast<PngReader*>(png_get_io_ptr(png));
    self.ran_out_ = size > self.unread_.size();
    if (self.ran_out_) png_error(png, "");
    std::copy_n(self.unread_.begin(), size, out);
    self.unread_ = self.unread_.subspan(size);
  }

  // libpng leaves by longjmp, so `calls` must hold nothing that has a destructor.
  template <class Calls>
  bool succeeds(Calls calls) {
    // NOLINTNEXTLINE(cert-err52-cpp,modernize-avoid-setjmp-longjmp)
    if (setjmp(png_jmpbuf(png_)) != 0) return false;
    calls();
    return true;
  }

  template <class Calls>
  void check(Calls calls) {
    if (succeeds(calls)) return;
    if (ran_out_)
      fail<DataError>("the PNG is truncated: it ends after {}", counted(std::ssize(file_), "byte"));
    fail<DataError>("the PNG is corrupt ({})", failure_);
  }

  ByteBuffer read_rows() {
    const int passes = png_set_interlace_handling(png_);
    check([&] { png_read_update_info(png_, info_); });
    const std::size_t height = png_get_image_height(png_, info_);
    const std::size_t stride = png_get_rowbytes(png_, info_);
    ByteBuffer rows;
    std::uint8_t* const first = rows.resize(height * stride);
    check([&] {
      for (std::size_t y = 0; y < passes * height; ++y)
        png_read_row(png_, first + y % height * stride, nullptr);
    });
    return rows;
  }

  Bytes file_;
  Bytes unread_;
  bool ran_out_ = false;
  std::string failure_;
  png_structp png_;
  png_infop info_;
};

}  // namespace

void decode_png(Bytes file, const ImageLimits& limits, Canvas& canvas) {
  PngReader png(file);
  const Size size = png.read_header(limits);
  if (png.is_plain()) {
    canvas.reset(size, png.is_grey() ? 1 : 3);
    canvas.header().orientation = png.orientation_so_far();
    if (read_plain_png(file, png.channels(), canvas)) return;
  }
  const ByteBuffer levels = png.read_levels();
  const std::array<std::int64_t, 3> shape{size.height, size.width, png.channels()};
  canvas.set_array(levels.view(), shape, limits);
  canvas.header().orientation = png.read_orientation();
}

Labels png_labels(Bytes file, const ImageLimits& limits) {
  PngReader png(file);
  const Size size = png.read_header(limits);
  const ByteBuffer rows = png.read_samples();
  const int bits = png.bits();
  const int channels = png.channels();
  // Optimizers keep grey in 2 or 4 bits where its levels allow, but 1 bit is no and yes.
  const int scale = png.is_grey() && (bits == 2 || bits == 4) ? 255 / ((1 << bits) - 1) : 1;
  Labels labels{size, {}, png.read_orientation()};
  labels.values.reserve(static_cast<std::size_t>(size.height) * size.width);
  for (int y = 0; y < size.height; ++y) {
    const std::uint8_t* row = rows.data() + rows.size() / size.height * y;
    for (int at = 0; at < size.width * channels; at += channels) {
      const auto sample = [&](int channel) { return packed_sample(row, at + channel, bits); };
      labels.values.push_back(channels < 3 ? sample(0) * scale
                                           : grey_label(sample(0), sample(1), sample(2)));
    }
  }
  return labels;
}

}  // namespace infeed::image
