#include "image/sheet.h"

#include <png.h>

#include <algorithm>
#include <new>
#include <utility>

#include "image/font.h"
#include "image/picture.h"

namespace infeed::image {
namespace {

constexpr int kGap = 6;
constexpr int kWidest = 1900;
constexpr int kLineHeight = 12;  // Of the font, before it is enlarged.
constexpr std::uint8_t kPaper = 255;
constexpr std::uint8_t kInk = 32;

// Small pictures are enlarged a whole number of times, so that their pixels still show.
Canvas fitted(const Canvas& picture) {
  constexpr int kLeastSide = 112;
  constexpr int kLongestShown = 512;
  const auto [height, width] = picture.image().header().size();
  const int longer = std::max(height, width);
  const double scale = longer > kLongestShown ? static_cast<double>(kLongestShown) / longer
                                              : divide_up(kLeastSide, longer);
  const Size size{std::max(static_cast<int>(height * scale), 1),
                  std::max(static_cast<int>(width * scale), 1)};
  Picture shown;
  shown.open(picture.image(), {});
  shown.resize(size, scale < 1 ? Interpolation::kBilinear : Interpolation::kNearest);
  return std::move(shown.canvas());
}

std::vector<std::string> lines_of(const std::string& caption) {
  std::vector<std::string> lines;
  for (const char byte : caption) {
    if (lines.empty() || byte == '\n') lines.emplace_back();
    if (byte != '\n' && (byte & 0xC0) != 0x80)
      lines.back() += byte >= ' ' && byte <= '~' ? byte : '?';
  }
  return lines;
}

// Interleaved RGB.
struct Page {
  explicit Page(Size given)
      : size(given), pixels(std::size_t{3} * given.height * given.width, kPaper) {}

  std::uint8_t* at(int x, int y) {
    return &pixels[3 * (static_cast<std::size_t>(y) * size.width + x)];
  }

  void paste(StagedImage picture, int left, int top) {
    const auto [height, width] = picture.header().size();
    for (int y = 0; y < height; ++y) {
      const ChannelRows rows = channel_rows(picture, y);
      for (int i = 0; i < 3 * width; ++i) at(left, top + y)[i] = rows[i % 3][i / 3];
    }
  }

  // As much of the line as fits in `width`.
  void write(std::string_view line, int left, int top, int width, int scale) {
    for (const char letter : line.substr(0, width / (kGlyphSize.width * scale))) {
      for (int y = 0; y < kGlyphSize.height * scale; ++y) {
        for (int x = 0; x < kGlyphSize.width * scale; ++x) {
          if (glyph_has_ink(letter, x / scale, y / scale))
            std::fill_n(at(left + x, top + 2 * scale + y), 3, kInk);
        }
      }
      left += kGlyphSize.width * scale;
    }
  }

  std::vector<std::uint8_t> encoded() const {
    png_image png{};
    png.version = PNG_IMAGE_VERSION;
    png.width = size.width;
    png.height = size.height;
    png.format = PNG_FORMAT_RGB;
    png.flags = PNG_IMAGE_FLAG_FAST;
    std::size_t length = PNG_IMAGE_PNG_SIZE_MAX(png);
    std::vector<std::uint8_t> file(length);
    if (png_image_write_to_memory(&png, file.data(), &length, 0, pixels.data(), 0, nullptr) == 0)
      throw std::bad_alloc();
    file.resize(length);
    return file;
  }

  Size size;
  std::vector<std::uint8_t> pixels;
};

}  // namespace

void Sheet::add(std::span<const Canvas> pictures, const std::string& caption) {
  Cell& cell = cells_.emplace_back(Cell{{}, lines_of(caption)});
  for (const Canvas& picture : pictures) cell.pictures.push_back(fitted(picture));
}

std::vector<std::uint8_t> Sheet::to_png() const {
  Size pictures;
  for (const Canvas& picture : cells_.front().pictures) {
    pictures = {std::max(pictures.height, picture.image().header().height),
                pictures.width + picture.image().header().width};
  }
  const int scale = pictures.width >= 192 ? 2 : 1;
  int lines = 0;
  for (const Cell& cell : cells_) lines = std::max(lines, static_cast<int>(cell.lines.size()));
  const Size pitch{pictures.height + lines * kLineHeight * scale + kGap, pictures.width + kGap};
  const int count = static_cast<int>(cells_.size());
  const int columns = std::clamp(kWidest / pitch.width, 1, std::min(count, 8));

  Page page({divide_up(count, columns) * pitch.height + kGap, columns * pitch.width + kGap});
  for (int i = 0; i < count; ++i) {
    const int left = kGap + i % columns * pitch.width;
    const int top = kGap + i / columns * pitch.height;
    for (int x = left; const Canvas& picture : cells_[i].pictures)
      page.paste(picture.image(), std::exchange(x, x + picture.image().header().width), top);
    for (int y = top + pictures.height; const std::string& line : cells_[i].lines)
      page.write(line, left, std::exchange(y, y + kLineHeight * scale), pictures.width, scale);
  }
  return page.encoded();
}

}  // namespace infeed::image
