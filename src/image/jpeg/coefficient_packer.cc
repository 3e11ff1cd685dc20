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
    end = PlaneLayout(plane).end;
  }
  std::ranges::fill(bytes_.reset(end), 0);
}

void CoefficientPacker::set_quant_table(int plane, const QuantTable& table) {
  store(table, bytes_.data() + header_.planes[plane].offset);
}

void CoefficientPacker::add_row(int plane, int row, const RowWriter& writer) {
  if (row >= blocks_in(header_.planes[plane].height)) return;
  if (bytes_.size() + writer.bytes().size() > std::numeric_limits<std::uint32_t>::max())
    fail<DataError>("the JPEG's coefficients take more than the limit of 4 GiB");
  const PlaneLayout layout(header_.planes[plane]);
  store(static_cast<std::uint32_t>(bytes_.size()), bytes_.data() + layout.offset_of_row(row));
  std::copy_n(writer.group_sizes().begin(), layout.groups,
              reinterpret_cast<std::uint16_t*>(bytes_.data() + layout.sizes_of_row(row)));
  bytes_.append(writer.bytes());
}

void CoefficientPacker::pack_row(int plane, int row, std::span<const DenseBlock> blocks, int left) {
  row_.reserve(blocks_in(header_.planes[plane].width));
  row_.start(left);
  row_.append({blocks.data(), static_cast<int>(blocks.size())}, packing_);
  add_row(plane, row, row_);
}

StagedImage CoefficientPacker::finish(int scans) {
  header_.scans = scans;
  store(header_, bytes_.data());
  std::fill_n(bytes_.extend(kCoefficientPadding), kCoefficientPadding, 0);
  return StagedImage(bytes_.view());
}

}  // namespace infeed::image::jpeg
