#include "dataset/boxes/annotations.h"

#include <fmt/ranges.h>

#include "base/fail.h"
#include "base/hash.h"
#include "base/random.h"
#include "base/words.h"
#include "dataset/named_files.h"
#include "dataset/parsed_index.h"
#include "image/decoder.h"
#include "image/limits.h"

namespace infeed {
namespace {

constexpr int kIndexLayout = 2;

template <class T>
using Part = ParsedIndex::Part<T>;

struct StoredPhoto {
  Part<char> name;
  Part<char> file;
  Part<char> id;
  Part<char> fault;
  Part<float> corners;
  Part<std::int64_t> labels;
  BoxFrame frame;
};

struct Head {
  Part<StoredPhoto> photos;
  Part<Part<char>> classes;
  bool has_text_ids;
};

StoredPhoto store_photo(AnnotatedPhoto& photo, ParsedIndex::Writer& index) {
  const image::BoxRepairs repairs =
      photo.has_size() ? image::repair(photo.boxes, photo.size) : image::BoxRepairs();
  std::vector<float> corners;
  std::vector<std::int64_t> labels;
  for (const image::LabelledBox& box : photo.boxes) {
    for (const double side : {box.left, box.top, box.right, box.bottom})
      corners.push_back(static_cast<float>(side));
    labels.push_back(box.label);
  }
  const image::Size size = photo.has_size() ? photo.size : image::Size();
  return {index.add<char>(photo.name),
          index.add<char>(photo.file),
          index.add<char>(photo.id),
          index.add<char>(photo.fault),
          index.add<float>(corners),
          index.add<std::int64_t>(labels),
          {size.width, size.height, photo.has_fractions, repairs.clamped, repairs.dropped}};
}

void store_annotations(Annotations annotations, ParsedIndex::Writer& index) {
  std::vector<StoredPhoto> photos;
  photos.reserve(annotations.photos.size());
  for (AnnotatedPhoto& photo : annotations.photos) photos.push_back(store_photo(photo, index));
  std::vector<Part<char>> classes;
  classes.reserve(annotations.classes.size());
  for (const std::string& name : annotations.classes) classes.push_back(index.add<char>(name));
  index.finish(Head{index.add<StoredPhoto>(photos), index.add<Part<char>>(classes),
                    annotations.has_text_ids});
}

class AnnotatedPhotos final : public Source {
 public:
  enum ColumnIndex { kPath, kBoxes, kLabels, kImageId };

  AnnotatedPhotos(const Files& files, const AnnotationFiles& found, const OpenOptions& options)
      : Source(std::string(name_of(files.format)), Medium::kMemory),
        root_(found.root),
        index_(fmt::format("annotations {} {} {} {} {:x} {} {}", kIndexLayout, summary_.format,
                           files.paths[0], root_, found.version, options.crowds,
                           options.classes.value_or(std::vector<std::string>())),
               [&](ParsedIndex::Writer& index) { store_annotations(found.parse(), index); }),
        head_(index_.head<Head>()) {
    summary_.location = files.paths[0];
    summary_.records = std::ssize(index_.items(head_.photos));
    summary_.columns = {{"path"}, {"boxes"}, {"labels"}};
    if (files.format == Format::kCoco) summary_.columns.push_back({"image_id"});
    for (const Part<char> name : index_.items(head_.classes))
      summary_.columns[kLabels].classes.emplace_back(index_.text(name));
    for (const StoredPhoto& photo : index_.items(head_.photos))
      summary_.fingerprint = make_key(summary_.fingerprint, hash(index_.text(photo.name)));
    // Each value's version is a hash of it, so all sets of annotations can share their photos'
    // entries.
    summary_.identity = "annotated photos";
  }

  std::uint64_t key(std::int64_t record) const override {
    return hash(index_.text(photo(record).name));
  }
  std::string path(std::int64_t record) const override {
    return std::string(index_.text(photo(record).file));
  }
  std::string location(std::int64_t record) const override {
    const StoredPhoto& own = photo(record);
    if (own.id.count == 0) return path(record);
    return fmt::format("{}, image {} ({})", path(record), index_.text(own.id),
                       index_.text(own.name));
  }

