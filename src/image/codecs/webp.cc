#include <webp/decode.h>
#include <webp/demux.h>

#include <utility>

#include "base/fail.h"
#include "base/handle.h"
#include "base/words.h"
#include "image/codecs/codecs.h"
#include "image/exif.h"
#include "image/limits.h"

namespace infeed::image {

void decode_webp(Bytes file, const ImageLimits& limits, Canvas& canvas) {
  const auto require = [&](bool valid) {
    if (valid) return;
    if (file.size() < std::uint64_t{8} + load<std::uint32_t>(&file[4])) {
      fail<DataError>("the WebP is truncated: it ends after {}", counted(std::ssize(file), "byte"));
    }
    fail<DataError>("the WebP is corrupt");
  };
  int width = 0;
  int height = 0;
  require(WebPGetInfo(file.data(), file.size(), &width, &height) != 0);
  const Size size = checked_size(width, height, limits);

  const WebPData data{file.data(), file.size()};
  const Handle<WebPDemuxer, WebPDemuxDelete> chunks(WebPDemux(&data));
  require(chunks && std::cmp_equal(WebPDemuxGetI(chunks.get(), WEBP_FF_CANVAS_WIDTH), width) &&
          std::cmp_equal(WebPDemuxGetI(chunks.get(), WEBP_FF_CANVAS_HEIGHT), height));
  const auto take_rgba = [&](const std::uint8_t* pixels) {
    canvas.reset(size, 3);
    for (int y = 0; y < height; ++y) canvas.set_row(y, pixels + std::size_t{4} * width * y, 4);
  };
  if ((WebPDemuxGetI(chunks.get(), WEBP_FF_FORMAT_FLAGS) & ANIMATION_FLAG) != 0) {
    const Handle<WebPAnimDecoder, WebPAnimDecoderDelete> frames(WebPAnimDecoderNew(&data, nullptr));
    std::uint8_t* pixels = nullptr;
    int timestamp = 0;
    require(frames && WebPAnimDecoderGetNext(frames.get(), &pixels, &timestamp) != 0);
    take_rgba(pixels);
  } else {
    ByteBuffer pixels;
    pixels.reset(std::size_t{4} * width * height);
    require(WebPDecodeRGBAInto(file.data(), file.size(), pixels.data(), pixels.size(), 4 * width) !=
            nullptr);
    take_rgba(pixels.data());
  }

  WebPChunkIterator exif{};
  if (WebPDemuxGetChunk(chunks.get(), "EXIF", 1, &exif) != 0) {
    canvas.header().orientation = exif_orientation({exif.chunk.bytes, exif.chunk.size});
    WebPDemuxReleaseChunkIterator(&exif);
  }
}

}  // namespace infeed::image
