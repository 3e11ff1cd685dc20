#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "dataset/datum.h"
#include "dataset/formats/json_parser.h"

namespace infeed {

// How an MDS file stores the values of one column, by a name such as "ndarray:int32:2,3".
class MdsEncoding {
 public:
  explicit MdsEncoding(std::string name);

  // Pickles stay bytes, since loading one runs code. Throws DataError with the cause.
  void decode(Bytes bytes, JsonParser& parser, Datum& out) const;

 private:
  void decode_array(Bytes bytes, Datum& out) const;
  void decode_list(Bytes bytes, Datum& out) const;

  std::string name_;
  std::string kind_;  // The name's first part.
  std::optional<DType> dtype_;
  std::optional<std::vector<std::int64_t>> shape_;
};

}  // namespace infeed
