#include "image/jpeg/baseline.h"

#include <utility>

#include "base/fail.h"

namespace infeed::image::jpeg {
namespace {

using IndexedSizes = std::array<std::uint32_t, 2>;
constexpr std::array<std::uint8_t, 16> kIndexedPadding{};

}  // namespace

IndexedJpeg IndexedJpeg::from(Bytes entry) {
  const auto [count, header_bytes] = load<IndexedSizes>(entry.data());
  const std::span points(reinterpret_cast<const EntryPoint*>(&entry[sizeof(IndexedSizes)]), count);
  const Bytes rest = entry.first(entry.size() - sizeof kIndexedPadding)
                         .subspan(sizeof(IndexedSizes) + points.size_bytes());
  return {points, rest.first(header_bytes), rest.subspan(header_bytes)};
}

std::size_t IndexedJpeg::size() const {
  return sizeof(IndexedSizes) + points.size_bytes() + headers.size() + data.size() +
         sizeof kIndexedPadding;
}

void IndexedJpeg::write(ByteBuffer& entry) const {
  const IndexedSizes sizes{static_cast<std::uint32_t>(points.size()),
                           static_cast<std::uint32_t>(headers.size())};
  const Bytes index(reinterpret_cast<const std::uint8_t*>(points.data()), points.size_bytes());
  entry.clear();
  for (const Bytes part : {bytes_of(sizes), index, headers, data, bytes_of(kIndexedPadding)})
    entry.append(part);
}

StagedImage BaselineDecoder::decode(Parser& parser, Box pixels, CoefficientPacker& packer) {
  const Frame& frame = parser.frame();
  // A later scan is found only by reading the earlier ones to their end.
  if (parser.scan().component_count < frame.component_count) pixels = {0, 0, frame.image.size()};

  packer.begin(frame.image);
  std::array<bool, kMostComponents> decoded{};
  for (int left = frame.component_count;;) {
    for (int i = 0; i < parser.scan().component_count; ++i, --left) {
      if (std::exchange(decoded[parser.scan().components[i].index], true))
        fail<DataError>("the JPEG is corrupt: it has two scans of one component");
    }
    mcus_.begin(parser, pixels, packer);
    scan_.decode(parser, mcus_);
    if (left == 0) return packer.finish(frame.image.scans);
    if (!parser.next_scan(scan_.data().intervals().back().marker_offset))
      fail_truncated(parser.file());
  }
}

std::optional<IndexedJpeg> BaselineDecoder::indexed(const Parser& parser) const {
  if (parser.scan().component_count < parser.frame().component_count ||
      parser.file().size() > VectorCodes::kMostFileBytes)
    return std::nullopt;
  const IndexedJpeg jpeg{scan_.entry_points(), parser.file().first(parser.scan_offset()),
                         scan_.data().bytes()};
  // Each restart interval needs an entry point, however short it is.
  return jpeg.points.size_bytes() <= parser.file().size() / 10 ? std::optional(jpeg) : std::nullopt;
}

StagedImage BaselineDecoder::decode(const Parser& parser, const IndexedJpeg& jpeg,
                                    const Box& pixels, CoefficientPacker& packer) {
  packer.begin(parser.frame().image);
  mcus_.begin(parser, pixels, packer);
  scan_.decode(parser, jpeg.data, jpeg.points, mcus_);
  return packer.finish(parser.frame().image.scans);
}

}  // namespace infeed::image::jpeg
