#include "image/jpeg/libjpeg.h"

#include <algorithm>
#include <csetjmp>
#include <cstdio>
#include <utility>
#include <vector>

// These need <cstdio> first, and the second needs the first.
#include <jpeglib.h>

#include <jerror.h>

#include "base/fail.h"
#include "image/limits.h"

namespace infeed::image::jpeg {
namespace {

// More than padding explains, between one scan's last block and the next scan.
constexpr int kMostBytesLeftOver = 16;

class Decompressor {
 public:
  explicit Decompressor(const Parser& parser) : parser_(parser) {
    info_.err = jpeg_std_error(&errors_);
    info_.client_data = this;
    errors_.error_exit = [](j_common_ptr info) { self(info).escape(); };
    errors_.emit_message = [](j_common_ptr info, int level) {
      if (level < 0 && self(info).warning_is_damage()) self(info).escape();
    };
    progress_.progress_monitor = [](j_common_ptr info) {
      if (self(info).info_.input_scan_number > self(info).parser_.limits().max_scans) {
        self(info).escape();
      }
    };
  }
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;
  ~Decompressor() { jpeg_destroy_decompress(&info_); }

  jpeg_decompress_struct& open() {
    call([&] {
      jpeg_create_decompress(&info_);
      info_.progress = &progress_;
      jpeg_mem_src(&info_, parser_.file().data(), parser_.file().size());
      jpeg_read_header(&info_, TRUE);
    });
    // Memory is laid out by our reading of the header, so the two must agree.
    const Frame& frame = parser_.frame();
    bool agrees = std::cmp_equal(info_.image_width, frame.image.width) &&
                  std::cmp_equal(info_.image_height, frame.image.height) &&
                  info_.num_components == frame.component_count;
    for (int i = 0; agrees && i < frame.component_count; ++i) {
      agrees = info_.comp_info[i].h_samp_factor == frame.components[i].blocks_x &&
               info_.comp_info[i].v_samp_factor == frame.components[i].blocks_y;
    }
    if (!agrees) fail<DataError>("the JPEG is corrupt: its frame header is not valid");
    return info_;
  }

  // libjpeg leaves by longjmp, so `calls` must hold nothing that has a destructor.
  template <class Calls>
  void call(Calls calls) {
    if (setjmp(escape_) != 0) report();  // NOLINT(cert-err52-cpp,modernize-avoid-setjmp-longjmp)
    calls();
  }

  // A file that lacks only its end marker is whole.
  void check_complete() const {
    if (!ran_out_) return;
    for (int i = 0; i < info_.num_components; ++i) {
      const bool seen = info_.comp_info[i].quant_table != nullptr;
      const auto refined = [&] {
        return std::ranges::all_of(info_.coef_bits[i], [](int missing) { return missing == 0; });
      };
      if (!seen || info_.arith_code != 0 || (info_.progressive_mode != 0 && !refined())) {
        fail_truncated(parser_.file());
      }
    }
  }

 private:
  static Decompressor& self(j_common_ptr info) {
    return *static_cast<Decompressor*>(info->client_data);
  }

  [[noreturn]] void escape() {
    std::longjmp(escape_, 1);  // NOLINT(cert-err52-cpp,modernize-avoid-setjmp-longjmp)
  }

  bool warning_is_damage() {
    switch (errors_.msg_code) {
      case JWRN_JPEG_EOF: ran_out_ = true; return false;
      case JWRN_ADOBE_XFORM:
      case JWRN_JFIF_MAJOR:
      case JWRN_NOT_SEQUENTIAL: return false;
      case JWRN_EXTRANEOUS_DATA:
        return info_.input_scan_number > 0 && errors_.msg_parm.i[0] > kMostBytesLeftOver &&
               errors_.msg_parm.i[1] != JPEG_EOI;
      default: return true;
    }
  }

