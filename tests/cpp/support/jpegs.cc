#include "support/jpegs.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>

// After <cstdio>, which it needs.
#include <jpeglib.h>

#include "image/coefficients.h"

namespace infeed::test {

JpegRecipe JpegRecipe::random(Random& random) {
  constexpr std::array kNoises{0, 4, 40, 500};
  return {.width = 1 + random.below(150),
          .height = 1 + random.below(100),
          .components = random.chance(0.2) ? 1 : 3,
          .luma_blocks_x = 1 << random.below(3),
          .luma_blocks_y = 1 + random.below(2),
          .quality = random.chance(0.3) ? 100 : 1 + random.below(100),
          .restart_interval = random.chance(0.3) ? 1 + random.below(9) : 0,
          .optimized = random.chance(0.5),
          .progressive = random.chance(0.15),
          .noise = kNoises[random.below(4)],
          .seed = random.bits()};
}

File make_jpeg(const JpegRecipe& recipe) {
  jpeg_error_mgr errors{};
  jpeg_compress_struct info{};
  info.err = jpeg_std_error(&errors);
  jpeg_create_compress(&info);
  unsigned char* bytes = nullptr;
  unsigned long size = 0;  // NOLINT(google-runtime-int): libjpeg's type.
  jpeg_mem_dest(&info, &bytes, &size);
  info.image_width = recipe.width;
  info.image_height = recipe.height;
  info.input_components = recipe.components;
  info.in_color_space = recipe.components == 1 ? JCS_GRAYSCALE : JCS_RGB;
  jpeg_set_defaults(&info);
  jpeg_set_quality(&info, recipe.quality, TRUE);
  info.comp_info[0].h_samp_factor = recipe.luma_blocks_x;
  info.comp_info[0].v_samp_factor = recipe.luma_blocks_y;
  info.restart_interval = recipe.restart_interval;
  info.optimize_coding = recipe.optimized ? TRUE : FALSE;
  if (recipe.progressive) jpeg_simple_progression(&info);

  jpeg_start_compress(&info, TRUE);
  Random random(make_key(recipe.seed));
  const double phase = random.uniform(0, 6);
  std::vector<JSAMPLE> row(static_cast<std::size_t>(recipe.width) * recipe.components);
  for (int y = 0; y < recipe.height; ++y) {
    for (int i = 0; i < std::ssize(row); ++i) {
      const double wave = std::sin(phase + i * 0.02 + i % recipe.components) * std::cos(y * 0.07);
      row[i] = static_cast<JSAMPLE>(
          std::clamp(128 + 140 * wave + recipe.noise * random.uniform(-1, 1), 0.0, 255.0));
    }
    if (y < recipe.flat_rows) std::ranges::fill(row, 255);
    JSAMPROW rows = row.data();
    jpeg_write_scanlines(&info, &rows, 1);
  }
  jpeg_finish_compress(&info);
  jpeg_destroy_compress(&info);
  File file(bytes, bytes + size);
  std::free(bytes);
  return file;
}

Coefficients coefficients_by_libjpeg(const File& jpeg) {
  jpeg_error_mgr errors{};
  jpeg_decompress_struct info{};
  info.err = jpeg_std_error(&errors);
  errors.output_message = [](j_common_ptr) {};
  jpeg_create_decompress(&info);
  jpeg_mem_src(&info, jpeg.data(), jpeg.size());
  jpeg_read_header(&info, TRUE);
  jvirt_barray_ptr* arrays = jpeg_read_coefficients(&info);
  Coefficients planes(info.num_components);
  for (int plane = 0; plane < info.num_components; ++plane) {
    for (JDIMENSION y = 0; y < info.comp_info[plane].height_in_blocks; ++y) {
      JBLOCKARRAY row = info.mem->access_virt_barray(reinterpret_cast<j_common_ptr>(&info),
                                                     arrays[plane], y, 1, FALSE);
      for (JDIMENSION x = 0; x < info.comp_info[plane].width_in_blocks; ++x) {
        planes[plane].push_back(std::to_array(row[0][x]));
      }
    }
  }
  jpeg_destroy_decompress(&info);
  return planes;
}

Coefficients coefficients_of(image::StagedImage staged) {
  using namespace image;
  Coefficients planes(staged.header().plane_count());
  for (std::size_t index = 0; index < planes.size(); ++index) {
    const PlaneHeader& header = staged.header().planes[index];
    const CoefficientPlane plane(staged, header);
    for (int y = 0; y < blocks_in(header.height); ++y) {
      for (int x = 0; x < blocks_in(header.width); ++x) {
        const Block block = read_block(plane.seek(y, x));
        auto& values = planes[index].emplace_back();
        values[0] = block.dc;
        unsigned next = 0;
        for (int bit = 0; bit < 63; ++bit) {
          if ((block.mask >> bit & 1) != 0) values[kZigzagPositions[bit + 1]] = block.value(next++);
        }
        if (block.patches != nullptr)
          for_each_patch(block.patches,
                         [&](int place, std::int16_t value) { values[place] = value; });
      }
    }
  }
  return planes;
}

}  // namespace infeed::test
