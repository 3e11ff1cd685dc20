#include "gil.h"

#include <unistd.h>

#include <exception>
#include <string>
#include <vector>

#include "base/parallel.h"
#include "bindings.h"
#include "infeed/log.h"
#include "mailbox.h"

namespace infeed::python {
namespace {

thread_local std::vector<std::pair<LogLevel, std::string>> held_messages;
thread_local PyThreadState* released_state = nullptr;

// Before 3.14, Python ends a daemon thread that asks for the GIL during shutdown by unwinding its
// stack, which aborts the process at the first noexcept frame. This parks the thread instead.
[[gnu::noinline]] void take_gil() {
  struct Park {
    bool unwinding = true;
    ~Park() {
      while (unwinding) ::pause();
    }
  } park;
  PyEval_RestoreThread(std::exchange(released_state, nullptr));
  park.unwinding = false;
}

std::exception_ptr failure_of(const std::function<void()>& call) {
  try {
    call();
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

}  // namespace

void hold_log_messages() {
  set_log_handler([](LogLevel level, const std::string& message) {
    held_messages.emplace_back(level, message);
  });
}

void run_without_gil(const std::function<void()>& call) {
  const WhileWaiting waiting(check_signals);
  released_state = PyEval_SaveThread();
  const std::exception_ptr failure = failure_of(call);
  take_gil();
  emit_log_messages();
  if (failure) std::rethrow_exception(failure);
}

void emit_log_messages() {
  for (const auto& [level, message] : std::exchange(held_messages, {})) {
    nb::module_::import_("infeed._core.log")
        .attr("emit")(static_cast<int>(level), to_message(message));
  }
}

bool holds_gil() {
#ifdef Py_LIMITED_API  // It lacks the plain test. From 3.12 on, only a holder has a thread state.
  return PyThreadState_GetDict() != nullptr;
#else
  return PyGILState_Check() != 0;
#endif
}

bool has_released_gil() { return released_state != nullptr; }

void run_with_gil(const std::function<void()>& call) {
  take_gil();
  const std::exception_ptr failure = failure_of(call);
  released_state = PyEval_SaveThread();
  if (failure) std::rethrow_exception(failure);
}

void check_signals() {
  reopen_mailbox();
  run_with_gil([] {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  });
}

}  // namespace infeed::python
