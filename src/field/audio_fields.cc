#include <algorithm>

#include "base/fail.h"
#include "base/words.h"
#include "field/audio_writer.h"

namespace infeed {
namespace {

const AudioScratch& audio_before(const WriteContext& context) {
  return static_cast<const AudioScratch&>(*context.dependencies[0]);
}

class AudioLengthWriter final : public FieldWriter {
 public:
  explicit AudioLengthWriter(const FieldWriter& audio) {
    outputs_ = {{DType::kInt64}};
    dependencies_ = {&audio};
  }

  void write(const WriteContext& context, Workspace& /*workspace*/) const override {
    *reinterpret_cast<std::int64_t*>(context.out[0]) = audio_before(context).real;
  }
};

class AudioMaskWriter final : public FieldWriter {
 public:
  explicit AudioMaskWriter(const FieldWriter& audio) {
    outputs_ = {
        {.dtype = DType::kBool, .shape = {0}, .length_axis = 0, .audio = audio.outputs()[0].audio}};
    outputs_[0] = outputs_[0].in_bucket({});
    dependencies_ = {&audio};
  }

  void write(const WriteContext& context, Workspace& /*workspace*/) const override {
    const AudioScratch& audio = audio_before(context);
    const std::span mask(reinterpret_cast<bool*>(context.out[0]), audio.width);
    std::fill_n(mask.data(), audio.real, true);
    std::fill_n(mask.data() + audio.real, audio.width - audio.real, false);
  }
};

// By its name, or else as the one field of that column, of those that are like no other.
std::optional<std::size_t> find_audio(const std::vector<NamedField>& fields,
                                      const std::string& like) {
  std::vector<std::size_t> readers;
  std::vector<std::size_t> leaders;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const auto* audio = std::get_if<Audio>(&fields[i].field);
    if (fields[i].name == like) return audio != nullptr ? std::optional(i) : std::nullopt;
    if (audio == nullptr || audio->column != like) continue;
    readers.push_back(i);
    if (!audio->like) leaders.push_back(i);
  }
  if (leaders.size() > 1)
    fail<ConfigError>(
        "{} Audio fields read {}, so like= cannot name one by that. Give it the key of one.",
        leaders.size(), excerpt(like));
  if (readers.empty()) return std::nullopt;
  return leaders.empty() ? readers[0] : leaders[0];
}

}  // namespace

void add_audio_writers(const Table& table, const std::vector<NamedField>& fields,
                       FieldWriters& writers) {
  int ordinal = 0;
  for (const bool follows : {false, true}) {
    for (std::size_t i = 0; i < fields.size(); ++i) {
      const auto* audio = std::get_if<Audio>(&fields[i].field);
      if (audio == nullptr || audio->like.has_value() != follows) continue;
      const std::optional<std::size_t> like =
          audio->like ? find_audio(fields, *audio->like) : std::nullopt;
      if (follows && (!like || std::get<Audio>(fields[*like].field).like)) {
        fail<ConfigError>(
            "An Audio is to be like {}, which names no Audio field that chooses its own stretch. "
            "Give like= the key of one.",
            excerpt(audio->like.value_or("")));
      }
      const auto* leader = like ? static_cast<const AudioWriter*>(writers[*like].get()) : nullptr;
      writers[i] = std::make_shared<AudioWriter>(table, *audio, ordinal++, leader);
    }
  }
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const auto* length = std::get_if<Length>(&fields[i].field);
    const auto* mask = std::get_if<PaddingMask>(&fields[i].field);
    if (writers[i] || (length == nullptr && mask == nullptr)) continue;
    const std::optional<std::size_t> like =
        find_audio(fields, length != nullptr ? length->like : mask->like);
    if (like && length != nullptr)
      writers[i] = std::make_shared<AudioLengthWriter>(*writers[*like]);
    if (like && mask != nullptr) writers[i] = std::make_shared<AudioMaskWriter>(*writers[*like]);
  }
}

}  // namespace infeed
