#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "infeed/fields.h"
#include "infeed/stream.h"

namespace infeed::cli {

inline constexpr int kFine = 0;
inline constexpr int kBadData = 1;
inline constexpr int kFailedCheck = 1;
inline constexpr int kBadUsage = 2;

struct Frameworks {
  std::map<std::string, std::string> versions;
  std::vector<std::string> problems;
};

// What only Python can do.
struct PythonParts {
  // Parquet or Arrow, as a stream or else as a data set.
  std::function<Blend::Part(const std::vector<std::filesystem::path>&, std::optional<Format>,
                            bool streamed)>
      read_columnar;
  std::function<std::shared_ptr<const Tokenizer>(const std::string&, std::optional<bool> lowercase)>
      load_tokenizer;
  std::function<Chat(const std::string& column, const std::string& tokenizer, const TokenRows&)>
      make_chat;
  std::function<std::optional<Frameworks>(bool has_tpu)> find_frameworks;
  std::function<int(const std::string& name)> run_command;
  // Runs the whole command again in Python, unless that runs it already.
  std::function<void(const std::string& need)> hand_over = [](const std::string&) {};
};

// Runs the infeed command on the arguments after its name, and gives its exit status.
int run(std::vector<std::string> arguments, const PythonParts& python);

}  // namespace infeed::cli
