#include "field/audio_writer.h"

#include <algorithm>

#include "base/fail.h"
#include "image/canvas.h"

namespace infeed {
namespace {

RowSpec spec_of_audio(const Audio& field, const AudioWriter* leader) {
  if (!is_float(field.dtype) || field.dtype == DType::kFloat64)
    fail<ConfigError>("Audio's dtype must be float32, float16 or bfloat16, not {}.",
                      name_of(field.dtype));
  const auto chain =
      std::make_shared<audio::Chain>(field, leader != nullptr ? &leader->chain() : nullptr);
  RowSpec spec{.dtype = field.dtype,
               .shape = {chain->steps_of(chain->samples())},
               .role = Role::kAudio,
               .length_axis = 0,
               .audio = chain};
  if (const auto& spectrogram = chain->spectrogram()) {
    spec.length_axis = spectrogram->is_time_first() ? 0 : 1;
    spec.shape.insert(spectrogram->is_time_first() ? spec.shape.end() : spec.shape.begin(),
                      spectrogram->bins());
  }
  return spec;
}

bool reads_same_clips(const Audio& one, const Audio& other) {
  const auto source_of = [](const Audio& own) {
    return std::tie(own.column, own.root, own.suffix, own.sample_rate, own.source_rate,
                    own.max_bytes);
  };
  return source_of(one) == source_of(other);
}

// Fills `out` with copies of its first `period` bytes.
void repeat_start(std::span<std::byte> out, std::size_t period) {
  constexpr std::size_t kLargestCopy = 8 << 10;  // So that the source stays in L1.
  for (std::size_t done = period; done < out.size();) {
    const std::size_t count = std::min(period, out.size() - done);
    std::memcpy(out.data() + done, out.data(), count);
    done += count;
    if (period < kLargestCopy) period = done;
  }
}

}  // namespace

AudioWriter::AudioWriter(const Table& table, const Audio& field, int ordinal,
                         const AudioWriter* leader)
    : field_(field),
      ordinal_(ordinal),
      shares_clip_(leader != nullptr && reads_same_clips(field, leader->field_)),
      has_own_clips_(leader == nullptr || field.column != leader->field_.column ||
                     field.root != leader->field_.root),
      reader_(table, field) {
  outputs_ = {spec_of_audio(field, leader)};
  if (!shares_clip_) staged_kind_ = reader_.staged_kind();
  for (const audio::Transform& transform : field.transforms) {
    if (const auto* noise = std::get_if<audio::AddNoise>(&transform)) add_noise_source(*noise);
  }
  if (leader == nullptr) return;
  dependencies_ = {leader};
  if (std::abs(field.seconds - leader->field_.seconds) *
          std::min(field.sample_rate, leader->field_.sample_rate) >
      1)
    fail<ConfigError>(
        "An Audio of {} seconds cannot take the stretch of one of {}. Make them alike.",
        field.seconds, leader->field_.seconds);
}

void AudioWriter::add_noise_source(const audio::AddNoise& noise) {
  const Table& table = noise.data.table();
  if (table.size() == 0)
    fail<ConfigError>("AddNoise's data has no records. Check select() and split().");
  const ClipReader reader(
      table, {.column = noise.column, .sample_rate = field_.sample_rate, .root = noise.root});
  if (reader.column().source().summary().medium == Medium::kCode)
    fail<ConfigError>(
        "AddNoise cannot draw through a data set's own code. Open the files themselves.");
  noises_.push_back({noise.data, reader,
                     reader.staged_kind() ? std::optional(side_kinds().size()) : std::nullopt});
}

std::vector<StagedKind> AudioWriter::side_kinds() const {
  std::vector<StagedKind> kinds;
  for (const NoiseSource& source : noises_) {
    if (const auto& kind = source.reader.staged_kind()) kinds.push_back(*kind);
  }
  return kinds;
}

// A bad noise is no fault of the row's record, so that is never skipped for it.
audio::Samples AudioWriter::draw_noise(const NoiseSource& source, const WriteContext& context,
                                       Random& random, Workspace& workspace) const {
  OpenedClip& noise = static_cast<AudioScratch&>(*context.scratch).noise;
  const std::int64_t record = random.below(source.data.size());
  workspace.log.lap(Activity::kMake, context.record());
  try {
    source.reader.read(record,
                       source.side_kind ? context.side_staged[*source.side_kind].get() : nullptr,
                       workspace, noise);
  } catch (const DataError& error) {
    fail<MisfitError>("its noise is {}, and {}. Leave that out of AddNoise's data",
                      source.data.table().location(record), error.what());
  } catch (const StorageError&) {
    rethrow_with_prefix(fmt::format("its noise is {}, and ", source.data.table().location(record)));
  }
  return noise.samples;
}

bool AudioWriter::is_cut(std::int64_t samples, std::int64_t width) const {
  if (samples <= width) return false;
  reader_.check_fit(samples);
  if (width < chain().samples())
    fail<DataError>("it is longer than its header says, and so than its bucket");
  return true;
}

void AudioWriter::write(const WriteContext& context, Workspace& workspace) const {
  auto& scratch = static_cast<AudioScratch&>(*context.scratch);
  const auto* leader =
      dependencies_.empty() ? nullptr : static_cast<const AudioScratch*>(context.dependencies[0]);
  const std::int64_t record = context.record();
  if (shares_clip_) {
    scratch.clip.samples = leader->clip.samples;
  } else {
    reader_.read(record, context.staged, workspace, scratch.clip);
  }
  const audio::Samples& clip = scratch.clip.samples;
  const std::int64_t width = chain().samples_in(context.bucket.seconds);
  Random random(make_key(Purpose::kAudio, context.pieces.front().key, ordinal_));
  // A field of the same clips fits as its leader does, but for a rounding at another rate.
  const bool may_not_fit = leader == nullptr || (has_own_clips_ && !leader->selection.is_cut);
  const bool loses_end =
      may_not_fit &&
      is_cut(chain().length_at(clip, leader != nullptr ? leader->selection.speed : 1), width);
  scratch.selection = leader != nullptr ? leader->selection : chain().choose(clip, width, random);

  const auto noise = [&](std::size_t number, Random& own) {
    return draw_noise(noises_[number], context, own, workspace);
  };
  audio::Signal& signal =
      chain().apply(clip, scratch.selection, width, std::ref(noise), random, scratch.chain);
  scratch.real = signal.real;
  scratch.width = signal.width;
  emit(signal, scratch, context.out[0]);
  workspace.log.lap(Activity::kMake, record);

  if (scratch.clip.duration == audio::Misstated::kTooLong)
    workspace.notices.push_back({Notice::kOverstatedDuration, record});
  if (scratch.clip.duration == audio::Misstated::kTooShort)
    workspace.notices.push_back({Notice::kUnderstatedDuration, record});
  if (loses_end && field_.overlong == audio::Overlong::kTruncate)
    workspace.notices.push_back({Notice::kClipTruncated, record});
  const auto microseconds = [&](std::int64_t samples) {
    return samples * 1'000'000 / field_.sample_rate;
  };
  if (ordinal_ == 0)
    workspace.audio.add(context.valid ? microseconds(scratch.chain.wave.real) : 0,
                        microseconds(width));
}

// The last step that the signal has stored stands for all the rest.
void AudioWriter::emit(audio::Signal& signal, AudioScratch& scratch, std::byte* out) const {
  const std::size_t size = size_of(field_.dtype);
  const auto emit_padded = [&](const float* values, std::int64_t step, std::byte* to) {
    const std::int64_t count = signal.stored * step;
    if (static_cast<const void*>(values) != to)
      image::emit_values(values, static_cast<int>(count), field_.dtype, to);
    repeat_start({to + (count - step) * size, to + signal.width * step * size}, step * size);
  };
  if (outputs_[0].length_axis == 0 && signal.bins > 1) {
    float* frames =
        field_.dtype == DType::kFloat32
            ? reinterpret_cast<float*>(out)
            : scratch.floats.reset(signal.stored * signal.bins + image::kRowAlignment).data();
    audio::transpose_values(signal.values.data(), signal.bins, signal.stored, signal.stride,
                            frames);
    return emit_padded(frames, signal.bins, out);
  }
  for (int bin = 0; bin < signal.bins; ++bin)
    emit_padded(signal.stored_of(bin).data(), 1, out + bin * signal.width * size);
}

}  // namespace infeed
