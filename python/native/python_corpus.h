#pragma once

#include <memory>

#include "bindings.h"
#include "stream/corpus.h"

namespace infeed::python {

// Parquet or Arrow, which `read(format, files)` opens as `_data/columnar/corpus.py` describes. Call
// it without the GIL.
std::shared_ptr<const Corpus> python_corpus(const Files& files, nb::handle read);

void bind_python_corpus(nb::module_& module);

}  // namespace infeed::python
