#include "image/jpeg/baseline.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <utility>

#include "base/fail.h"
#include "base/words.h"

namespace infeed::image::jpeg {
namespace {

// What one component gives to an MCU of the current scan.
Size blocks_per_mcu(const Parser& parser, int component_of_scan) {
  if (parser.scan().component_count == 1) return {1, 1};
  const Component& component =
      parser.frame().components[parser.scan().components[component_of_scan].index];
  return {component.blocks_y, component.blocks_x};
}

// Whether all that is left of the data is the ones that fill its last byte.
bool at_padded_end(const BitStream& stream) {
  const std::int64_t left = stream.end - stream.position;
  if (left == 0 || left >= 8) return left == 0;
  const int ones = (1 << left) - 1;
  return (stream.data[stream.end / 8 - 1] & ones) == ones;
}

}  // namespace

StagedImage BaselineDecoder::decode(Parser& parser, int rows, CoefficientPacker& packer) {
  const Frame& frame = parser.frame();
  // A later scan is found only by reading the earlier ones to their end.
  if (parser.scan().component_count < frame.component_count) rows = frame.image.height;

  packer.begin(frame.image);
  std::array<bool, kPlanes> decoded{};
  for (int left = frame.component_count;;) {
    for (int i = 0; i < parser.scan().component_count; ++i, --left) {
      const int plane = parser.scan().components[i].index;
      if (std::exchange(decoded[plane], true)) {
        fail<DataError>("the JPEG is corrupt: it has two scans of one component");
      }
      packer.set_quant_table(plane, parser.quant_table(plane));
    }
    decode_scan(parser, rows, packer);
    if (left == 0) return packer.finish(frame.image.scans);
    if (!parser.next_scan(offset_)) fail_truncated(parser.file());
  }
}

std::span<const BlockSlot> BaselineDecoder::prepare_mcu(const Parser& parser, int mcus_x) {
  std::size_t count = 0;
  for (int i = 0; i < parser.scan().component_count; ++i) {
    const ScanComponent& component = parser.scan().components[i];
    HuffmanTable& dc = dc_tables_[component.dc_table];
    AcTable& ac = ac_tables_[component.ac_table];
    dc.assign(parser.huffman_table(TableClass::kDc, component.dc_table));
    ac.assign(parser.huffman_table(TableClass::kAc, component.ac_table));
    const Size blocks = blocks_per_mcu(parser, i);
    for (int y = 0; y < blocks.height; ++y) {
      rows_[i][y].reserve(mcus_x * blocks.width);
      for (int x = 0; x < blocks.width; ++x) {
        slots_[count++] = {&dc, &ac, &predictions_[i], &rows_[i][y]};
      }
    }
  }
  return std::span(slots_).first(count);
}

void BaselineDecoder::decode_scan(const Parser& parser, int rows, CoefficientPacker& packer) {
  const Bytes file = parser.file();
  const Frame& frame = parser.frame();
  const Scan& scan = parser.scan();
  const PlaneHeader& plane = frame.image.planes[scan.components[0].index];
  const int mcus_x = scan.component_count == 1 ? blocks_in(plane.width) : frame.mcus_x;
  const int mcus_y = scan.component_count == 1 ? blocks_in(plane.height) : frame.mcus_y;
  const int mcu_height = blocks_per_mcu(parser, 0).height * plane.step_y * kBlockSide;
  const int end_y = std::min(mcus_y, divide_up(rows, mcu_height));
  const std::span<const BlockSlot> mcu = prepare_mcu(parser, mcus_x);

  offset_ = parser.scan_offset();
  read_interval(file);
  const int interval = parser.restart_interval() > 0 ? parser.restart_interval() : mcus_x * mcus_y;
  int until_restart = interval;
  int restarts = 0;
  for (int y = 0; y < end_y; ++y) {
    for (int x = 0; x < mcus_x;) {
      if (until_restart == 0) {
        restart(file, restarts++);
        until_restart = interval;
      }
      const int count = std::min(mcus_x - x, until_restart);
      const EntropyStatus status = decode_mcus(stream_, mcu, count);
      if (status == EntropyStatus::kOutOfData && offset_ == file.size()) fail_truncated(file);
      if (status != EntropyStatus::kOk) {
        fail<DataError>("the JPEG is corrupt: its data {} near row {} of {}",
                        status == EntropyStatus::kBadCode ? "has an invalid code" : "runs out",
                        with_commas(y * mcu_height), with_commas(frame.image.height));
      }
      x += count;
      until_restart -= count;
      if (until_restart == 0 || (x == mcus_x && y + 1 == mcus_y)) finish_interval(mcu);
    }
    for (int i = 0; i < scan.component_count; ++i) {
      const int height = blocks_per_mcu(parser, i).height;
      for (int row = 0; row < height; ++row) {
        packer.add_row(scan.components[i].index, y * height + row, rows_[i][row]);
      }
    }
  }
}

// Copies the data up to the next marker, less the zero that follows each 0xFF in it.
void BaselineDecoder::read_interval(Bytes file) {
  const std::uint8_t* in = file.data() + offset_;
  const std::uint8_t* const end = file.data() + file.size();
  unstuffed_.clear();
  std::uint8_t* const begin = unstuffed_.resize(end - in + kEntropyPadding);
  std::uint8_t* out = begin;
  while (in < end) {
    const auto* found = static_cast<const std::uint8_t*>(std::memchr(in, 0xFF, end - in));
    out = std::copy(in, found != nullptr ? found : end, out);
    in = found != nullptr ? found : end;
    while (end - in > 1 && in[1] == 0xFF) ++in;
    if (end - in <= 1) {
      in = end;
    } else if (in[1] == 0) {
      *out++ = 0xFF;
      in += 2;
    } else {
      break;
    }
  }
  std::fill_n(out, kEntropyPadding, 0);
  offset_ = in - file.data();
  stream_ = {.data = begin, .end = (out - begin) * 8};
  predictions_ = {};
}

// Bytes may be left over. Cameras pad with junk, which is harmless. But damage can make a decoder
// count too many blocks; Huffman codes then fall back into step, and what is left over decodes as
// whole MCUs that end exactly with the data.
void BaselineDecoder::finish_interval(std::span<const BlockSlot> mcu) {
  const Bytes rest(stream_.data + divide_up(stream_.position, 8), stream_.data + stream_.end / 8);
  if (std::ranges::adjacent_find(rest, std::not_equal_to()) == rest.end()) return;

  RowWriter discarded;
  discarded.reserve(static_cast<int>(mcu.size()));
  decltype(slots_) slots = slots_;
  for (BlockSlot& slot : slots) slot.row = &discarded;
  while (decode_mcus(stream_, std::span(slots).first(mcu.size()), 1) == EntropyStatus::kOk) {
    if (at_padded_end(stream_)) {
      fail<DataError>("the JPEG is corrupt: its data holds more blocks than its size calls for");
    }
    discarded.clear();
  }
}

void BaselineDecoder::restart(Bytes file, int index) {
  if (offset_ == file.size()) fail_truncated(file);
  if (file[offset_ + 1] != kFirstRestartMarker + index % 8) {
    fail<DataError>("the JPEG is corrupt: restart marker {} is missing at byte {}",
                    with_commas(index), with_commas(static_cast<std::int64_t>(offset_)));
  }
  offset_ += 2;
  read_interval(file);
}

}  // namespace infeed::image::jpeg