  void read(const Wanted& wanted, Cursor& /*cursor*/, Datum& out) const override {
    const StoredPhoto& own = photo(wanted.record);
    if (wanted.column == kPath) return out.hold(path_of(own));
    if (wanted.column == kImageId && head_.has_text_ids) return out.set_text(index_.text(own.id));
    if (wanted.column == kImageId)
      return out.set_number(DType::kInt64,
                            static_cast<std::int64_t>(parse_number(index_.text(own.id)).value()));
    if (own.fault.count > 0)
      fail<AdvisedError>("{}. Correct the annotation", index_.text(own.fault));
    const auto count = static_cast<std::int64_t>(own.labels.count);
    wanted.column == kLabels ? out.set_numbers(DType::kInt64, index_.bytes(own.labels))
                             : out.set_numbers(DType::kFloat32, index_.bytes(own.corners));
    out.shape.push_back(count);
    if (wanted.column == kLabels) return;
    out.shape.push_back(4);
    out.frame = own.frame;
  }

 private:
  const StoredPhoto& photo(std::int64_t record) const { return index_.items(head_.photos)[record]; }

  std::string path_of(const StoredPhoto& own) const {
    const std::string_view name = index_.text(own.name);
    return name.starts_with('/') ? std::string(name) : fmt::format("{}/{}", root_, name);
  }

  std::string root_;
  ParsedIndex index_;
  Head head_;
};

// YOLO's fractions, times the size that only the photo itself tells.
class BoxesInPixels final : public Source {
 public:
  BoxesInPixels(ColumnView fractions, ColumnView photos)
      : Source("yolo", Medium::kMemory),
        fractions_(std::move(fractions)),
        photos_(std::move(photos)) {
    summary_ = fractions_.source().summary();
    summary_.columns = {fractions_.column()};
  }

  std::uint64_t key(std::int64_t record) const override { return fractions_.source().key(record); }

  void read(const Wanted& wanted, Cursor& cursor, Datum& out) const override {
    fractions_.read(wanted.record, cursor, out);
    if (wanted.takes_fractions || out.bytes.empty()) return;
    auto& [file, decoder] = cursor.state<std::pair<Datum, image::Decoder>>(this);
    photos_.read(wanted.record, cursor, file, ImageLimits().max_bytes);
    const auto [height, width] = image::size_when_opened(decoder.open(file.bytes, {}), false);
    std::uint8_t* pixels = out.storage.reset(out.bytes.size()).data();
    for (std::size_t i = 0; i < out.count(); ++i)
      store(static_cast<float>(out.number(i) * (i % 2 == 0 ? width : height)),
            pixels + i * sizeof(float));
    out.bytes = out.storage.view();
    out.frame.width = width;
    out.frame.height = height;
  }

 private:
  ColumnView fractions_;
  ColumnView photos_;
};

}  // namespace

void AnnotatedPhoto::add(const image::LabelledBox& box, std::string_view what) {
  const image::Size any{image::kLongestSide, image::kLongestSide};
  const auto found = image::fault_of(box, has_size() ? size : any, has_fractions);
  found ? refuse(what, *found) : boxes.push_back(box);
}

void AnnotatedPhoto::refuse(std::string_view what, std::string_view cause) {
  if (fault.empty()) fault = fmt::format("{} {}", what, cause);
}

int stated_side(double number) {
  return number >= 1 && number < INT32_MAX ? static_cast<int>(number) : 0;
}

std::map<std::string, std::int64_t, std::less<>> class_numbers(
    const std::vector<std::string>& names) {
  std::map<std::string, std::int64_t, std::less<>> numbers;
  for (const std::string& name : names) {
    if (!numbers.emplace(name, numbers.size()).second)
      fail<ConfigError>("open(classes=...) has {} twice. Name each class once.", excerpt(name));
  }
  return numbers;
}

Table open_annotations(const Files& files, const OpenOptions& options) {
  if (files.paths.size() != 1)
    fail<ConfigError>(
        "Annotations of boxes are opened one set at a time, not as {}. Open each, and concat() "
        "them.",
        files.describe());
  const std::shared_ptr<const Tree> tree = files.tree();
  const auto find = files.format == Format::kCoco   ? find_coco
                    : files.format == Format::kYolo ? find_yolo
                                                    : find_voc;
  const AnnotationFiles found = find(files, *tree, options);
  const Table own(std::make_shared<AnnotatedPhotos>(files, found, options));
  std::vector<ColumnView> columns = own.columns();
  ColumnView photos = files_named_by(columns[AnnotatedPhotos::kPath], found.root);
  photos.name = "image";
  if (ColumnView& boxes = columns[AnnotatedPhotos::kBoxes]; files.format == Format::kYolo)
    boxes = {boxes.name, {std::make_shared<BoxesInPixels>(boxes, photos)}, 0};
  columns.insert(columns.begin(), std::move(photos));
  return {own.rows(), std::move(columns)};
}

}  // namespace infeed
