#include "dataset/speech/manifest.h"

#include <algorithm>

#include "base/clock.h"
#include "base/fail.h"
#include "base/hash.h"
#include "base/random.h"
#include "dataset/named_files.h"
#include "dataset/parsed_index.h"

namespace infeed {
namespace {

using Letters = ParsedIndex::Part<char>;

struct StoredClip {
  Letters where;
  Letters name;
  Letters fault;
  std::optional<Letters> text;
  std::optional<Letters> speaker;
  audio::Stretch stretch;
};

struct ClipList {
  ParsedIndex::Part<StoredClip> clips;
  std::uint64_t fingerprint = 0;
  bool has_speakers = false;
  bool has_durations = false;
};

std::uint64_t key_of_stretch(const audio::Stretch& stretch) {
  return make_key(std::bit_cast<std::uint64_t>(stretch.offset), stretch.channel.value_or(-1));
}

std::string fault_of(const ListedClip& clip) {
  const audio::Stretch& stretch = clip.stretch;
  if (!clip.fault.empty()) return clip.fault;
  std::string cause;
  if (stretch.channel.value_or(0) < 0) cause = "its channel is no channel's number";
  if (const double duration = stretch.duration.value_or(1); !(duration > 0))
    cause = fmt::format("it has the duration {:g}, so it does not end after it starts", duration);
  if (!(stretch.offset >= 0 && stretch.offset < 1e9))
    cause = fmt::format("it has the offset {:g}, which is no time in a recording", stretch.offset);
  if (clip.name.empty()) cause = "it names no recording";
  return cause.empty() ? cause : cause + ". Correct the manifest";
}

void store_clips(const Manifest& manifest, ParsedIndex::Writer& index) {
  std::vector<StoredClip> clips;
  ClipList list;
  const auto add_any = [&](const std::optional<std::string>& text) {
    return text ? std::optional(index.add<char>(*text)) : std::nullopt;
  };
  manifest.parse([&](const ListedClip& clip) {
    clips.push_back({index.add<char>(clip.where), index.add<char>(clip.name),
                     index.add<char>(fault_of(clip)), add_any(clip.text), add_any(clip.speaker),
                     clip.stretch});
    list.fingerprint = make_key(list.fingerprint, hash(clip.name, key_of_stretch(clip.stretch)));
    list.has_speakers = list.has_speakers || clip.speaker;
    list.has_durations = list.has_durations || clip.stretch.duration;
  });
  list.clips = index.add<StoredClip>(clips);
  index.finish(list);
}

// The names of the recordings, and what else the manifest tells of each clip.
class ClipNames final : public Source {
 public:
  ClipNames(const Files& files, const Manifest& manifest, const OpenOptions& options)
      : Source(std::string(name_of(files.format)), Medium::kMemory),
        index(
            fmt::format("clips 1 {} {} {:x} {} {}", summary_.format, files.describe(),
                        manifest.version, options.encoding.value_or(""), options.max_record_bytes),
            std::bind_front(store_clips, std::cref(manifest))),
        list(index.head<ClipList>()) {
    summary_.location = files.describe();
    summary_.identity = fmt::format("{} {}", summary_.format, files.describe());
    summary_.records = static_cast<std::int64_t>(list.clips.count);
    summary_.fingerprint = list.fingerprint;
    summary_.columns = {{"path"}};
    if (summary_.records == 0)
      fail<DataError>("{} lists no clips. Check the path and the format.", files.describe());
  }

  const StoredClip& clip(std::int64_t record) const { return index.items(list.clips)[record]; }

  void read(const Wanted& wanted, Cursor& /*cursor*/, Datum& out) const override {
    const StoredClip& own = clip(wanted.record);
    if (own.fault.count > 0) fail<AdvisedError>("{}", index.text(own.fault));
    out.set_text(index.text(own.name));
  }

  const ParsedIndex index;
  const ClipList list;
};

// A stretch of a recording comes as a WAV file of its own, so that nothing can take it for more.
class SpeechClips final : public Source {
 public:
  SpeechClips(const std::shared_ptr<const ClipNames>& names, const std::string& root)
      : Source("", Medium::kMemory),
        names_(names),
        files_(files_named_by({"path", {names}, 0}, root)) {
    summary_ = names->summary();
    summary_.medium = Medium::kShards;
    summary_.identity = files_.source().summary().identity;
    summary_.remote = files_.source().summary().remote;
    summary_.columns = {{"audio"}, {"text"}, {"path"}};
    if (names->list.has_speakers) summary_.columns.push_back({"speaker"});
    if (names->list.has_durations) summary_.columns.push_back({"duration"});
  }

  std::uint64_t key(std::int64_t record) const override {
    const StoredClip& clip = names_->clip(record);
    return hash(names_->index.text(clip.name), key_of_stretch(clip.stretch));
  }

  std::string path(std::int64_t record) const override {
    const std::string_view name = names_->index.text(names_->clip(record).name);
    return name.starts_with('/') || is_url(name)
               ? std::string(name)
               : fmt::format("{}/{}", files_.source().summary().location, name);
  }

