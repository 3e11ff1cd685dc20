#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "cli/input.h"

// Each runs one subcommand and gives the exit status. run.cc knows their flags.
namespace infeed::cli {

struct CommonFlags {
  std::optional<int> threads;
  bool json = false;
};

struct BenchFlags {
  std::int64_t batch_size = 128;
  int size = 224;
  int epochs = 4;
  std::string stage = "auto";
  bool skip = false;
  double seconds = 10;
};

struct PreviewFlags {
  std::string output = "grid.png";
  std::string recipe = "crop";
  int size = 224;
  std::optional<int> count;
  std::uint64_t seed = 0;
  bool exif = false;
};

struct TokenizeFlags {
  std::string output;
  bool adds_eos = true;
  bool skip = false;
};

struct PlanFlags {
  std::string accelerator;
  double rate = 0;
  std::optional<double> records;
  std::optional<std::int64_t> global_batch_size;
  std::string store;
  int size = 224;
};

int plan(const Input& input, const CommonFlags& common, const PlanFlags& flags);
int bench(const Input& input, const CommonFlags& common, const BenchFlags& flags);
int preview(const Input& input, const CommonFlags& common, const PreviewFlags& flags);
int tokenize(const Input& input, const CommonFlags& common, const TokenizeFlags& flags);
int stage(const Input& input, const CommonFlags& common);
int doctor(const CommonFlags& common, const PythonParts& python);
int inspect(const Input& input, const CommonFlags& common, bool check);

}  // namespace infeed::cli
