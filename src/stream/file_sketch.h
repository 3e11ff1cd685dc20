#pragma once

#include <span>
#include <string>

#include "stream/corpus.h"

namespace infeed {

// Text of a fixed size from which a few differences to another list of files can be named, however
// long both are: an invertible Bloom lookup table (Goodrich and Mitzenmacher, 2011).
std::string sketch_of(std::span<const Corpus::File> files, std::size_t cells);

// "'a.tar' is gone; 'b.tar' is new". It is empty if there are too many differences to tell any.
std::string describe_changes(const std::string& sketch, std::span<const Corpus::File> files);

}  // namespace infeed
