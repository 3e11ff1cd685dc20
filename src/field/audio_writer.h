#pragma once

#include <memory>
#include <vector>

#include "field/clip_reader.h"

namespace infeed {

struct AudioScratch final : FieldScratch {
  OpenedClip clip;
  OpenedClip noise;
  audio::Chain::Scratch chain;
  audio::Floats floats;

  // Of the row that it wrote last.
  audio::Selection selection;
  std::int64_t real = 0;  // Samples or frames.
  std::int64_t width = 0;
};

class AudioWriter final : public FieldWriter {
 public:
  // Writers that differ in `ordinal` draw independent random numbers. `leader` is the one that it
  // is like, if any.
  AudioWriter(const Table& table, const Audio& field, int ordinal, const AudioWriter* leader);

  const Audio& field() const { return field_; }
  bool has_own_clips() const { return has_own_clips_; }  // Rather than its leader's, at any rate.
  const ClipReader& reader() const { return reader_; }
  const audio::Chain& chain() const { return *outputs_[0].audio; }

  std::vector<ColumnView> inputs() const override { return {reader_.column()}; }
  std::vector<StagedKind> side_kinds() const override;
  std::unique_ptr<FieldScratch> make_scratch() const override {
    return std::make_unique<AudioScratch>();
  }
  void write(const WriteContext& context, Workspace& workspace) const override;

 private:
  struct NoiseSource {
    Dataset data;
    ClipReader reader;
    std::optional<std::size_t> side_kind;
  };

  void add_noise_source(const audio::AddNoise& noise);
  audio::Samples draw_noise(const NoiseSource& source, const WriteContext& context, Random& random,
                            Workspace& workspace) const;
  // Throws if it would be, and may not be.
  bool is_cut(std::int64_t samples, std::int64_t width) const;
  void emit(audio::Signal& signal, AudioScratch& scratch, std::byte* out) const;

  Audio field_;
  int ordinal_;
  bool shares_clip_;  // With its leader.
  bool has_own_clips_;
  ClipReader reader_;
  std::vector<NoiseSource> noises_;
};

// Sets those of the Audio fields, and of each Length and PaddingMask that is like one.
void add_audio_writers(const Table& table, const std::vector<NamedField>& fields,
                       FieldWriters& writers);

}  // namespace infeed
