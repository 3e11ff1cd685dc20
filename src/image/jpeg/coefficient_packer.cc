#include "image/jpeg/coefficient_packer.h"

#include <algorithm>
#include <limits>

#include "base/fail.h"

namespace infeed::image::jpeg {

void CoefficientPacker::begin(const ImageHeader& header) {
  header_ = header;
  std::size_t end = sizeof header_;
  for (int i = 0; i < header_.plane_count(); ++i) {
    PlaneHeader& plane = header_.planes[i];
    plane.offset = end;
    end += sizeof(QuantTable) +
           sizeof(std::uint32_t) * blocks_in(plane.height) * marks_per_row(plane.width);
  }
  bytes_.clear();
  bytes_.resize(end);
}

void CoefficientPacker::set_quant_table(int plane, const QuantTable& table) {
  store(table, bytes_.data() + header_.planes[plane].offset);
}

void CoefficientPacker::add_row(int plane_index, int row, RowWriter& writer) {
  const PlaneHeader& plane = header_.planes[plane_index];
  if (row < blocks_in(plane.height)) {
    if (bytes_.size() + writer.bytes().size() > std::numeric_limits<std::uint32_t>::max()) {
      fail<DataError>("the JPEG's coefficients take more than the limit of 4 GiB");
    }
    const auto start = static_cast<std::uint32_t>(bytes_.size());
    bytes_.append(writer.bytes());
    const int count = marks_per_row(plane.width);
    auto* marks =
        reinterpret_cast<std::uint32_t*>(bytes_.data() + plane.offset + sizeof(QuantTable)) +
        row * count;
    for (int i = 0; i + 1 < count; ++i) marks[i] = start + writer.mark(i);
    marks[count - 1] = static_cast<std::uint32_t>(bytes_.size());
  }
  writer.clear();
}

StagedImage CoefficientPacker::finish(int scans) {
  header_.scans = scans;
  store(header_, bytes_.data());
  std::fill_n(bytes_.extend(kCoefficientPadding), kCoefficientPadding, 0);
  return StagedImage(bytes_.view());
}

}  // namespace infeed::image::jpeg
