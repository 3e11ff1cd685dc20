#include "field/clip_reader.h"

#include <algorithm>
#include <cmath>

#include "audio/decoder.h"
#include "base/arithmetic.h"
#include "base/check_range.h"
#include "base/fail.h"
#include "dataset/first_present.h"
#include "dataset/named_files.h"
#include "field/values.h"

namespace infeed {
namespace {

// An entry is this, and then the mono samples at the field's rate.
struct ClipHead {
  static constexpr int kVersion = 1;

  std::uint8_t are_narrow;  // In 16 bits, which has lost nothing. Otherwise they are floats.
  audio::Misstated duration;
  std::uint16_t unused = 0;
};

void open_entry(Bytes entry, OpenedClip& clip) {
  const auto head = load<ClipHead>(entry.data());
  clip.samples = {entry.subspan(sizeof head), head.are_narrow != 0};
  clip.duration = head.duration;
}

ColumnView clip_column(const Table& table, const Audio& field) {
  const ColumnView column = column_for_field(table, field.column, "Audio");
  if (!field.root && !field.suffix.empty())
    fail<ConfigError>("Audio's suffix is for the names of files. Pass root= with their folder.");
  return field.root ? files_named_by(column, *field.root, field.suffix) : column;
}

const Value* find_member(const Datum& value, std::string_view name) {
  return member_of(value.kind == Datum::Kind::kNested ? value.nested : nullptr, name);
}

constexpr std::array kRateNames{"sampling_rate", "sample_rate"};

const Value* stated_rate(const Datum& value) {
  const Value* first = find_member(value, kRateNames[0]);
  return first != nullptr ? first : find_member(value, kRateNames[1]);
}

std::optional<std::string> column_of_rates(const Table& table) {
  for (const char* name : kRateNames) {
    if (std::ranges::count(table.columns(), name, &ColumnView::name) > 0) return name;
  }
  return std::nullopt;
}

}  // namespace

ClipReader::ClipReader(const Table& table, const Audio& field)
    : column_(clip_column(table, field)),
      names_(field.root ? std::optional(column_for_field(table, field.column, "")) : std::nullopt),
      rate_(field.sample_rate),
      source_rate_(field.source_rate.value_or(rate_)),
      max_bytes_(field.max_bytes),
      column_of_rates_(field.source_rate ? std::nullopt : column_of_rates(table)),
      seconds_(field.seconds),
      overlong_(field.overlong),
      checks_early_(field.seconds > 0 && !field.like) {
  check_range("Audio's sample_rate", rate_, audio::kLowestRate, audio::kHighestRate);
  check_range("Audio's source_rate", source_rate_, audio::kLowestRate, audio::kHighestRate);
  check_range("Audio's max_bytes", static_cast<double>(max_bytes_), 1, 1e12);
  Datum first;
  if (column_.source().summary().medium == Medium::kMemory) {
    table.probe([&](std::int64_t record, Cursor& cursor) {
      column_.read(record, cursor, first, max_bytes_);
      return true;
    });
  }
  if (first.kind == Datum::Kind::kNumbers && source_rate_ == rate_) return;
  staged_kind_ = {
      {column_},
      fmt::format("clip {} {} {} {}", ClipHead::kVersion, rate_, source_rate_, max_bytes_)};
}

void ClipReader::read(std::int64_t record, StagedColumn* staged, Workspace& workspace,
                      OpenedClip& clip) const {
  if (staged != nullptr) return read_staged(record, *staged, workspace, clip);
  column_.read(record, workspace.cursor, clip.value, max_bytes_);
  decode(clip.value, clip);
}

void ClipReader::read_staged(std::int64_t record, StagedColumn& staged, Workspace& workspace,
                             OpenedClip& clip) const {
  WorkLog& log = workspace.log;
  const Fetched fetched = staged.fetch(record, max_bytes_, workspace);
  const double read_seconds = log.lap(Activity::kRead, record);
  Bytes entry = fetched.entry.bytes;
  double decode_seconds = 0;
  Datum& value = workspace.values[0];
  const bool is_plain =
      value.kind == Datum::Kind::kBytes && value.duration == audio::Misstated::kNo;
  if (fetched.entry.kind == EntryKind::kSource) {
    try {
      decode(value, clip);
    } catch (const DataError&) {
      if (!names_) throw;
      names_->read(record, workspace.cursor, clip.value);
      if (clip.value.kind == Datum::Kind::kNumbers) throw;
      rethrow_with_prefix(fmt::format("{}: ", as_text(clip.value.bytes)));
    }
    entry = clip.entry.view();
    if (staged.is_stageable()) ++log.totals.misses;
    decode_seconds = log.lap(Activity::kDecode, record);
  }
  if (fetched.wants_entry) {
    staged.offer(record, fetched, {entry, read_seconds, decode_seconds, is_plain});
    log.lap(Activity::kStage, record);
  }
  if (entry.data() == workspace.decoded.data()) std::swap(workspace.decoded, clip.entry);
  open_entry(entry, clip);
}

std::int64_t ClipReader::resampled_length(std::int64_t frames, int own_rate) const {
  audio::check_length(frames);
  const std::int64_t length = divide_up(frames * rate_, own_rate);
  audio::check_length(length);
  return length;
}

void ClipReader::check_fit(std::int64_t samples) const {
  if (cuts() || samples <= std::llround(seconds_ * rate_)) return;
  const std::string cause = fmt::format("the clip has {:.6g} s, more than Audio's seconds={}",
                                        static_cast<double>(samples) / rate_, seconds_);
  if (overlong_ == audio::Overlong::kSkip) throw SkippedError(cause);
  fail<AdvisedError>("{}. Raise that, or pass overlong='skip', 'truncate' or 'random_crop'", cause);
}

// So that an hour of sound is not decoded only to be refused.
void ClipReader::check_early(std::int64_t frames, int own_rate) const {
  if (checks_early_) check_fit(resampled_length(frames, own_rate));
}

int ClipReader::decode(Datum& value, OpenedClip& clip) const {
  constexpr std::size_t kMostResamplers = 16;
  const audio::Misstated duration = value.duration;
  const int own_rate = decode_mono(value, clip.decoded);
  check_early(std::ssize(clip.decoded), own_rate);
  std::span<const float> samples = clip.decoded.view();
  if (own_rate != rate_) {
    if (clip.resamplers.size() > kMostResamplers) clip.resamplers.clear();
    const audio::Resampler& resampler =
        clip.resamplers.try_emplace({own_rate, rate_}, own_rate, rate_).first->second;
    const std::int64_t length = resampled_length(std::ssize(samples), own_rate);
    resampler.resample(audio::Samples(samples), 0, clip.resampled.reset(length), clip.inputs);
    samples = clip.resampled.view();
  }
  clip.entry.reset(sizeof(ClipHead));
  const bool are_narrow = audio::append_compactly(samples, clip.entry);
  store(ClipHead{static_cast<std::uint8_t>(are_narrow), duration}, clip.entry.data());
  open_entry(clip.entry.view(), clip);
  return own_rate;
}

int ClipReader::decode_mono(Datum& value, audio::Floats& out) const {
  Datum inner;
  const Value* array = find_member(value, "array");
  const Value* wrapped = array != nullptr ? array : find_member(value, "bytes");
  if (wrapped != nullptr) inner.view(*wrapped);
  Datum& sound = wrapped != nullptr ? inner : value;
  if (is_encoded(sound)) {
    check_image_bytes(std::ssize(sound.bytes), max_bytes_);
    const MemoryShard file({sound.bytes, nullptr});
    const std::unique_ptr<audio::Decoder> decoder = audio::open_decoder(file);
    check_early(decoder->least_length(), decoder->rate());
    decoder->read_all(out);
    return decoder->rate();
  }
  check_not_name(column_, sound, "Audio");
  mix_array(sound, out);
  const Value* stated = stated_rate(value);
  if (stated == nullptr && column_of_rates_)
    fail<MisfitError>(
        "the column '{}' has a bare array, whose rate may be that in '{}'. Pass "
        "Audio(source_rate=...)",
        column_.name, *column_of_rates_);
  if (stated == nullptr) return source_rate_;
  inner.view(*stated);
  const Number rate =
      inner.kind == Datum::Kind::kNumbers && inner.count() == 1 ? inner.number(0) : 0;
  audio::check_format(rate > 0 && rate < INT32_MAX ? static_cast<int>(rate) : 0, 1);
  return static_cast<int>(rate);
}

// The channels are the shorter side. Whole numbers have the scale of their type.
void ClipReader::mix_array(Datum& array, audio::Floats& out) const {
  array.pack();
  const bool is_numbers = array.kind == Datum::Kind::kNumbers;
  if (is_numbers && array.count() == 0) audio::check_samples({});
  const bool has_scale =
      is_float(array.dtype) || array.dtype == DType::kInt16 || array.dtype == DType::kInt32;
  if (!is_numbers || array.shape.empty() || array.shape.size() > 2 || !has_scale) {
    fail<MisfitError>(
        "the column '{}' has {}, but Audio takes a file's bytes, or an array of floats, int16 or "
        "int32 with at most two dimensions. Name another column, or convert it",
        column_.name, array.describe());
  }
  const std::int64_t channels = array.shape.size() == 1 ? 1 : std::ranges::min(array.shape);
  const std::size_t length = array.count() / channels;
  audio::check_format(source_rate_, channels);
  audio::check_length(static_cast<std::int64_t>(length));
  const std::span<float> mono = out.reset(length);
  if (channels == 1 && (array.dtype == DType::kFloat32 || array.dtype == DType::kInt16)) {
    audio::Samples(array.bytes, array.dtype == DType::kInt16).read(0, mono);
    return audio::check_samples(mono);
  }
  const bool is_planar = array.shape[0] == channels;
  const Number scale =
      is_float(array.dtype) ? 1 : std::ldexp(1.0, 1 - 8 * static_cast<int>(size_of(array.dtype)));
  for (std::size_t i = 0; i < length; ++i) {
    Number sum = 0;
    for (std::int64_t k = 0; k < channels; ++k)
      sum += array.number(is_planar ? k * length + i : i * channels + k);
    mono[i] = static_cast<float>(std::clamp<Number>(sum * scale / channels, -1e30, 1e30));
  }
  audio::check_samples(mono);
}

std::int64_t ClipReader::measure(std::int64_t record, Cursor& cursor, OpenedClip& clip) const {
  const auto length_in = [&](const Shard& file, const audio::Stretch& stretch) {
    const std::unique_ptr<audio::Decoder> decoder = audio::open_decoder(file);
    return resampled_length(decoder->locate(stretch).count, decoder->rate());
  };
  if (const auto opened =
          column_.source().open_clip({column_.rows.stored(record), column_.index}, cursor))
    return length_in(*opened->file, opened->stretch);
  column_.read(record, cursor, clip.value, max_bytes_);
  if (is_encoded(clip.value)) return length_in(MemoryShard({clip.value.bytes, nullptr}), {});
  const int own_rate = decode_mono(clip.value, clip.decoded);
  return resampled_length(std::ssize(clip.decoded), own_rate);
}

bool is_clip(const Datum& value) {
  return (value.kind == Datum::Kind::kBytes && audio::has_audio_signature(value.bytes)) ||
         (find_member(value, "array") != nullptr && stated_rate(value) != nullptr);
}

}  // namespace infeed
