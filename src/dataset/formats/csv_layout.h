#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "dataset/formats/csv_row.h"
#include "infeed/dataset.h"

namespace infeed::csv {

// How a person or a program laid a table out in a file.
struct Layout {
  Syntax syntax;
  std::size_t first_record = 0;  // Its offset, past any title and the header.
  std::string header{};          // As it stands there, if there is one.
  std::vector<std::string> columns{};
  std::string warning{};          // Of a guess.
  bool looked_delimited = false;  // Whether it is one column whose texts hold a delimiter.
  std::size_t most_cells = 0;     // Of a row. Those past the columns are empty.
};

// Finds what `options` leave open from the start of a file; `head` may be cut off anywhere unless
// it is `complete`. `usual` has the delimiter that the file's name suggests. Throws DataError with
// the option that settles it, where it would have to guess.
Layout find_layout(std::string_view head, bool complete, Syntax usual, const CsvOptions& options);

}  // namespace infeed::csv
