#include "cli/input.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "base/words.h"
#include "cli/terminal.h"
#include "dataset/open.h"
#include "stream/stream_impl.h"
#include "text/tokenizer.h"

namespace infeed::cli {
namespace {

constexpr std::int64_t kSampledRecords = 1000;

std::shared_ptr<const Tokenizer> tokenizer_of(const InputFlags& flags, const PythonParts& python) {
  if (!flags.tokenizer) return nullptr;
  try {
    if (std::filesystem::is_regular_file(*flags.tokenizer))
      return load_tokenizer(*flags.tokenizer, flags.lowercase);
  } catch (const NeedsPython&) {
    return python.load_tokenizer(*flags.tokenizer, flags.lowercase);
  }
  return python.load_tokenizer(*flags.tokenizer, flags.lowercase);
}

// Whether opening them would take long. Images are listed either way.
bool are_large(const Files& shards) {
  constexpr std::int64_t kLargeLocal = std::int64_t{2} << 30;
  constexpr std::int64_t kLargeRemote = 256 << 20;
  std::int64_t left = shards.is_remote() ? kLargeRemote : kLargeLocal;
  for (std::size_t number = 0; number < shards.paths.size() && left >= 0; ++number)
    left -= shards.open(number, FileShard::Keep::kClosed)->size();
  return left < 0;
}

Blend::Part open_with_progress(const InputFlags& flags, const PythonParts& python) {
  const std::vector<std::filesystem::path> paths(flags.paths.begin(), flags.paths.end());
  OpenOptions options = flags.open;
  bool streamed = flags.stream == true;
  try {
    ProgressBar bar("opening");
    options.on_progress = [&](std::int64_t done, std::int64_t total) { bar.show(done, total); };
    if (!flags.stream && !options.index_dir && !options.stage_dir) {
      Files files(paths, format_in(options), Files::Sniff::kFirstFile);
      if (files.format != Format::kFolder || files.is_folder(0)) {
        const auto folder = folder_or_shards(files, options);
        if (folder && files.paths.size() == 1) return Dataset(std::make_shared<Table>(folder));
        streamed = !folder && !lists_files(files.format) && are_large(files);
      }
    }
    return streamed ? Blend::Part(stream_all(paths, options)) : open_all(paths, options);
  } catch (const NeedsPython&) {
    return python.read_columnar(paths, options.format, streamed);
  }
}

std::optional<std::string> chat_column(const Input& input) {
  if (input.flags.chat || input.flags.roles.text || !input.tokenizer) return input.flags.chat;
  const std::vector<std::string> columns = input.data.columns();
  const bool has_text = std::ranges::count(columns, "text") > 0;
  for (const char* name : {"messages", "conversations"}) {
    if (!has_text && std::ranges::count(columns, name) > 0) return name;
  }
  return std::nullopt;
}

bool has_ids(const Input& input) { return input.data.table().summary().format == "tokens"; }

}  // namespace

Input::Input(const InputFlags& given, const PythonParts& parts)
    : flags(given),
      python(parts),
      tokenizer(tokenizer_of(given, python)),
      opened(open_with_progress(given, python)),
      data(stream() != nullptr ? sample_across(*stream(), kSampledRecords)
                               : std::get<Dataset>(opened)) {}

std::int64_t Input::records() const {
  if (stream() == nullptr) return data.size();
  return std::max<std::int64_t>(
      std::llround(stream()->impl().records_in(total_weight(stream()->impl()))), data.size());
}

std::int64_t Input::stored_bytes() const { return stream()->impl().corpus().stored_bytes(); }

bool Input::has_clips() const {
  const Roles roles = find_roles(data, flags.roles);
  return !tokenizer && roles.audio && (!roles.image || flags.roles.audio);
}

Field Input::main_field(std::vector<transforms::Transform> transforms,
                        std::vector<audio::Transform> of_clips) const {
  const Roles roles = find_roles(data, flags.roles);
  if (tokenizer && roles.text) return Text{{*roles.text}, tokenizer, flags.max_length};
  if (roles.audio && has_clips())
    return Audio{*roles.audio,       std::move(of_clips),          flags.sample_rate,
                 flags.clip_seconds, audio::Overlong::kRandomCrop, {},
                 roles.root};
  if (!tokenizer && roles.image)
    return Image{.column = *roles.image, .transforms = std::move(transforms), .root = roles.root};
  fail<ConfigError>(
      "None of the columns {} holds {}.", quoted_list(data.columns()),
      tokenizer ? "text. Name one with --text, or one of messages with --chat"
                : "images or clips. Pass --root for names of files, or --tokenizer for text");
}

bool Input::is_for_language_model() const {
  return flags.pack || has_ids(*this) || chat_column(*this);
}

Field Input::language_field(std::vector<TokenOutput> outputs) const {
  TokenRows rows{.length = flags.max_length, .outputs = std::move(outputs)};
  if (flags.pack)
    rows.pack = flags.pack == "none"  ? Pack::kNone
                : flags.pack == "fit" ? Pack::kFit
                                      : Pack::kConcat;
  const Eos eos = flags.eos ? Eos(*flags.eos) : Eos();
  if (has_ids(*this)) return CausalLM{"tokens", nullptr, rows, eos};
  if (!flags.tokenizer) fail<ConfigError>("Name the tokenizer with --tokenizer.");
  if (const auto chat = chat_column(*this)) return python.make_chat(*chat, *flags.tokenizer, rows);
  const bool has_eos = flags.eos || tokenizer->eos_id;
  return CausalLM{std::get<Text>(main_field({})).columns[0], tokenizer, rows,
                  has_eos ? eos : NoEos()};
}

}  // namespace infeed::cli