  std::string location(std::int64_t record) const override {
    const StoredClip& clip = names_->clip(record);
    const std::string where(names_->index.text(clip.where));
    return clip.name.count == 0 ? where
                                : fmt::format("{} ({})", where, names_->index.text(clip.name));
  }

  void read(const Wanted& wanted, Cursor& cursor, Datum& out) const override {
    const StoredClip& clip = names_->clip(wanted.record);
    const std::string& column = summary_.columns[wanted.column].name;
    if (wanted.column == kAudio) return read_audio(wanted, cursor, out);
    if (column == "path") return out.hold(path(wanted.record));
    if (column == "duration")
      return clip.stretch.duration ? out.set_number(DType::kFloat64, *clip.stretch.duration)
                                   : out.set_null();
    const std::optional<Letters>& text = column == "text" ? clip.text : clip.speaker;
    text ? out.set_text(names_->index.text(*text)) : out.set_null();
  }

  std::optional<ClipFile> open_clip(const Wanted& wanted, Cursor& cursor) const override {
    std::optional<ClipFile> clip =
        wanted.column == kAudio ? files_.source().open_clip(wanted, cursor) : std::nullopt;
    if (clip) clip->stretch = names_->clip(wanted.record).stretch;
    return clip;
  }

  Version version(const Wanted& wanted, Cursor& cursor) const override {
    if (wanted.column != kAudio) return Source::version(wanted, cursor);
    const audio::Stretch& stretch = names_->clip(wanted.record).stretch;
    return make_key(files_.version(wanted.record, cursor), key_of_stretch(stretch),
                    std::bit_cast<std::uint64_t>(stretch.duration.value_or(0)),
                    stretch.lacks_offset);
  }

  // A stretch from the middle of a recording fetches only what it needs.
  void list_downloads(const Wanted& wanted, Cursor& cursor,
                      std::vector<Extent>& extents) const override {
    if (wanted.column == kAudio && names_->clip(wanted.record).stretch.offset == 0)
      files_.list_downloads(wanted.record, cursor, extents);
  }

 private:
  static constexpr int kAudio = 0;

  void read_audio(const Wanted& wanted, Cursor& cursor, Datum& out) const {
    const Version current = version(wanted, cursor);
    const auto [file, stretch] = open_clip(wanted, cursor).value();
    const bool picks = stretch.offset > 0 || stretch.duration || stretch.channel;
    const std::unique_ptr<audio::Decoder> decoder = picks ? audio::open_decoder(*file) : nullptr;
    const audio::FrameRange range =
        picks ? decoder->locate(stretch) : audio::FrameRange{.is_whole = true};
    if (range.is_whole) {
      check_image_bytes(file->size(), wanted.max_bytes);
      file->read(0, out.storage.reset(file->size()));
    } else {
      const double start = seconds_now();
      auto& samples = cursor.state<audio::Floats>(this);
      decoder->read(range, stretch.channel, samples);
      audio::write_wav(samples.view(), decoder->rate(), out.storage);
      if (!summary_.remote) cursor.borrowed_seconds += seconds_now() - start;
    }
    out.set_bytes(out.storage.view());
    out.version = current;
    out.duration = range.duration;
  }

  std::shared_ptr<const ClipNames> names_;
  ColumnView files_;
};

// By the first name that is not absolute.
std::string usual_root(const Manifest& manifest, const ClipNames& names, const Tree& tree) {
  if (!manifest.may_start_here || tree.is_remote()) return manifest.root;
  for (const StoredClip& clip : names.index.items(names.list.clips)) {
    const std::string name(names.index.text(clip.name));
    if (name.empty() || name.starts_with('/')) continue;
    const bool starts_here =
        !tree.exists(fmt::format("{}/{}", manifest.root, name)) && tree.exists(name);
    return starts_here ? std::filesystem::current_path().string() : manifest.root;
  }
  return manifest.root;
}

}  // namespace

Table open_speech(const Files& files, const OpenOptions& options) {
  const std::shared_ptr<const Tree> tree = files.tree();
  const Manifest manifest = [&] {
    switch (files.format) {
      case Format::kLibriSpeech: return find_librispeech(files, *tree, options);
      case Format::kLjSpeech: return find_ljspeech(files, *tree, options);
      case Format::kKaldi: return find_kaldi(files, *tree, options);
      case Format::kNemo: return find_nemo(files, options);
      case Format::kLhotse: return find_lhotse(files, options);
      default: return find_common_voice(files, options);
    }
  }();
  const auto names = std::make_shared<ClipNames>(files, manifest, options);
  const Table own(std::make_shared<SpeechClips>(
      names, options.root ? options.root->string() : usual_root(manifest, *names, *tree)));
  std::vector<ColumnView> columns = own.columns();
  for (const ColumnView& column : manifest.further_columns) {
    if (std::ranges::count(columns, column.name, &ColumnView::name) == 0) columns.push_back(column);
  }
  return {own.rows(), std::move(columns)};
}

}  // namespace infeed
