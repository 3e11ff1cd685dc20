#pragma once

#include <string>

namespace infeed {

// The Python that has infeed's package, for the few things that run as a child process. It is
// empty in a C++ program that sets none. Set it before other threads use infeed.
inline std::string& python_executable() {
  static std::string path;
  return path;
}

// The time that this thread has waited for users' Python code, until it is reset.
inline double& seconds_in_python() {
  thread_local double seconds = 0;
  return seconds;
}

}  // namespace infeed
