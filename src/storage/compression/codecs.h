#pragma once

#include <memory>

#include "storage/compression/decompressor.h"

namespace infeed {

std::unique_ptr<Decompressor> gzip_decompressor(Window& from);
std::unique_ptr<Decompressor> zstd_decompressor(Window& from);
std::unique_ptr<Decompressor> bzip2_decompressor(Window& from);
std::unique_ptr<Decompressor> xz_decompressor(Window& from);

// Of an archive that holds one data file.
std::unique_ptr<Decompressor> zip_decompressor(Window& from);

}  // namespace infeed
