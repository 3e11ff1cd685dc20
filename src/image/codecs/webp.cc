#include <webp/decode.h>
#include <webp/demux.h>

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

  // The animation decoder reads still pictures too, and gives RGBA.
  const WebPData data{file.data(), file.size()};
  const Handle<WebPAnimDecoder, WebPAnimDecoderDelete> decoder(WebPAnimDecoderNew(&data, nullptr));
  WebPAnimInfo info{};
  require(decoder && WebPAnimDecoderGetInfo(decoder.get(), &info) != 0 &&
          static_cast<int>(info.canvas_width) == width &&
          static_cast<int>(info.canvas_height) == height);
  std::uint8_t* pixels = nullptr;
  int timestamp = 0;
  require(WebPAnimDecoderGetNext(decoder.get(), &pixels, &timestamp) != 0);
  canvas.reset(size, 3);
  for (int y = 0; y < height; ++y) canvas.set_row(y, pixels + std::size_t{4} * width * y, 4);

  WebPChunkIterator exif{};
  if (WebPDemuxGetChunk(WebPAnimDecoderGetDemuxer(decoder.get()), "EXIF", 1, &exif) != 0) {
    canvas.header().orientation = exif_orientation({exif.chunk.bytes, exif.chunk.size});
    WebPDemuxReleaseChunkIterator(&exif);
  }
}

}  // namespace infeed::image
