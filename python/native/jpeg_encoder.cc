// Writes JPEGs for `infeed selftest`, which has no data set and no Pillow to rely on.

#include <nanobind/ndarray.h>

#include <cstdio>
#include <cstdlib>

// It needs <cstdio> first.
#include <jpeglib.h>

#include "bindings.h"

namespace infeed::python {
namespace {

using Rgb = nb::ndarray<std::uint8_t, nb::shape<-1, -1, 3>, nb::c_contig, nb::device::cpu>;

nb::bytes encode_jpeg(const Rgb& pixels, int quality, bool halves_chroma) {
  jpeg_compress_struct info{};
  jpeg_error_mgr errors{};
  info.err = jpeg_std_error(&errors);
  jpeg_create_compress(&info);
  unsigned char* file = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&info, &file, &size);
  info.image_height = pixels.shape(0);
  info.image_width = pixels.shape(1);
  info.input_components = 3;
  info.in_color_space = JCS_RGB;
  jpeg_set_defaults(&info);
  jpeg_set_quality(&info, quality, TRUE);
  info.comp_info[0].h_samp_factor = info.comp_info[0].v_samp_factor = halves_chroma ? 2 : 1;
  jpeg_start_compress(&info, TRUE);
  while (info.next_scanline < info.image_height) {
    JSAMPROW row = &pixels(info.next_scanline, 0, 0);
    jpeg_write_scanlines(&info, &row, 1);
  }
  jpeg_finish_compress(&info);
  jpeg_destroy_compress(&info);
  const std::unique_ptr<void, void (*)(void*)> owner(file, std::free);
  return nb::bytes(file, size);
}

}  // namespace

void bind_jpeg_encoder(nb::module_& module) { module.def("encode_jpeg", encode_jpeg); }

}  // namespace infeed::python
