#include <utility>

#include "base/fail.h"
#include "field/picture_writer.h"
#include "field/values.h"

namespace infeed {
namespace {

using image::Size;

std::string describe_misfit(Size size, Size first) {
  return fmt::format(
      "the image comes out {} high and {} wide, but the first one {} high and {} wide, and a batch "
      "needs one size. "
      "End the transforms with Resize((height, width)) or a crop",
      size.height, size.width, first.height, first.width);
}

}  // namespace

ImageWriter::ImageWriter(const Table& table, const Image& field, int ordinal)
    : ImageWriter(table, field, ordinal, image::Chain(field)) {}

ImageWriter::ImageWriter(const Table& table, const Image& field, int ordinal, image::Chain chain)
    : PictureWriter(table, field, chain.picture_options()),
      chain_(std::move(chain)),
      ordinal_(ordinal) {
  size_ = chain_.fixed_size() ? *chain_.fixed_size() : size_of_first_images(table);
  const image::OutputFormat& format = chain_.format();
  std::vector<std::int64_t> shape{size_.height, size_.width};
  shape.insert(format.layout == Layout::kNchw ? shape.begin() : shape.end(), format.channels);
  outputs_ = {{.dtype = format.dtype, .shape = shape, .role = Role::kImage, .format = format}};
  stage_as(table, "image");
}

const image::ImageHeader& ImageWriter::decode(Datum& value, image::Decoder& decoder) const {
  return open_image(column_, value, options_.limits, decoder);
}

void ImageWriter::transform(std::uint64_t key, image::Picture& picture) const {
  Random random(make_key(key, ordinal_));
  chain_.apply(picture, random);
}

void ImageWriter::draw(const WriteContext& context, image::Picture& picture) const {
  transform(context.pieces.front().key, picture);
  if (picture.size() != size_) throw MisfitError(describe_misfit(picture.size(), size_));
  picture.write(chain_.format(), context.out[0]);
}

// Those after them are checked at their steps.
Size ImageWriter::size_of_first_images(const Table& table) const {
  int left = 16;
  const auto scratch = std::make_unique<PictureScratch>();
  Datum value;
  image::Picture& picture = scratch->picture;
  std::optional<std::pair<Size, Size>> first;  // Before and after the transforms.
  std::optional<std::int64_t> misfit;
  table.probe([&](std::int64_t record, Cursor& cursor) {
    open(record, cursor, value, *scratch);
    if (const Size before = picture.size(); !first || before != first->first) {
      transform(0, picture);
      if (!first) first.emplace(before, picture.size());
      if (picture.size() != first->second) misfit = record;
    }
    return misfit || --left == 0;
  });
  if (misfit)
    fail<ConfigError>("{}: {}.", table.location(*misfit),
                      describe_misfit(picture.size(), first->second));
  return first.value().second;
}

}  // namespace infeed
