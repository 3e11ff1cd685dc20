#pragma once

#include <string>

#include "bindings.h"
#include "infeed/value.h"

namespace infeed::python {

Value to_value(nb::handle object);

// Shares the memory of a contiguous NumPy array.
Tensor view_of_array(nb::handle array);

nb::object to_python(const Value& value);

// Shares the tensor's memory.
nb::object to_array(const Tensor& tensor);
nb::list to_arrays(const Batch& batch);

}  // namespace infeed::python
