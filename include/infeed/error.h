#pragma once

#include <stdexcept>

namespace infeed {

/// The base of everything that infeed throws for a cause outside its own code.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An argument that cannot work. The message shows the value given and what would work.
class ConfigError : public Error {
 public:
  using Error::Error;
};

/// A valid data set or tokenizer that only infeed's Python package can read.
class NeedsPython : public ConfigError {
 public:
  using ConfigError::ConfigError;
};

/// Bytes that are not what they should be. The message names the file, the record and the cause.
class DataError : public Error {
 public:
  using Error::Error;
};

/// Bytes that could not be read at all. `OnError::kSkip` never covers this.
class StorageError : public Error {
 public:
  using Error::Error;
};

}  // namespace infeed
