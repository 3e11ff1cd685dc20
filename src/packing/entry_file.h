#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "packing/preparer.h"
#include "storage/byte_range.h"

namespace infeed {

// The entries of all a data set's records. They are made once a host, on all its cores, into a
// temporary file that its processes map. A stage_dir keeps a copy for later jobs; docs/formats.md
// has its layout. Throws as a Preparation does, or StorageError if the disk is full.
Entries prepare_all(const Table& table, const Preparer& preparer, bool skips,
                    const std::optional<std::filesystem::path>& stage_dir);

// Makes the entries of some records on all cores, and gives them to `use` in order, a part at
// a time and from any thread.
void prepare_in_parallel(const Table& table, const Preparer& preparer, ByteRange records,
                         bool skips, const std::function<void(const EntryList&)>& use);

}  // namespace infeed
