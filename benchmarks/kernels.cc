// The image kernels on one core, for each instruction set that this CPU has.
// Usage: kernel_benchmark FOLDER_OF_JPEGS [Google Benchmark's flags]

#include <benchmark/benchmark.h>
#include <fmt/format.h>
#include <hwy/highway.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

#include "image/chain.h"
#include "image/decoder.h"
#include "image/jpeg/libjpeg.h"

namespace infeed::image {
namespace {

using Files = std::vector<std::vector<std::uint8_t>>;

// So that neither what is read nor what is written sits in a cache.
constexpr std::size_t kLeastStagedBytes = std::size_t{512} << 20;
constexpr std::size_t kOutputBytes = std::size_t{128} << 20;

// Takes images as a loader's batches do.
class Output {
 public:
  Output() { std::ranges::fill(bytes_.reset(kOutputBytes), std::byte{}); }

  void write(Picture& picture, OutputFormat format, std::size_t row) {
    const std::size_t row_bytes = size_of(format.dtype) * 224 * 224 * 3;
    format.bypasses_cache = true;
    picture.write(format, bytes_.data() + row % (kOutputBytes / row_bytes) * row_bytes);
  }

 private:
  Buffer<std::byte> bytes_;
};

Files read_files(const std::filesystem::path& folder) {
  Files files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    std::ifstream stream(entry.path(), std::ios::binary);
    if (!entry.is_regular_file() || stream.peek() != 0xFF) continue;
    files.emplace_back(std::istreambuf_iterator<char>(stream), std::istreambuf_iterator<char>());
    Decoder decoder;
    decoder.open(files.back(), {});
    decoder.whole();
    if (!decoder.indexed()) files.pop_back();  // Only the usual kind of JPEG is measured.
  }
  return files;
}

enum class Form { kFile, kIndexed, kPacked };

Files stage(const Files& files, Form form) {
  Decoder decoder;
  ByteBuffer indexed;
  Files staged;
  for (std::size_t bytes = 0; bytes < kLeastStagedBytes; bytes += staged.back().size()) {
    Bytes entry = files[staged.size() % files.size()];
    decoder.open(entry, {});
    if (form != Form::kFile) entry = decoder.whole().bytes();
    if (form == Form::kIndexed) {
      decoder.indexed().value().write(indexed);
      entry = indexed.view();
    }
    staged.emplace_back(entry.begin(), entry.end());
  }
  return staged;
}

void decode(benchmark::State& state, const Files& files) {
  Decoder decoder;
  double file_bytes = 0;
  double staged_bytes = 0;
  double indexed_bytes = 0;
  while (state.KeepRunningBatch(std::ssize(files))) {
    for (const auto& file : files) {
      decoder.open(file, {});
      staged_bytes += static_cast<double>(decoder.whole().bytes().size());
      indexed_bytes += static_cast<double>(decoder.indexed().value().size());
      file_bytes += static_cast<double>(file.size());
    }
  }
  state.counters["staged/file"] = staged_bytes / file_bytes;
  state.counters["indexed/file"] = indexed_bytes / file_bytes;
}

void decode_with_libjpeg(benchmark::State& state, const Files& files) {
  jpeg::CoefficientPacker packer;
  while (state.KeepRunningBatch(std::ssize(files))) {
    for (const auto& file : files) jpeg::transcode_with_libjpeg(jpeg::Parser(file, {}), packer);
  }
}

void crop(benchmark::State& state, const Files& staged, Form form, const Image& field) {
  const Chain chain(field);
  Output out;
  Decoder decoder;
  Picture picture;
  std::size_t row = 0;
  while (state.KeepRunningBatch(std::ssize(staged))) {
    for (const auto& entry : staged) {
      Random random(make_key(row));
      if (form == Form::kPacked) {
        picture.open(StagedImage(entry), chain.picture_options());
      } else {
        const auto open = form == Form::kFile ? &Decoder::open : &Decoder::open_indexed;
        picture.open(decoder, (decoder.*open)(entry, {}), chain.picture_options());
      }
      chain.apply(picture, random);
      out.write(picture, chain.format(), row++);
    }
  }
}

Chain dino_view(int side, transforms::Interval scale, double blurs, double solarizes) {
  using namespace transforms;
  const ColorJitter jitter{{0.6, 1.4}, {0.6, 1.4}, {0.8, 1.2}, {-0.1, 0.1}};
  return Chain(Image{
      .transforms = {RandomResizedCrop{.size = {side, side},
                                       .scale = scale,
                                       .interpolation = Interpolation::kBicubic},
                     RandomHorizontalFlip{}, RandomApply{{jitter}, 0.8}, RandomGrayscale{0.2},
                     RandomApply{{GaussianBlur{{9, 9}}}, blurs}, RandomSolarize{128, solarizes}},
      .dtype = DType::kFloat32,
      .layout = Layout::kNchw});
}

void ten_views(benchmark::State& state, const Files& staged) {
  std::vector<Chain> views{dino_view(224, {0.4, 1}, 1, 0), dino_view(224, {0.4, 1}, 0.1, 0.2)};
  views.resize(10, dino_view(96, {0.05, 0.4}, 0.5, 0));
  Output out;
  StripCache strips;
  Picture picture;
  std::size_t row = 0;
  while (state.KeepRunningBatch(std::ssize(staged))) {
    for (const auto& entry : staged) {
      const StagedImage image(entry);
      const bool shares_strips =
          StripCache::pays_for(image.header(), static_cast<int>(views.size()));
      if (shares_strips) strips.reset(image.header());
      for (const Chain& chain : views) {
        Random random(make_key(row));
        picture.open(image, chain.picture_options(), shares_strips ? &strips : nullptr);
        chain.apply(picture, random);
        out.write(picture, chain.format(), row++);
      }
    }
  }
}

}  // namespace
}  // namespace infeed::image

