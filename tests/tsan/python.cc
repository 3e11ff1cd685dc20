#include <Python.h>

// libstdc++ counts an exception's owners where the sanitizer cannot see it, so the last owner seems
// to race with the others.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): its name is given.
extern "C" const char* __tsan_default_suppressions() {
  return "race:std::__exception_ptr::exception_ptr::_M_release\n";
}

int main(int argc, char** argv) { return Py_BytesMain(argc, argv); }