  [[noreturn]] void report() {
    check_scans(info_.input_scan_number, parser_.limits());
    if (ran_out_) fail_truncated(parser_.file());
    if (errors_.msg_code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
    std::array<char, JMSG_LENGTH_MAX> message{};
    errors_.format_message(reinterpret_cast<j_common_ptr>(&info_), message.data());
    fail<DataError>("the JPEG is corrupt ({})", message.data());
  }

  const Parser& parser_;
  jpeg_decompress_struct info_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  std::jmp_buf escape_{};
  bool ran_out_ = false;
};

void to_zigzag(const JCOEF* coefficients, DenseBlock& block) {
#pragma GCC unroll 64
  for (int i = 0; i < kBlockArea; ++i) block.values[i] = coefficients[kZigzagPositions[i]];
}

}  // namespace

StagedImage transcode_with_libjpeg(const Parser& parser, CoefficientPacker& packer) {
  Decompressor decompressor(parser);
  jpeg_decompress_struct& info = decompressor.open();
  jvirt_barray_ptr* planes = nullptr;
  decompressor.call([&] { planes = jpeg_read_coefficients(&info); });
  decompressor.check_complete();

  const ImageHeader& header = parser.frame().image;
  packer.begin(header);
  DenseBlocks scratch;
  for (int i = 0; i < header.plane_count(); ++i) {
    const JQUANT_TBL* steps = info.comp_info[i].quant_table;
    if (steps == nullptr) fail<DataError>("the JPEG is corrupt: a component has no scan");
    packer.set_quant_table(i, std::to_array(steps->quantval));
    const int columns = blocks_in(header.planes[i].width);
    DenseBlock* const dense = scratch.reset(columns);
    for (int y = 0; y < blocks_in(header.planes[i].height); ++y) {
      JBLOCKROW blocks = nullptr;
      decompressor.call([&] {
        blocks = *info.mem->access_virt_barray(reinterpret_cast<j_common_ptr>(&info), planes[i], y,
                                               1, FALSE);
      });
      for (int x = 0; x < columns; ++x) to_zigzag(blocks[x], dense[x]);
      packer.pack_row(i, y, {dense, dense + columns});
    }
  }
  return packer.finish(info.input_scan_number);
}

void decode_four_components(const Parser& parser, Canvas& canvas) {
  Decompressor decompressor(parser);
  jpeg_decompress_struct& info = decompressor.open();
  decompressor.call([&] { jpeg_start_decompress(&info); });

  const ImageHeader& header = parser.frame().image;
  canvas.reset(header.size(), 3);
  std::vector<std::uint8_t> inks(static_cast<std::size_t>(header.width) * 4);
  for (int y = 0; y < header.height; ++y) {
    std::uint8_t* row = inks.data();
    decompressor.call([&] { jpeg_read_scanlines(&info, &row, 1); });
    // Pillow takes the inks to be inverted, as Adobe's programs write them.
    for (std::size_t at = 0; at < inks.size(); at += 4) {
      for (std::size_t i = at; i < at + 3; ++i) {
        inks[i] = static_cast<std::uint8_t>((inks[i] * inks[at + 3] + 127) / 255);
      }
    }
    canvas.set_row(y, row, 4);
  }
  decompressor.check_complete();
  canvas.header().orientation = header.orientation;
  canvas.header().scans = info.input_scan_number;
}

const HuffmanSpec& standard_huffman_table(TableClass table_class, int slot) {
  // An encoder starts out with them.
  static const auto tables = [] {
    jpeg_error_mgr errors{};
    jpeg_compress_struct encoder{};
    encoder.err = jpeg_std_error(&errors);
    jpeg_create_compress(&encoder);
    encoder.in_color_space = JCS_RGB;
    encoder.input_components = 3;
    jpeg_set_defaults(&encoder);
    const auto spec = [](const JHUFF_TBL* table) {
      HuffmanSpec copy{.symbols = std::to_array(table->huffval)};
      std::copy_n(table->bits + 1, copy.counts.size(), copy.counts.begin());
      return copy;
    };
    const std::array specs{spec(encoder.dc_huff_tbl_ptrs[0]), spec(encoder.dc_huff_tbl_ptrs[1]),
                           spec(encoder.ac_huff_tbl_ptrs[0]), spec(encoder.ac_huff_tbl_ptrs[1])};
    jpeg_destroy_compress(&encoder);
    return specs;
  }();
  return tables[static_cast<int>(table_class) * 2 + slot];
}

}  // namespace infeed::image::jpeg