int main(int argc, char** argv) {
  using namespace infeed;
  benchmark::Initialize(&argc, argv);
  const image::Files files = argc == 2 ? image::read_files(argv[1]) : image::Files();
  if (files.empty()) {
    fmt::print(stderr, "Usage: kernel_benchmark FOLDER_OF_JPEGS [Google Benchmark's flags]\n");
    return 2;
  }
  using enum image::Form;
  const image::Files unstaged = image::stage(files, kFile);
  const image::Files indexed = image::stage(files, kIndexed);
  const image::Files staged = image::stage(files, kPacked);

  const Image bytes{.transforms = {transforms::RandomResizedCrop{{224, 224}},
                                   transforms::RandomHorizontalFlip{}}};
  Image floats{.transforms = bytes.transforms, .dtype = DType::kBfloat16, .layout = Layout::kNchw};
  floats.transforms.emplace_back(
      transforms::Normalize{{0.485, 0.456, 0.406}, {0.229, 0.224, 0.225}});

  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    const auto add = [&](const char* name, auto run) {
      const std::string title = fmt::format("{}/{}", name, hwy::TargetName(target));
      benchmark::RegisterBenchmark(title.c_str(), [=](benchmark::State& state) {
        hwy::SetSupportedTargetsForTest(target);
        run(state);
      })->Unit(benchmark::kMicrosecond);
    };
    add("decode", [&](auto& state) { image::decode(state, files); });
    add("decode_with_libjpeg", [&](auto& state) { image::decode_with_libjpeg(state, files); });
    add("crop_uint8", [&](auto& state) { image::crop(state, staged, kPacked, bytes); });
    add("crop_indexed", [&](auto& state) { image::crop(state, indexed, kIndexed, bytes); });
    add("crop_file", [&](auto& state) { image::crop(state, unstaged, kFile, bytes); });
    add("crop_bfloat16", [&](auto& state) { image::crop(state, staged, kPacked, floats); });
    add("ten_views", [&](auto& state) { image::ten_views(state, staged); });
  }
  benchmark::RunSpecifiedBenchmarks();
}
