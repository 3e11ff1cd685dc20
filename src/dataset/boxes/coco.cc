#include <simdjson.h>

#include <algorithm>
#include <unordered_map>

#include "base/fail.h"
#include "base/words.h"
#include "dataset/boxes/annotations.h"

namespace infeed {
namespace {

namespace ondemand = simdjson::ondemand;

struct CocoObject {
  std::string id;
  std::string image;
  std::string category;
  std::vector<double> bbox;
  bool is_crowd = false;
};

struct CocoCategory {
  std::string id;
  std::string name;
};

// It parses on demand, since most of a file is outlines.
class CocoParser {
 public:
  CocoParser(std::string path, const OpenOptions& options)
      : path_(std::move(path)), options_(options) {}

  Annotations parse(std::string text) && {
    text.reserve(text.size() + simdjson::SIMDJSON_PADDING);
    try {
      ondemand::parser parser;
      ondemand::document document = parser.iterate(text.data(), text.size(), text.capacity());
      for (ondemand::field member : document.get_object()) read_list(member);
    } catch (const simdjson::simdjson_error& error) {
      fail<DataError>(
          "{}{} is not as COCO's JSON has it ({}). Correct the file, or pass another format.",
          path_, where_, error.what());
    }
    if (result_.photos.empty())
      fail<DataError>("{} lists no 'images'. Open a file of instances, or pass another format.",
                      path_);
    number_classes();
    add_objects();
    return std::move(result_);
  }

 private:
  // A number or a text, which stand for the same.
  static std::string id_in(ondemand::value value) {
    if (value.type() == ondemand::json_type::string) return std::string(value.get_string().value());
    const std::string_view written = trimmed(value.raw_json_token());
    const std::optional<Number> number = parse_number(written);
    std::int64_t whole = 0;
    if (!number || !store_number(*number, DType::kInt64, reinterpret_cast<std::uint8_t*>(&whole)))
      return std::string(written);
    return std::to_string(whole);
  }

  // Some tools write numbers as text. What is none gives NaN.
  static double number_in(ondemand::value value) {
    if (value.type() == ondemand::json_type::number) return value.get_double();
    return static_cast<double>(parse_number(id_in(value)).value_or(NAN));
  }

  void read_list(ondemand::field& list) {
    const std::string name(list.unescaped_key().value());
    if (name != "images" && name != "annotations" && name != "categories") return;
    for (std::size_t number = 0; ondemand::object item : list.value().get_array()) {
      where_ = fmt::format(", item {} of '{}',", number++, name);
      name == "images"        ? read_photo(item)
      : name == "annotations" ? read_object(item)
                              : read_category(item);
    }
    where_.clear();
  }

  void read_photo(ondemand::object item) {
    AnnotatedPhoto& photo = result_.photos.emplace_back(AnnotatedPhoto{{}, path_});
    for (ondemand::field member : item) {
      const ondemand::raw_json_string key = member.key();
      if (key == "file_name") photo.name = member.value().get_string().value();
      if (key == "width") photo.size.width = stated_side(number_in(member.value()));
      if (key == "height") photo.size.height = stated_side(number_in(member.value()));
      if (key != "id") continue;
      const bool is_text = member.value().type() == ondemand::json_type::string;
      photo.id = id_in(member.value());
      result_.has_text_ids =
          result_.has_text_ids || is_text || photo.id.size() > 18 ||
          photo.id.find_first_not_of("0123456789", photo.id.starts_with('-') ? 1 : 0) !=
              std::string::npos ||
          photo.id == "-";
    }
    if (photo.id.empty() || photo.name.empty())
      fail<DataError>("{}{} lacks an 'id' or a 'file_name'. Add it.", path_, where_);
    if (!photo_numbers_.emplace(photo.id, result_.photos.size() - 1).second)
      fail<DataError>("{}{} has the id {}, as an earlier one does. Give each its own.", path_,
                      where_, photo.id);
  }

  void read_object(ondemand::object item) {
    CocoObject& object = objects_.emplace_back();
    for (ondemand::field member : item) {
      const ondemand::raw_json_string key = member.key();
      if (key == "id") object.id = id_in(member.value());
      if (key == "image_id") object.image = id_in(member.value());
      if (key == "category_id") object.category = id_in(member.value());
      if (key == "iscrowd") object.is_crowd = number_in(member.value()) > 0;
      if (key != "bbox" || member.value().type() != ondemand::json_type::array) continue;
      for (ondemand::value side : member.value().get_array())
        object.bbox.push_back(number_in(side));
    }
  }

