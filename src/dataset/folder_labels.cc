#include "dataset/folder_labels.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <vector>

#include "base/log.h"
#include "base/words.h"
#include "dataset/split_names.h"

namespace infeed {
namespace {

bool names_a_kind_of_file(std::string_view name) {
  constexpr std::array<std::string_view, 18> kNames{
      "images", "image",  "imgs",        "img",    "photos", "pictures",
      "pics",   "frames", "rgb",         "jpg",    "png",    "jpegimages",
      "data",   "raw",    "annotations", "labels", "masks",  "segmentationclass"};
  return std::ranges::count(kNames, lower_case(name)) != 0;
}

// A train is a class in many data sets.
bool may_be_a_class(std::string_view name) {
  constexpr std::array<std::string_view, 6> kNames{"train",  "valid",  "masks",
                                                   "photos", "frames", "raw"};
  return std::ranges::count(kNames, lower_case(name)) != 0;
}

std::set<std::string> names_at(const std::set<std::string>& folders, int height) {
  std::set<std::string> names;
  for (const std::string& folder : folders) names.insert(folder_name(folder, height));
  return names;
}

std::string listed_names(const std::set<std::string>& names) {
  return quoted_list(std::vector(names.begin(), names.end()));
}

}  // namespace

std::string folder_name(std::string folder, int height) {
  for (; height > 0; --height)
    folder.resize(folder.find('/') == std::string::npos ? 0 : folder.rfind('/'));
  return folder.substr(folder.rfind('/') + 1);
}

int class_folder_height(const std::string& root, const std::set<std::string>& folders) {
  const auto is_shared_kind = [](const std::set<std::string>& names) {
    return names.size() == 1 && names_a_kind_of_file(*names.begin());
  };
  int height = 0;
  while (is_shared_kind(names_at(folders, height))) ++height;
  const std::set<std::string> classes = names_at(folders, height);
  if (height > 0) return classes.contains("") ? 0 : height;

  // Folders whose classes do not recur in each other may be the classes themselves.
  const std::set<std::string> above = names_at(folders, 1);
  const bool recur = classes.size() > 1 && classes.size() < folders.size();
  if (above.size() > 1 && !recur && !classes.contains("") &&
      !std::ranges::all_of(above, is_split_name)) {
    log(LogLevel::kAttention, fmt::format("{}: the classes are the images' own folders ({}), which "
                                          "lie in different folders. If those are the "
                                          "classes, open the folder that holds them.",
                                          root, listed_names(classes)));
  }
  return 0;
}

void check_class_names(const std::string& root, const std::set<std::string>& classes) {
  std::set<std::string> doubtful;
  for (const std::string& name : classes) {
    if (is_split_name(name) || names_a_kind_of_file(name)) doubtful.insert(name);
  }
  if (doubtful.empty() ||
      (doubtful.size() == 1 && classes.size() > 1 && may_be_a_class(*doubtful.begin())))
    return;
  log(LogLevel::kAttention, fmt::format("{}: its labels come from its folders, and among those are "
                                        "{}, which do not look like classes. Open "
                                        "one of them, or give the labels with with_column().",
                                        root, listed_names(doubtful)));
}

}  // namespace infeed
