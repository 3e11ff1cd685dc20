#include <pugixml.hpp>

#include <algorithm>
#include <sstream>

#include "base/decode_text.h"
#include "base/fail.h"
#include "base/hash.h"
#include "base/utf8.h"
#include "base/words.h"
#include "dataset/boxes/annotations.h"
#include "dataset/folder.h"
#include "dataset/formats/encoding.h"

namespace infeed {
namespace {

double number_under(pugi::xml_node parent, const char* name) {
  return static_cast<double>(
      parse_number(trimmed(parent.child_value(name)), Decimal::kEither).value_or(NAN));
}

// To UTF-8. Tools on Windows write Windows-1252, and declare nothing or UTF-8.
bool convert_as_declared(std::string& text) {
  pugi::xml_document head;
  head.load_buffer(text.data(), std::min(text.find('>'), text.size() - 1) + 1,
                   pugi::parse_declaration | pugi::parse_fragment, pugi::encoding_utf8);
  const std::string declared = head.child("xml").attribute("encoding").value();
  if (declared.empty() || lower_case(declared).starts_with("utf")) {
    if (!is_utf8(text)) append_windows_1252(std::exchange(text, {}), text);
    return true;
  }
  try {
    const std::string stored = std::exchange(text, {});
    return TextDecoder(declared).decode(stored, text) == stored.size();
  } catch (const ConfigError&) {
    return false;
  }
}

// Labels are indices of `names` for now.
void read_voc_file(std::string text, AnnotatedPhoto& photo,
                   std::map<std::string, std::int64_t>& names) {
  if (!convert_as_declared(text))
    return photo.refuse("the file", "is not in the encoding that its first line names");
  pugi::xml_document document;
  const pugi::xml_parse_result parsed =
      document.load_buffer(text.data(), text.size(), pugi::parse_default, pugi::encoding_utf8);
  const pugi::xml_node top = document.child("annotation");
  if (!parsed)
    return photo.refuse("the file", fmt::format("is not valid XML at byte {} ({})", parsed.offset,
                                                parsed.description()));
  if (!top) return photo.refuse("the file", "has no <annotation>");
  photo.size = {stated_side(number_under(top.child("size"), "height")),
                stated_side(number_under(top.child("size"), "width"))};
  if (photo.name.empty()) photo.name = trimmed(top.child_value("filename"));
  for (int number = 1; const pugi::xml_node object : top.children("object")) {
    const std::string name(trimmed(object.child_value("name")));
    const std::string what = fmt::format("object {} ({})", number++, excerpt(name));
    if (name.empty()) return photo.refuse(what, "has no <name>");
    const pugi::xml_node box = object.child("bndbox");
    photo.add({number_under(box, "xmin"), number_under(box, "ymin"), number_under(box, "xmax"),
               number_under(box, "ymax"), names.emplace(name, names.size()).first->second},
              what);
  }
}

Annotations parse_voc(std::vector<AnnotatedPhoto> photos, const Tree& tree,
                      const OpenOptions& options) {
  std::map<std::string, std::int64_t> names;
  for (AnnotatedPhoto& photo : photos)
    read_voc_file(read_annotation_file(tree, photo.file), photo, names);
  Annotations result{std::move(photos), {}};
  std::vector<std::string> name_of_index(names.size());
  for (const auto& [name, index] : names) name_of_index[index] = result.classes.emplace_back(name);
  if (options.classes) result.classes = *options.classes;
  const auto numbers = class_numbers(result.classes);
  for (AnnotatedPhoto& photo : result.photos) {
    if (photo.name.empty())
      photo.name = without_extension(photo.file.substr(photo.file.rfind('/') + 1)) + ".jpg";
    for (int number = 1; image::LabelledBox& box : photo.boxes) {
      const std::string& name = name_of_index[box.label];
      const auto found = numbers.find(name);
      if (found != numbers.end()) box.label = found->second;
      if (found == numbers.end())
        photo.refuse(fmt::format("object {}", number),
                     fmt::format("has the class {}, which is not in classes=", excerpt(name)));
      ++number;
    }
  }
  return result;
}

// Of a file of ImageSets/Main, which has a name on each line.
std::vector<std::string> listed_files(const Tree& tree, const std::string& list) {
  std::vector<std::string> files;
  std::istringstream lines(read_annotation_file(tree, list));
  for (std::string line; std::getline(lines, line);) {
    if (!trimmed(line).empty()) files.push_back(std::string(trimmed(line)) + ".xml");
  }
  return files;
}

}  // namespace

AnnotationFiles find_voc(const Files& files, const Tree& tree, const OpenOptions& options) {
  const std::string& path = files.paths[0];
  const bool is_list = !files.is_folder(0);
  if (is_list && !path.ends_with(".txt"))
    fail<ConfigError>("{} is a file. Open VOC's folder, or a list in its ImageSets/Main.", path);
  const std::string top = is_list ? folder_of(folder_of(folder_of(path))) : path;
  const std::string folder = first_folder(tree, top, {"Annotations", "annotations"});
  const bool is_inside = lower_case(top).ends_with("/annotations");
  const std::string root =
      options.root ? options.root->string()
                   : first_folder(tree, is_inside ? folder_of(top) : top, {"JPEGImages", "images"});

  // A file's own name is surer than its <filename>, which stays when files are renamed.
  std::map<std::string, std::string> by_stem;
  for (const std::string& name :
       tree.is_folder(root) ? files_under(tree, root) : std::vector<std::string>()) {
    if (is_image_name(name)) by_stem.emplace(without_extension(name), name);
  }
  std::vector<AnnotatedPhoto> photos;
  std::uint64_t version = 0;
  for (const std::string& name : is_list ? listed_files(tree, path) : files_under(tree, folder)) {
    if (!lower_case(name).ends_with(".xml")) continue;
    const AnnotatedPhoto& photo = photos.emplace_back(
        AnnotatedPhoto{by_stem[without_extension(name)], fmt::format("{}/{}", folder, name)});
    if (is_list && !tree.exists(photo.file)) {
      const bool has_flag =
          name.ends_with(" 1.xml") || name.ends_with(" -1.xml") || name.ends_with(" 0.xml");
      fail<DataError>("{} lists a photo that has no file {}. {}.", path, photo.file,
                      has_flag ? "It is the list of one class, so open a split's, such as train.txt"
                               : "Add that, or remove the line");
    }
    version = hash(photo.file + photo.name, version + tree.version(photo.file));
  }
  if (photos.empty())
    fail<ConfigError>("{} has no .xml files of VOC's. Check the path and the format.", path);
  return {root, version, [&tree, &options, photos] { return parse_voc(photos, tree, options); }};
}

}  // namespace infeed
