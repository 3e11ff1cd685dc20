#pragma once

#include "image/canvas.h"
#include "image/jpeg/coefficient_packer.h"
#include "image/jpeg/parser.h"

// What libjpeg-turbo does for us. Damage that it would only warn of is a DataError.
namespace infeed::image::jpeg {

// The packed coefficients of any JPEG of one or three components: progressive and arithmetic ones
// need it.
StagedImage transcode_with_libjpeg(const Parser& parser, CoefficientPacker& packer);

// The RGB that Pillow makes of a CMYK or YCCK JPEG.
void decode_four_components(const Parser& parser, Canvas& canvas);

// The tables of T.81, annex K: slot 0 for luminance, 1 for chrominance.
const HuffmanSpec& standard_huffman_table(TableClass table_class, int slot);

}  // namespace infeed::image::jpeg
