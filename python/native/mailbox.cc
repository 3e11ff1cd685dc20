#include "mailbox.h"

#include <atomic>
#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>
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
  std::mutex mutex;  // Guards all below.
  std::deque<std::packaged_task<void()>> calls;
  std::vector<PyObject*> dropped;
  int idle_servers = 0;
  int busy_servers = 0;
  std::atomic<bool> is_closed = false;
  std::thread::id closer;
  std::condition_variable posted;
  std::condition_variable served;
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
    mailbox->posted.wait(lock, [] {
      return !mailbox->is_closed && (!mailbox->calls.empty() || !mailbox->dropped.empty());
    });
    ++mailbox->busy_servers;
    dropped.swap(mailbox->dropped);
    if (!mailbox->calls.empty()) {
      call = std::move(mailbox->calls.front());
      mailbox->calls.pop_front();
    }
    return --mailbox->idle_servers == 0;
  });
  if (last && call.valid()) add_server();
  if (call.valid()) std::exchange(call, {})();
  for (PyObject* object : dropped) Py_DECREF(object);
  const std::scoped_lock lock(mailbox->mutex);
  --mailbox->busy_servers;
  mailbox->served.notify_all();
}

// Python ends its daemon threads by unwinding their stacks, which native frames do not survive. So
// at exit the calls under way are given time to end, and no more are taken.
void close_mailbox() {
  run_without_gil([] {
    std::unique_lock lock(mailbox->mutex);
    mailbox->is_closed = true;
    mailbox->closer = std::this_thread::get_id();
    mailbox->served.wait_for(lock, std::chrono::seconds(2),
                             [] { return mailbox->busy_servers == 0; });
  });
}

}  // namespace

std::future<void> post_python(std::function<void()> call) {
  std::packaged_task<void()> task([call = std::move(call)] { call_and_convert(call); });
  std::future<void> done = task.get_future();
  if (has_released_gil()) {
    run_with_gil(std::ref(task));
    return done;
  }
  {
    const std::scoped_lock lock(mailbox->mutex);
    mailbox->calls.push_back(std::move(task));
  }
  mailbox->posted.notify_one();
  return done;
}

void call_python(const std::function<void()>& call) {
  if (has_released_gil()) return run_with_gil([&] { call_and_convert(call); });
  const double start = seconds_now();
  const auto is_taken = std::make_shared<std::atomic<bool>>(false);
  std::future<void> done = post_python([&call, is_taken] {
    if (!is_taken->exchange(true)) call();
  });
  while (done.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
    try {
      if (mailbox->is_closed) WhileWaiting::call();
    } catch (...) {
      if (!is_taken->exchange(true)) throw;
    }
  }
  seconds_in_python() += seconds_now() - start;
  done.get();
}

void reopen_mailbox() {
  if (!mailbox->is_closed) return;
  const std::scoped_lock lock(mailbox->mutex);
  mailbox->is_closed = mailbox->closer != std::this_thread::get_id();
  mailbox->posted.notify_all();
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

void bind_mailbox(nb::module_& module) {
  module.def("serve_one", serve_one);
  module.def("close_mailbox", close_mailbox);
}

}  // namespace infeed::python
