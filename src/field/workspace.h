#pragma once

#include <span>
#include <vector>

#include "base/buffer.h"
#include "dataset/source.h"
#include "field/notice.h"
#include "field/work_log.h"

namespace infeed {

struct PaddedCounts {
  void add(std::int64_t more, std::int64_t more_places) {
    real += more;
    places += more_places;
  }

  std::int64_t real = 0;
  std::int64_t places = 0;  // With the padding.
};

// What one worker's fields share. It is kept between rows, so that making one allocates nothing.
struct Workspace {
  std::span<Datum> values_of(std::size_t columns) {
    if (values.size() < columns) values.resize(columns);
    return std::span(values).first(columns);
  }

  WorkLog log;
  Cursor cursor;
  std::vector<Datum> values;
  ByteBuffer decoded;
  std::vector<RecordNotice> notices;  // Of the work item under way,
  PaddedCounts tokens;                // as are these two.
  PaddedCounts audio;                 // In microseconds.
};

}  // namespace infeed
