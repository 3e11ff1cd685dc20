#pragma once

#include "bindings.h"
#include "gil.h"
#include "storage/shard.h"

namespace infeed::python {

// Straight into the new object, with no copy.
template <class AnyShard>
nb::bytes read_bytes(const AnyShard& shard, std::int64_t offset, std::size_t count) {
  auto bytes =
      nb::steal<nb::bytes>(PyBytes_FromStringAndSize(nullptr, static_cast<Py_ssize_t>(count)));
  if (!bytes.is_valid()) throw nb::python_error();
  auto* content = reinterpret_cast<std::uint8_t*>(PyBytes_AsString(bytes.ptr()));
  run_without_gil([&] { shard.read(offset, {content, count}); });
  return bytes;
}

}  // namespace infeed::python
