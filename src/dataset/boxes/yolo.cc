#include <yaml.h>

#include <algorithm>
#include <set>

#include "base/fail.h"
#include "base/handle.h"
#include "base/hash.h"
#include "base/words.h"
#include "dataset/boxes/annotations.h"
#include "dataset/folder.h"
#include "dataset/split_names.h"

namespace infeed {
namespace {

using Names = std::vector<std::string>;
using Paths = std::set<std::string>;

// Of "names", which is a list or goes from each number to its name.
std::optional<Names> names_in_yaml(const std::string& text, const std::string& path) {
  yaml_parser_t parser;
  if (yaml_parser_initialize(&parser) == 0) throw std::bad_alloc();
  const Handle<yaml_parser_t, yaml_parser_delete> parser_owner(&parser);
  yaml_parser_set_input_string(&parser, as_bytes(text).data(), text.size());
  yaml_document_t document;
  if (yaml_parser_load(&parser, &document) == 0) {
    fail<DataError>("{}, line {}: it is not valid YAML ({}). Correct it, or pass classes=.", path,
                    parser.problem_mark.line + 1, parser.problem != nullptr ? parser.problem : "");
  }
  const Handle<yaml_document_t, yaml_document_delete> document_owner(&document);
  const auto scalar = [&](int index) {
    const yaml_node_t& node = *yaml_document_get_node(&document, index);
    return node.type == YAML_SCALAR_NODE
               ? std::string(as_text({node.data.scalar.value, node.data.scalar.length}))
               : "";
  };
  const auto pairs_of = [](const yaml_node_t* node) {
    return node != nullptr && node->type == YAML_MAPPING_NODE
               ? std::span(node->data.mapping.pairs.start, node->data.mapping.pairs.top)
               : std::span<yaml_node_pair_t>();
  };
  for (const auto [key, value] : pairs_of(yaml_document_get_root_node(&document))) {
    if (scalar(key) != "names") continue;
    const yaml_node_t* node = yaml_document_get_node(&document, value);
    Names names(pairs_of(node).size());
    for (const auto [number, name] : pairs_of(node)) {
      const Number index = parse_number(scalar(number)).value_or(-1);
      if (!(index >= 0 && index < static_cast<Number>(names.size())) ||
          !names[static_cast<std::size_t>(index)].empty())
        fail<DataError>(
            "{}: its names are not numbered from 0 to {}. Correct them, or pass classes=.", path,
            names.size() - 1);
      names[static_cast<std::size_t>(index)] = scalar(name);
    }
    if (node->type != YAML_SEQUENCE_NODE) return names;
    for (const int item : std::span(node->data.sequence.items.start, node->data.sequence.items.top))
      names.push_back(scalar(item));
    return names;
  }
  return std::nullopt;
}

bool is_list_of_names(std::string_view file) {
  return file.ends_with("classes.txt") || file.ends_with(".names") || file.ends_with(".labels");
}

std::optional<Names> names_in_folder(const Tree& tree, const std::string& folder,
                                     const Paths& label_files) {
  std::optional<Names> found;
  for (const std::string& name : tree.is_folder(folder) ? tree.list(folder).files : Names()) {
    const std::string path = fmt::format("{}/{}", folder, name);
    std::optional<Names> own;
    if (name.starts_with('.') || label_files.contains(path)) continue;
    if (name.ends_with(".yaml") || name.ends_with(".yml"))
      own = names_in_yaml(read_annotation_file(tree, path), path);
    if (is_list_of_names(name)) {
      const std::string text = read_annotation_file(tree, path);
      own.emplace();
      for (const std::string_view line : lines_in(trimmed(text))) own->emplace_back(trimmed(line));
    }
    if (own && found && own != found)
      fail<ConfigError>(
          "{} names other classes than another file beside it does. Pass classes= with the right "
          "ones.",
          path);
    if (own) found = own;
  }
  return found;
}

// The labels of "images/val/1.jpg" are "labels/val/1.txt". Darknet has them beside the photos.
std::string labels_folder(const Tree& tree, const std::string& photos) {
  std::string folder = photos + '/';
  const std::size_t at = lower_case(folder).rfind("/images/");
  if (at != std::string::npos)
    folder.replace(at + 1, std::string_view("images").size(),
                   folder[at + 1] == 'I' ? "Labels" : "labels");
  folder.pop_back();
  return tree.is_folder(folder) ? folder : photos;
}

// It looks no higher than the folder of a whole data set, which is above "images" and a split.
Names find_names(const Tree& tree, const std::string& labels, const Paths& label_files) {
  std::string folder = labels;
  for (int level = 0; level < 4; ++level, folder = folder_of(folder)) {
    if (auto names = names_in_folder(tree, folder, label_files)) return std::move(*names);
    const std::string name = folder.substr(folder.rfind('/') + 1);
    if (level > 0 && lower_case(name) != "labels" && splits_in(name).empty()) break;
  }
  return {};
}

void read_yolo_line(std::string_view line, const std::string& what, std::size_t classes,
                    AnnotatedPhoto& photo) {
  std::vector<double> numbers;
  for (const std::string_view word : parts_between(trimmed(line), " \t")) {
    if (word.empty()) continue;
    const std::optional<Number> number = parse_number(word, Decimal::kEither);
    if (!number)
      return photo.refuse(what, fmt::format("has {}, which is no number", excerpt(word)));
    numbers.push_back(static_cast<double>(*number));
  }
  if (numbers.empty()) return;
  if (numbers.size() != 5) {
    return photo.refuse(
        what,
        fmt::format("has {}, but a box has 5: its class, its centre, its width and its height{}",
                    counted(std::ssize(numbers), "number"),
                    numbers.size() > 6
                        ? ". It may be an outline or a pose, which infeed does not read"
                        : ""));
  }
  const double label = numbers[0];
  if (!(label >= 0 && label < static_cast<double>(classes > 0 ? classes : INT32_MAX)) ||
      label != std::floor(label)) {
    return photo.refuse(
        what, fmt::format("has the class {:g}, but the classes are numbered from 0{}", label,
                          classes > 0 ? fmt::format(" to {}", classes - 1) : ""));
  }
  photo.add({numbers[1] - numbers[3] / 2, numbers[2] - numbers[4] / 2, numbers[1] + numbers[3] / 2,
             numbers[2] + numbers[4] / 2, static_cast<std::int64_t>(label)},
            what);
}

bool is_note(std::string_view stem) {
  return is_list_of_names(fmt::format("{}.txt", stem)) || stem.starts_with("README") ||
         is_split_name(stem);
}

// Each photo's file of labels, or nothing.
Names label_files_of(const Names& photos, const std::string& root, const Tree& tree,
                     const std::string& folder) {
  std::map<std::string, std::string> by_stem;
  for (const std::string& name : files_under(tree, folder)) {
    if (lower_case(name).ends_with(".txt"))
      by_stem[without_extension(name)] = fmt::format("{}/{}", folder, name);
  }
  auto unused = by_stem;
  Names paths;
  paths.reserve(photos.size());
  for (const std::string& photo : photos) {
    paths.push_back(by_stem[without_extension(photo)]);
    unused.erase(without_extension(photo));
  }
  std::erase_if(unused, [](const auto& file) {
    return is_note(file.first.substr(file.first.rfind('/') + 1));
  });
  if (!unused.empty())
    fail<DataError>("{} has no photo under {}. Restore the photo, or remove the file.",
                    unused.begin()->second, root);
  if (std::ranges::all_of(paths, &std::string::empty))
    fail<ConfigError>(
        "{} has no .txt files of YOLO's. Open the folder that has images/ and labels/.", folder);
  return paths;
}

void check_one_split(const std::string& path, const Names& files) {
  std::map<std::string, std::string> folders;  // By split.
  for (const std::string& file : files) {
    if (file.find('/') == std::string::npos) continue;
    for (const std::string& split : splits_in(folder_of(file)))
      folders.emplace(split, folder_of(file));
  }
  if (folders.size() < 2) return;
  Names names;
  for (const auto& [split, folder] : folders) names.push_back(folder);
  fail<ConfigError>("{} holds the splits {}. Open the folder of one split's images.", path,
                    quoted_list(names));
}

}  // namespace

AnnotationFiles find_yolo(const Files& files, const Tree& tree, const OpenOptions& options) {
  const std::string& path = files.paths[0];
  if (!files.is_folder(0))
    fail<ConfigError>(
        "{} is a file. Open the folder that has YOLO's images/ and labels/, or one split's images.",
        path);
  const std::string own_photos = first_folder(tree, path, {"images", "Images"});
  const std::string root = options.root ? options.root->string() : own_photos;
  const std::string inside = first_folder(tree, path, {"labels", "Labels"});
  const std::string labels = inside != path ? inside : labels_folder(tree, own_photos);
  if (!tree.is_folder(root))
    fail<ConfigError>("The root {} is not a folder. Check the path.", root);
  Names names = files_under(tree, root);
  std::erase_if(names, [](const std::string& name) { return !is_image_name(name); });
  if (names.empty())
    fail<ConfigError>("{} has no photos. Open the folder of the images, or pass it as root=.",
                      root);
  check_one_split(path, names);

  const Names label_files = label_files_of(names, root, tree, labels);
  Annotations found{{},
                    options.classes
                        ? *options.classes
                        : find_names(tree, labels, {label_files.begin(), label_files.end()})};
  std::uint64_t version = 0;
  for (const std::string& name : found.classes) version = hash(name, version);
  for (std::size_t i = 0; i < names.size(); ++i) {
    const std::string& own = label_files[i];
    found.photos.push_back(
        {names[i], own.empty() ? fmt::format("{}/{}", root, names[i]) : own, {}, {1, 1}, true});
    version = hash(names[i], version + (own.empty() ? 0 : tree.version(own)));
  }
  const auto parse = [&tree, found] {
    Annotations result = found;
    for (AnnotatedPhoto& photo : result.photos) {
      const std::string text =
          is_image_name(photo.file) ? "" : read_annotation_file(tree, photo.file);
      for (int number = 1; const std::string_view line : lines_in(text))
        read_yolo_line(line, fmt::format("line {}", number++), result.classes.size(), photo);
    }
    return result;
  };
  return {root, version, parse};
}

}  // namespace infeed