  void read_category(ondemand::object item) {
    CocoCategory& category = categories_.emplace_back();
    for (ondemand::field member : item) {
      const ondemand::raw_json_string key = member.key();
      if (key == "id") category.id = id_in(member.value());
      if (key == "name") category.name = id_in(member.value());
    }
  }

  // In the order of their ids, which have gaps.
  void number_classes() {
    std::ranges::stable_sort(
        categories_, {}, [](const CocoCategory& one) { return parse_number(one.id).value_or(0); });
    for (const CocoCategory& category : categories_) result_.classes.push_back(category.name);
    if (options_.classes) result_.classes = *options_.classes;
    const auto given = class_numbers(options_.classes.value_or(std::vector<std::string>()));
    for (std::int64_t number = 0; const auto& [id, name] : categories_) {
      const auto found = given.find(name);
      const std::int64_t label = !options_.classes      ? number++
                                 : found != given.end() ? found->second
                                                        : -1;
      if (!labels_.emplace(id, std::pair(label, name)).second)
        fail<DataError>("{} has two categories with the id {}. Give each its own.", path_, id);
    }
  }

  void add_objects() {
    for (std::size_t number = 0; const CocoObject& object : objects_) {
      const std::string what = object.id.empty() ? fmt::format("item {} of 'annotations'", number)
                                                 : "annotation " + object.id;
      ++number;
      const auto found = photo_numbers_.find(object.image);
      if (found == photo_numbers_.end()) {
        fail<DataError>(
            "{}: {} has the image_id {}, which is none of the 'images'. Add that, or remove the "
            "annotation.",
            path_, what, excerpt(object.image));
      }
      if (!object.is_crowd || options_.crowds)
        add_object(object, what, result_.photos[found->second]);
    }
  }

  void add_object(const CocoObject& object, const std::string& what, AnnotatedPhoto& photo) const {
    const auto found = labels_.find(object.category);
    if (found == labels_.end())
      return photo.refuse(what,
                          fmt::format("has the category_id {}, which is none of the 'categories'",
                                      excerpt(object.category)));
    const auto& [label, name] = found->second;
    if (label < 0)
      return photo.refuse(what,
                          fmt::format("has the class {}, which is not in classes=", excerpt(name)));
    const std::vector<double>& box = object.bbox;
    if (box.size() != 4) return photo.refuse(what, "has no 'bbox' of four numbers");
    photo.add({box[0], box[1], box[0] + box[2], box[1] + box[3], label}, what);
  }

  std::string path_;
  const OpenOptions& options_;
  std::string where_;  // Within the file, for a message.
  Annotations result_;
  std::vector<CocoObject> objects_;
  std::vector<CocoCategory> categories_;
  std::unordered_map<std::string, std::size_t> photo_numbers_;
  std::unordered_map<std::string, std::pair<std::int64_t, std::string>>
      labels_;  // With their names.
};

// The photos of "annotations/instances_val2017.json" are in "val2017". Exports have them beside it.
std::string usual_root(const std::string& path, const Tree& tree) {
  std::string beside = folder_of(path);
  const std::string stem = without_extension(path.substr(path.rfind('/') + 1));
  const std::string split = stem.substr(stem.rfind('_') + 1);
  const std::string above = folder_of(beside);
  for (const std::string& folder :
       {fmt::format("{}/{}", above, split), fmt::format("{}/images/{}", above, split),
        beside + "/images"}) {
    if (tree.is_folder(folder)) return folder;
  }
  return beside;
}

}  // namespace

AnnotationFiles find_coco(const Files& files, const Tree& tree, const OpenOptions& options) {
  const std::string& path = files.paths[0];
  if (files.is_folder(0))
    fail<ConfigError>(
        "{} is a folder. Open COCO's JSON file, with root= for the folder of the photos.", path);
  return {options.root ? options.root->string() : usual_root(path, tree), tree.version(path),
          [&] { return CocoParser(path, options).parse(read_annotation_file(tree, path)); }};
}

}  // namespace infeed
