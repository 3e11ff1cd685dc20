#include "image/jpeg/progressive.h"

#include <algorithm>

#include "infeed/error.h"

namespace infeed::image::jpeg {

std::optional<StagedImage> ProgressiveDecoder::decode(const Parser& parser, const Box& pixels,
                                                      CoefficientPacker& packer) {
  constexpr std::int64_t kMostPixelsKept = 1 << 24;
  const std::int64_t area = std::int64_t{parser.frame().image.height} * parser.frame().image.width;
  const bool has_a_bit_for_each_block = 8 * std::ssize(parser.file()) >= area / kBlockArea;
  if (parser.frame().coding != Coding::kProgressive || !has_a_bit_for_each_block)
    return std::nullopt;
  const std::optional<StagedImage> image = decode_and_pack(parser, pixels, packer);
  if (area > kMostPixelsKept) planes_ = {};
  return image;
}

std::optional<StagedImage> ProgressiveDecoder::decode_and_pack(const Parser& parser,
                                                               const Box& pixels,
                                                               CoefficientPacker& packer) {
  Parser scans = parser;
  const ImageHeader& image = scans.frame().image;
  begin(scans.frame(), pixels);
  packer.begin(image);
  try {
    if (!decode_scans(scans, packer)) return std::nullopt;
  } catch (const DataError&) {
    return std::nullopt;
  }
  for (int i = 0; i < image.plane_count(); ++i) {
    const Plane& plane = planes_[i];
    if (std::ranges::count(plane.lowest_bits, 0) != kBlockArea) return std::nullopt;
    const auto [top, left, size] = plane.wanted;
    for (int y = top; y < top + size.height; ++y) {
      const DenseBlock* first = plane.view.blocks + y * plane.view.stride + left;
      packer.pack_row(i, y, {first, first + size.width}, left);
    }
  }
  return packer.finish(image.scans);
}

void ProgressiveDecoder::begin(const Frame& frame, const Box& pixels) {
  const Component& first = frame.components[0];
  const int mcu_height = first.blocks_y * frame.image.planes[0].step_y * kBlockSide;
  const int mcus_y = std::min(frame.mcus_y, divide_up(pixels.top + pixels.size.height, mcu_height));
  end_row_ = mcus_y * mcu_height;
  for (int i = 0; i < frame.component_count; ++i) {
    Plane& plane = planes_[i];
    const PlaneHeader& header = frame.image.planes[i];
    plane.wanted = cells_over(pixels, {header.step_y * kBlockSide, header.step_x * kBlockSide},
                              {blocks_in(header.height), blocks_in(header.width)});
    const std::ptrdiff_t stride = std::ptrdiff_t{frame.mcus_x} * frame.components[i].blocks_x;
    const std::size_t count = stride * mcus_y * frame.components[i].blocks_y;
    plane.view = {plane.memory.reset(count), plane.masks.reset(count).data(), stride};
    std::memset(plane.view.blocks, 0, count * sizeof(DenseBlock));
    std::fill_n(plane.view.masks, count, 0);
    plane.lowest_bits.fill(kUnseen);
  }
}

bool ProgressiveDecoder::decode_scans(Parser& parser, CoefficientPacker& packer) {
  do {
    const Scan& scan = parser.scan();
    if (!note_progress(scan)) return false;
    std::array<ProgressivePlane, 3> views;
    for (int i = 0; i < scan.component_count; ++i) {
      const auto [index, dc_table, ac_table] = scan.components[i];
      views[i] = planes_[index].view;
      views[i].codes = &codes_[i];
      if (scan.first > 0) {
        codes_[i].assign(parser.huffman_table(TableClass::kAc, ac_table));
      } else if (scan.bit_before == 0) {
        codes_[i].assign(parser.huffman_table(TableClass::kDc, dc_table));
        packer.set_quant_table(index, parser.quant_table(index));
      }
    }
    data_.read(parser.file(), parser.scan_offset(), parser.intervals());
    if (!decode_progressive_scan(parser, data_, views, end_row_ / parser.pixels_per_mcu().height))
      return false;
  } while (parser.next_scan(data_.intervals().back().marker_offset));
  return true;
}

// Gives whether the scan may follow those before it (T.81, G.1.1.1).
bool ProgressiveDecoder::note_progress(const Scan& scan) {
  const bool is_band = scan.first == 0 ? scan.last == 0
                                       : scan.first <= scan.last && scan.last < kBlockArea &&
                                             scan.component_count == 1;
  if (!is_band || scan.bit > 13 || (scan.bit_before != 0 && scan.bit != scan.bit_before - 1))
    return false;
  for (int i = 0; i < scan.component_count; ++i) {
    auto& lowest_bits = planes_[scan.components[i].index].lowest_bits;
    for (int position = scan.first; position <= scan.last; ++position) {
      if (lowest_bits[position] != (scan.bit_before == 0 ? kUnseen : scan.bit_before)) return false;
      lowest_bits[position] = static_cast<std::int8_t>(scan.bit);
    }
    if (lowest_bits[0] == kUnseen) return false;
  }
  return true;
}

}  // namespace infeed::image::jpeg
