#include <algorithm>
#include <map>

#include "base/fail.h"
#include "base/words.h"
#include "dataset/first_present.h"
#include "field/image_writer.h"

namespace infeed {
namespace {

// By their indices among all the fields.
using ImageFields = std::map<std::size_t, const Image*>;

std::optional<std::size_t> find_image(const Table& table, const std::vector<NamedField>& fields,
                                      const ImageFields& images, const std::string& like) {
  std::vector<std::size_t> readers;
  for (const auto& [index, image] : images) {
    if (fields[index].name == like) return index;
    if (column_for_field(table, image->column, "Image").name == like) readers.push_back(index);
  }
  if (readers.size() == 1) return readers[0];
  if (images.size() == 1 && like == Image().column) return images.begin()->first;
  return std::nullopt;
}

bool read_alike(const Image& one, const Image& other) {
  const auto source_of = [](const Image& image) {
    const auto& [max_pixels, max_bytes, max_scans] = image.limits;
    return std::tie(image.column, image.root, image.suffix, max_pixels, max_bytes, max_scans);
  };
  return source_of(one) == source_of(other);
}

// A field that names another size than the first, as a small view does, keeps it among buckets.
bool shares_size(const Image& field, const Image& first) {
  const std::optional<image::Size> own = image::Chain(field).named_size();
  return !own || own == image::Chain(first).named_size();
}

}  // namespace

std::vector<Image> views(const Image& image,
                         const std::vector<std::vector<transforms::Transform>>& chains) {
  std::vector<Image> all(chains.size(), image);
  for (std::size_t i = 0; i < all.size(); ++i) all[i].transforms = chains[i];
  return all;
}

FieldWriters make_picture_writers(const Table& table, const std::vector<NamedField>& fields,
                                  std::span<const image::Size> buckets) {
  ImageFields images;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (const auto* image = std::get_if<Image>(&fields[i].field)) images[i] = image;
  }
  const auto image_of = [&](std::string_view user, const std::string& like) {
    if (const auto found = find_image(table, fields, images, like)) return *found;
    fail<ConfigError>(
        "{} is to be like '{}', which names none of the {}, nor the column of just one. Give like= "
        "the name of one.",
        user, like, counted(std::ssize(images), "Image field"));
  };

  FieldWriters writers(fields.size());
  std::map<std::size_t, ImageWriter::Options> options;
  const auto add_companion = [&](std::size_t index, std::string_view user, const auto* field) {
    if (field == nullptr) return;
    const std::size_t image = image_of(user, field->like);
    writers[index] =
        options[image].companions.emplace_back(make_companion(table, *field, *images[image]));
  };
  for (std::size_t i = 0; i < fields.size(); ++i) {
    add_companion(i, "Mask", std::get_if<Mask>(&fields[i].field));
    add_companion(i, "Boxes", std::get_if<Boxes>(&fields[i].field));
  }

  const auto writer_at = [&](std::size_t index) {
    return static_cast<const ImageWriter*>(writers[index].get());
  };
  // Counting images alone lets a Label or an Index come and go, and change no crop.
  for (int ordinal = 0; const auto& [index, image] : images) {
    const auto is_alike = [own = image](const auto& other) {
      return read_alike(*own, *other.second);
    };
    const std::size_t first = std::ranges::find_if(images, is_alike)->first;
    ImageWriter::Options& own = options[index];
    own.ordinal = ordinal++;
    own.decoded_by = first != index ? writer_at(first) : nullptr;
    own.views = static_cast<int>(std::ranges::count_if(images, is_alike));
    if (!buckets.empty() && shares_size(*image, *images.begin()->second)) own.buckets = buckets;
    writers[index] = std::make_shared<ImageWriter>(table, *image, own);
  }

  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (const auto* geometry = std::get_if<ImageGeometry>(&fields[i].field))
      writers[i] = make_follower(*geometry, *writer_at(image_of("ImageGeometry", geometry->like)));
    const auto* mask = std::get_if<PaddingMask>(&fields[i].field);
    if (const auto image =
            mask != nullptr ? find_image(table, fields, images, mask->like) : std::nullopt)
      writers[i] = make_follower(*mask, *writer_at(*image));
  }
  return writers;
}

}  // namespace infeed
