#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "dataset/table.h"

// Sources whose values a program holds or makes.
namespace infeed {

std::shared_ptr<const Source> column_of_values(const std::string& name, std::vector<Value> values);

// A record for each index of the first dimension, without a copy.
std::shared_ptr<const Source> column_of_tensor(const std::string& name, Tensor tensor);

// What a program made of one sample.
struct Computed {
  std::vector<Value> values{};  // One for each column.
  std::exception_ptr failure{};
  double compute_seconds = 0;  // Of the wait for it, the part that was no wait for storage.
};

struct Computation {
  std::string location;
  std::int64_t records;
  std::vector<std::string> columns;
  // Gives a result for each sample. Any thread may call. It is asked for all that a thread is
  // about to read at once, since a call may cost more than a record does.
  std::function<std::vector<Computed>(std::span<const SampleRef>)> compute;
  // Names the results, if they are always the same and so may be staged.
  std::string identity{};
  std::vector<ColumnView> inputs{};  // That `compute` reads.
  bool serial = false;
};

// Its records are the table's own, so no selection may be put on it and then read.
std::shared_ptr<const Source> computed_columns(Computation computation);

}  // namespace infeed
