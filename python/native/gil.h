#pragma once

#include <functional>
#include <optional>
#include <type_traits>
#include <utility>

// All calls that may block or log go through `without_gil`.
namespace infeed::python {

// Keeps the library's messages until the call that made them is back in Python.
void hold_log_messages();
void emit_log_messages();

void run_without_gil(const std::function<void()>& call);

template <class Call>
auto without_gil(Call call) {
  std::optional<std::invoke_result_t<Call>> result;
  run_without_gil([&] { result.emplace(call()); });
  return std::move(result).value();
}

bool holds_gil();

// Whether this thread is inside `without_gil`.
bool has_released_gil();

// For a callback on such a thread.
void run_with_gil(const std::function<void()>& call);

// Throws what a signal's handler raises, such as KeyboardInterrupt. For such a thread too.
void check_signals();

}  // namespace infeed::python
