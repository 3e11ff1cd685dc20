// Any bytes give an image or a DataError, and the same pixels whether staged, indexed or neither.

#include <array>
#include <cstdlib>

#include "image/chain.h"
#include "image/decoder.h"
#include "image/labels.h"
#include "infeed/error.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace infeed;
  static const image::Chain chain(Image{.transforms = {transforms::RandomResizedCrop{{19, 21}}},
                                        .exif = true,
                                        .limits = {.max_pixels = 1 << 18}});
  static image::Decoder decoder;
  static image::Picture picture;
  const image::PictureOptions& options = chain.picture_options();
  const auto draw = [&] {
    std::array<std::byte, std::size_t{19} * 21 * 3> pixels{};
    Random random(size);
    chain.apply(picture, random);
    picture.write(chain.format(), pixels.data());
    return pixels;
  };

  try {
    image::decode_labels({data, size}, options.limits);
  } catch (const DataError&) {  // NOLINT(bugprone-empty-catch): most images are no masks.
  }
  try {
    decoder.open({data, size}, options.limits);
    picture.open(decoder.whole(), options);
  } catch (const DataError&) {
    return 0;
  }
  const auto staged = draw();
  if (const auto indexed = decoder.indexed()) {
    ByteBuffer entry;
    indexed->write(entry);
    picture.open(decoder, decoder.open_indexed(entry.view(), options.limits), options);
    if (draw() != staged) std::abort();
  }
  picture.open(decoder, decoder.open({data, size}, options.limits), options);
  if (draw() != staged) std::abort();
  return 0;
}
