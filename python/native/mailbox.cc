#include "mailbox.h"

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "base/fail.h"
#include "base/parallel.h"
#include "base/per_process.h"
#include "base/python.h"
#include "gil.h"
#include "values.h"

namespace infeed::python {
namespace {

struct Mailbox {
  std::mutex mutex;  // Guards the three below.
  std::deque<std::packaged_task<void()>> calls;
  std::vector<PyObject*> dropped;
  int idle_servers = 0;
  std::condition_variable posted;
};

// Never destroyed, since threads may outlive main().
PerProcess<Mailbox>& mailbox = *new PerProcess<Mailbox>;  // NOLINT

// nanobind's own exception would take the GIL wherever it is destroyed.
void call_and_convert(const std::function<void()>& call) {
  try {
    call();
  } catch (const nb::python_error& error) {
    std::rethrow_exception(to_failure(error.value()));
  }
}

// Waits for a call and runs it. If no other server is idle it first has `add_server` start one,
// so that a call that blocks holds up no other.
void serve_one(const nb::callable& add_server) {
  std::packaged_task<void()> call;
  std::vector<PyObject*> dropped;
  const bool last = without_gil([&] {
    std::unique_lock lock(mailbox->mutex);
    ++mailbox->idle_servers;
    mailbox->posted.wait(lock, [] { return !mailbox->calls.empty() || !mailbox->dropped.empty(); });
    dropped.swap(mailbox->dropped);
    if (!mailbox->calls.empty()) {
      call = std::move(mailbox->calls.front());
      mailbox->calls.pop_front();
    }
    return --mailbox->idle_servers == 0;
  });
  if (last && call.valid()) add_server();
  if (call.valid()) call();
  for (PyObject* object : dropped) Py_DECREF(object);
}

}  // namespace

void call_python(const std::function<void()>& call) {
  if (has_released_gil()) return run_with_gil([&] { call_and_convert(call); });
  const double start = seconds_now();
  std::packaged_task<void()> task([&] { call_and_convert(call); });
  std::future<void> done = task.get_future();
  {
    const std::scoped_lock lock(mailbox->mutex);
    mailbox->calls.push_back(std::move(task));
  }
  mailbox->posted.notify_one();
  done.wait();
  seconds_in_python() += seconds_now() - start;
  done.get();
}

Held hold(nb::handle object) {
  return {object.inc_ref().ptr(), [](PyObject* held) {
            if (Py_IsInitialized() == 0) return;
            if (holds_gil()) return Py_DecRef(held);
            const std::scoped_lock lock(mailbox->mutex);
            mailbox->dropped.push_back(held);
            mailbox->posted.notify_one();
          }};
}

std::exception_ptr to_failure(nb::handle exception) {
  const auto is = [&](const char* name) {
    return nb::isinstance(exception, nb::module_::import_("infeed._core.errors").attr(name));
  };
  if (is("DataError"))
    return std::make_exception_ptr(LocatedError(nb::cast<std::string>(nb::str(exception))));
  if (is("ConfigError"))
    return std::make_exception_ptr(ConfigError(nb::cast<std::string>(nb::str(exception))));
  const std::exception_ptr failure = std::make_exception_ptr(PythonFailure(exception));
  // It is no fault of a record, for a probe to pass over.
  if (PyErr_GivenExceptionMatches(exception.ptr(), PyExc_KeyboardInterrupt) != 0)
    WhileWaiting::give_up(failure);
  return failure;
}

void bind_mailbox(nb::module_& module) { module.def("serve_one", serve_one); }

}  // namespace infeed::python
