#pragma once

#include <exception>
#include <functional>
#include <future>
#include <memory>

#include "bindings.h"

// How native threads get Python code run without ever taking the GIL: they post it to Python
// threads of infeed's own, and wait.
namespace infeed::python {

// Runs `call` with the GIL, from a thread that does not hold it, and throws what it throws.
void call_python(const std::function<void()>& call);

// The same without waiting, unless this is a thread of the program's own.
std::future<void> post_python(std::function<void()> call);

// At exit no more calls are run, unless a later exit handler turns out to wait for a batch.
void reopen_mailbox();

// A reference that any thread may copy and drop.
using Held = std::shared_ptr<PyObject>;
Held hold(nb::handle object);

// A Python exception on its way through native code to the consumer.
class PythonFailure : public std::exception {
 public:
  explicit PythonFailure(nb::handle raised) : exception_(hold(raised)) {}

  const char* what() const noexcept override { return "Python raised an exception."; }
  void raise() const {
    PyErr_SetObject(PyExceptionInstance_Class(exception_.get()), exception_.get());
  }

 private:
  Held exception_;
};

// infeed's own errors become their C++ kind, so that they can be skipped and reported alike.
std::exception_ptr to_failure(nb::handle exception);

void bind_mailbox(nb::module_& module);

}  // namespace infeed::python
