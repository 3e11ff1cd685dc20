#pragma once

#include <set>
#include <string>

// Labels that are guessed from the names of folders.
namespace infeed {

// How many folders above an image's own names its class, given the folders of all images, each from
// `root`. It is none, unless all are called "images" or the like. It warns of a doubtful guess.
int class_folder_height(const std::string& root, const std::set<std::string>& folders);

// The name of the folder that many above `folder`, or nothing.
std::string folder_name(std::string folder, int height);

// Warns of classes that are named like the parts of a data set.
void check_class_names(const std::string& root, const std::set<std::string>& classes);

}  // namespace infeed
