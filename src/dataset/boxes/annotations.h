#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "dataset/annotation_files.h"
#include "dataset/files.h"
#include "dataset/table.h"
#include "image/boxes.h"

namespace infeed {

// COCO's, YOLO's or VOC's. Throws as `open` does.
Table open_annotations(const Files& files, const OpenOptions& options);

struct AnnotatedPhoto {
  // Adds a box that is valid. Otherwise, and with `refuse`, the record gets an error for when its
  // boxes are read. `what` is such as "line 3".
  void add(const image::LabelledBox& box, std::string_view what);
  void refuse(std::string_view what, std::string_view cause);

  bool has_size() const { return size.height > 0 && size.width > 0; }

  std::string name;  // Within the root.
  std::string file;  // Of its annotations.
  std::string id{};
  image::Size size{};  // Zero if they do not tell it.
  bool has_fractions = false;
  image::BoxList boxes{};
  std::string fault{};
};

struct Annotations {
  std::vector<AnnotatedPhoto> photos;
  std::vector<std::string> classes;
  bool has_text_ids = false;
};

// What a format has found by listing files. Only one process of a host goes on to parse them.
struct AnnotationFiles {
  std::string root;
  std::uint64_t version;  // Of all that `parse` depends on.
  std::function<Annotations()> parse;
};

// They last as long as their arguments.
AnnotationFiles find_coco(const Files& files, const Tree& tree, const OpenOptions& options);
AnnotationFiles find_yolo(const Files& files, const Tree& tree, const OpenOptions& options);
AnnotationFiles find_voc(const Files& files, const Tree& tree, const OpenOptions& options);

// Of a photo, as an annotation states it. Zero if it cannot be one.
int stated_side(double number);

// From each name to its index. Throws ConfigError for one that is there twice.
std::map<std::string, std::int64_t, std::less<>> class_numbers(
    const std::vector<std::string>& names);

}  // namespace infeed
