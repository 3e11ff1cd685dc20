#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <span>

#include "base/python.h"
#include "cli/run.h"
#include "infeed/error.h"

namespace {

// The one that is installed beside this program, if any is. A wheel keeps the program elsewhere,
// and starts it under the name of a script that is beside Python.
std::string python_path() {
  std::error_code ignored;
  const std::filesystem::path own = std::filesystem::read_symlink("/proc/self/exe", ignored);
  const bool is_in_wheel = own.parent_path().filename() == "infeed.scripts";
  return (is_in_wheel ? std::filesystem::canonical(program_invocation_name, ignored) : own)
             .parent_path() /
         "python3";
}

// Hands the whole command over.
[[noreturn]] void run_in_python(std::span<char*> arguments, const std::string& need) {
  const std::string python = python_path();
  std::vector<const char*> command{python.c_str(), "-I", "-m", "infeed"};
  command.insert(command.end(), arguments.begin(), arguments.end());
  command.push_back(nullptr);
  ::execv(command[0], const_cast<char* const*>(command.data()));
  throw infeed::ConfigError(need + " takes infeed's Python package, and there is no " + python +
                            ". Run `python -m infeed` with the same arguments.");
}

}  // namespace

int main(int argc, char** argv) {
  using namespace infeed;
  std::signal(SIGXFSZ, SIG_IGN);  // So that `ulimit -f` is a failed write, with a message.
  if (::access(python_path().c_str(), X_OK) == 0) python_executable() = python_path();
  const std::span arguments(argv + 1, argc - 1);
  return cli::run(
      {arguments.begin(), arguments.end()},
      {[&](const auto&... /*what*/) -> Blend::Part {
         run_in_python(arguments, "Parquet or Arrow");
       },
       [&](const std::string& name, auto /*lowercase*/) -> std::shared_ptr<const Tokenizer> {
         run_in_python(arguments, "The tokenizer " + name);
       },
       [&](const auto&... /*what*/) -> Chat { run_in_python(arguments, "A chat template"); },
       [&](bool /*has_tpu*/) -> std::optional<cli::Frameworks> {
         if (python_executable().empty()) return std::nullopt;
         run_in_python(arguments, "Reading the packages' versions");
       },
       [&](const std::string& name) -> int { run_in_python(arguments, "`infeed " + name + "`"); },
       [&](const std::string& need) { run_in_python(arguments, need); }});
}
