#include <fmt/format.h>

#include <fstream>
#include <set>

#include "base/descriptor.h"
#include "base/fail.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "cli/terminal.h"
#include "field/preview.h"
#include "loader/loader_impl.h"
#include "text/tokenizer.h"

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

bool has_column(const Dataset& data, std::string_view name) {
  return std::ranges::count(data.columns(), name) > 0;
}

Field tokens_field(const Input& input, const PreviewFlags& flags, const PythonParts& python) {
  TokenRows rows{
      .length = input.flags.max_length,
      .outputs = {TokenOutput::kInputIds, TokenOutput::kLabels, TokenOutput::kSegmentIds}};
  if (flags.pack)
    rows.pack = flags.pack == "none"  ? Pack::kNone
                : flags.pack == "fit" ? Pack::kFit
                                      : Pack::kConcat;
  const Eos eos = flags.eos ? Eos(*flags.eos) : Eos();
  std::optional<std::string> chat = flags.chat;
  for (const char* name : {"messages", "conversations"}) {
    if (!chat && !input.flags.roles.text && has_column(input.data, name)) chat = name;
  }
  if (chat && !input.tokenizer) fail<ConfigError>("A chat needs a --tokenizer, for its template.");
  if (chat) return python.make_chat(*chat, input.flags.tokenizer.value(), rows);
  if (input.data.table().summary().format == "tokens")
    return CausalLM{"tokens", nullptr, rows, eos};
  const bool has_eos = flags.eos || input.tokenizer->eos_id;
  return CausalLM{std::get<Text>(input.main_field({})).columns[0], input.tokenizer, rows,
                  has_eos ? eos : NoEos()};
}

int preview_tokens(const Input& input, const CommonFlags& common, const PreviewFlags& flags,
                   const PythonParts& python) {
  constexpr int kSampled = 1000;
  const int count = flags.count.value_or(4);
  Loader loader(sample_of(input.data, kSampled, flags), {{"", tokens_field(input, flags, python)}},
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

int preview(const Input& input, const CommonFlags& common, const PreviewFlags& flags,
            const PythonParts& python) {
  if (input.tokenizer || flags.chat || input.data.table().summary().format == "tokens")
    return preview_tokens(input, common, flags, python);
  const int count = flags.count.value_or(32);
  std::vector<NamedField> fields{{"image", input.main_field(recipe_of(flags))}};
  std::get<Image>(fields[0].field).exif = flags.exif;
  const Dataset shown = sample_of(input.data, count, flags);
  if (const auto label = label_of(shown, find_roles(input.data, input.flags.roles)))
    fields.push_back({"label", *label});
  const Preview grid =
      Loader(shown, fields,
             {.batch_size = shown.size(), .seed = flags.seed, .world_size = 1, .stage_bytes = 0})
          .preview(0, count);

  std::ofstream file(flags.output, std::ios::binary);
  file.write(reinterpret_cast<const char*>(grid.png.data()), std::ssize(grid.png));
  file.close();
  if (!file)
    fail<StorageError>("{} cannot be written ({}). Choose another place with -o.", flags.output,
                       last_error());
  if (common.json) {
    print_json({{"path", flags.output}, {"captions", grid.captions}});
  } else {
    fmt::print("Wrote {} images to {}.\n", grid.captions.size(), printable(flags.output));
  }
  return kFine;
}

}  // namespace infeed::cli
