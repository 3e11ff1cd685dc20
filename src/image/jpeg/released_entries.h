#pragma once

#include "base/buffer.h"

namespace infeed::image::jpeg {

// Turns a staged image of revision 0 into one of today's.
void upgrade_entry(ByteBuffer& entry);

}  // namespace infeed::image::jpeg
