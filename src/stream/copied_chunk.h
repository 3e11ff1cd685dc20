#pragma once

#include <memory>

#include "stream/stream_source.h"

namespace infeed {

// The same records with their values copied, so that the rest of their chunk can be freed.
std::shared_ptr<const KeptRecords> copied_out(const KeptRecords& kept, std::size_t columns);

}  // namespace infeed
