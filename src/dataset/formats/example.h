#pragma once

#include <string_view>

#include "dataset/datum.h"
#include "dataset/formats/column_set.h"
#include "dataset/formats/named_values.h"
#include "infeed/error.h"

namespace infeed {

class SequenceExample : public DataError {
 public:
  SequenceExample()
      : DataError("it is a tf.train.SequenceExample, and infeed reads only tf.train.Example") {}
};

// A tf.train.Example, read in place. It throws DataError with the cause.
class Example {
 public:
  void parse(Bytes message);
  void add_names(ColumnSet& columns) const;

  // A list of one value is that value.
  void get(std::string_view name, Datum& out);

 private:
  NamedValues<Bytes> features_;
};

}  // namespace infeed
