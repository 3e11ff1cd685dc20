#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "infeed/dataset.h"

namespace infeed {

/// Records that are read in passing, however many there are. It is immutable, cheap to copy, and
/// safe to share between threads. Its columns are those of its first records.
class Stream {
 public:
  std::vector<std::string> columns() const;
  const std::vector<std::string>& classes() const;

  /// As a Dataset's. Both throw ConfigError.
  Stream rename(const std::map<std::string, std::string>& names) const;
  Stream filter(std::string_view column, const Filter& filter) const;

  /// Gives `{rest, part}`, where `part` holds the first `count` records in memory, and `rest` never
  /// yields them. Throws ConfigError if there are fewer, or DataError or StorageError.
  std::pair<Stream, Dataset> split(std::int64_t count) const;

  /// For infeed's own use.
  class Impl;
  explicit Stream(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}
  const Impl& impl() const { return *impl_; }

 private:
  std::shared_ptr<const Impl> impl_;
};

/// Takes the files and the options that `open` takes. It lists the files, and reads only enough to
/// learn the columns. Throws as `open` does.
Stream stream(const std::filesystem::path& source, const OpenOptions& options = {});
Stream stream_all(const std::vector<std::filesystem::path>& sources,
                  const OpenOptions& options = {});

/// Draws rows from several data sets or streams in given proportions, without end.
class Blend {
 public:
  using Part = std::variant<Dataset, Stream>;

  struct Phase {
    std::int64_t step;           ///< Its first.
    std::vector<double> shares;  ///< Of each part. They add up to 1.

    bool operator==(const Phase&) const = default;
  };

  /// Without weights the parts' shares are equal. Throws ConfigError.
  explicit Blend(std::vector<Part> parts, const std::vector<double>& weights = {});

  /// With other weights from a step on, which must follow the last such step. Throws ConfigError.
  Blend then(std::int64_t step, const std::vector<double>& weights) const;

  const std::vector<Part>& parts() const { return parts_; }
  const std::vector<Phase>& phases() const { return phases_; }

  /// Those of all the parts, matched by name as `concat` does. A Label gives their numbers.
  std::vector<std::string> classes() const;

 private:
  std::vector<Part> parts_;
  std::vector<Phase> phases_;
};

inline Blend blend(std::vector<Blend::Part> parts, const std::vector<double>& weights = {}) {
  return Blend(std::move(parts), weights);
}

}  // namespace infeed
