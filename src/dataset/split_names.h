#pragma once

#include <set>
#include <string>
#include <string_view>

namespace infeed {

// Which of "train", "validation" and "test" a path tells of, as in "data/val2017" or
// "train-00001.tar".
std::set<std::string> splits_in(std::string_view path);

// Whether a folder is named for nothing but one of those.
bool is_split_name(std::string_view name);

}  // namespace infeed
