#include <fmt/format.h>

#include <fstream>
#include <set>

#include "base/descriptor.h"
#include "base/fail.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "cli/terminal.h"
#include "dataset/format_names.h"
#include "field/preview.h"
#include "loader/loader_impl.h"

namespace infeed::cli {
namespace {

namespace T = transforms;

std::vector<T::Transform> recipe_of(const PreviewFlags& flags) {
  const T::Size size{flags.size, flags.size};
  if (flags.recipe == "center")
    return {T::Resize{static_cast<int>(flags.size * std::int64_t{8} / 7)}, T::CenterCrop{size}};
  std::vector<T::Transform> steps{T::RandomResizedCrop{size}, T::RandomHorizontalFlip{}};
  if (flags.recipe == "trivial")
    steps.emplace_back(T::TrivialAugmentWide{.interpolation = T::Interpolation::kBilinear});
  if (flags.recipe == "rand")
    steps.emplace_back(T::RandAugment{.interpolation = T::Interpolation::kBicubic});
  return steps;
}

// Its values need not be numbers, so those of the records shown become the classes.
std::optional<Label> label_of(const Dataset& shown, const Roles& roles) {
  if (!roles.label) return std::nullopt;
  std::set<std::string> names;
  for (const Value& value : shown.column(*roles.label)) {
    if (const auto* text = std::get_if<std::string>(&value)) {
      names.insert(*text);
    } else if (const auto* bytes = std::get_if<Blob>(&value)) {
      names.emplace(bytes->begin(), bytes->end());
    } else if (!std::holds_alternative<std::int64_t>(value)) {
      return std::nullopt;
    }
  }
  return Label{*roles.label, names.empty()
                                 ? std::nullopt
                                 : std::optional(std::vector(names.begin(), names.end()))};
}

Dataset sample_of(const Dataset& data, int count, const PreviewFlags& flags) {
  Loader order(data, {{"", Index{}}},
               {.batch_size = std::min<std::int64_t>(count, data.size()),
                .shuffle = true,
                .seed = flags.seed,
                .world_size = 1,
                .lanes = 1});
  return data.select(order.batch(0).tensors[0].values<std::int64_t>());
}

void save(Bytes bytes, const std::string& path) {
  std::ofstream file(path, std::ios::binary);
  file << as_text(bytes);
  file.close();
  if (!file)
    fail<StorageError>("{} cannot be written ({}). Choose another place with -o.", path,
                       last_error());
}

int preview_tokens(const Input& input, const CommonFlags& common, const PreviewFlags& flags) {
  using enum TokenOutput;
  constexpr int kSampled = 1000;
  const int count = flags.count.value_or(4);
  Loader loader(sample_of(input.data, kSampled, flags),
                {{"", input.language_field({kInputIds, kLabels, kSegmentIds})}},
                {.batch_size = count,
                 .shuffle = true,
                 .seed = flags.seed,
                 .last = Last::kShort,
                 .world_size = 1});
  const std::string text = describe_tokens(loader.impl().config().parts[0].writers, loader.batch(0),
                                           count, input.tokenizer.get());
  common.json ? print_json({{"text", text}}) : fmt::print("{}", text);
  return kFine;
}

}  // namespace

int preview(const Input& input, const CommonFlags& common, const PreviewFlags& flags) {
  if (input.has_tokens()) return preview_tokens(input, common, flags);
  std::vector<NamedField> fields{{"image", input.main_field(recipe_of(flags), {})}};
  auto* image = std::get_if<Image>(&fields[0].field);
  const int count = flags.count.value_or(image != nullptr ? 32 : 8);
  if (image != nullptr) image->exif = flags.exif;
  const Dataset shown = sample_of(input.data, count, flags);
  if (const auto label = label_of(shown, find_roles(input.data, input.flags.roles)))
    fields.push_back({"label", *label});
  if (has_boxes(format_in(input.flags.open))) {
    const DrawnOn drawn_on = flags.exif ? DrawnOn::kUpright : DrawnOn::kStored;
    fields.push_back({"boxes", Boxes{.max_boxes = 1000, .drawn_on = drawn_on}});
  }
  const Preview grid =
      Loader(shown, fields,
             {.batch_size = shown.size(), .seed = flags.seed, .world_size = 1, .stage_bytes = 0})
          .preview(0, count);

  save(grid.png, flags.output);
  const std::string stem = std::filesystem::path(flags.output).replace_extension();
  std::vector<std::string> clips;
  for (const std::vector<std::uint8_t>& clip : grid.clips)
    save(clip, clips.emplace_back(fmt::format("{}-{}.wav", stem, clips.size())));
  if (common.json) {
    Json json{{"path", flags.output}, {"captions", grid.captions}};
    if (!clips.empty()) json["clips"] = clips;
    print_json(json);
  } else if (clips.empty()) {
    fmt::print("Wrote {} images to {}.\n", grid.captions.size(), printable(flags.output));
  } else {
    fmt::print("Wrote {} spectrograms to {}, and their clips to {}-*.wav.\n", clips.size(),
               printable(flags.output), printable(stem));
  }
  return kFine;
}

}  // namespace infeed::cli
