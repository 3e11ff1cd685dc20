#include "infeed/inspect.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>
#include <set>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "base/parallel.h"
#include "base/words.h"
#include "field/clip_reader.h"
#include "field/values.h"
#include "packing/buckets.h"
#include "sampling/permutation.h"
#include "staging/area.h"
#include "storage/remote/download.h"
#include "text/staged_tokens.h"

namespace infeed {
namespace {

using Histogram = std::map<std::int64_t, std::int64_t>;

std::int64_t count_in(const Histogram& histogram, std::int64_t above = -1) {
  std::int64_t total = 0;
  for (auto entry = histogram.upper_bound(above); entry != histogram.end(); ++entry)
    total += entry->second;
  return total;
}

Spread spread_of(const Histogram& histogram) {
  if (histogram.empty()) return {};
  const auto at = [&](double share) {
    auto left = static_cast<std::int64_t>(share * static_cast<double>(count_in(histogram) - 1));
    return std::ranges::find_if(histogram,
                                [&](const auto& entry) { return (left -= entry.second) < 0; })
        ->first;
  };
  return {at(0), at(0.5), at(0.95), at(1)};
}

std::string kind_of(const Datum& value) {
  switch (value.kind) {
    case Datum::Kind::kNull: return "missing";
    case Datum::Kind::kBytes: return "bytes";
    case Datum::Kind::kText: return "text";
    case Datum::Kind::kNested: return "nested";
    case Datum::Kind::kNumbers: break;
  }
  return fmt::format("{}{}", name_of(value.dtype), value.shape.empty() ? "" : " array");
}

// What some records showed.
struct Findings {
  void add(const Findings& more) {
    const auto merge = [](auto& to, const auto& from) {
      for (const auto& [key, count] : from) to[key] += count;
    };
    merge(classes, more.classes);
    merge(widths, more.widths);
    merge(heights, more.heights);
    merge(lengths, more.lengths);
    merge(rates, more.rates);
    merge(milliseconds, more.milliseconds);
    overstated += more.overstated;
    kinds.insert(more.kinds.begin(), more.kinds.end());
    causes.insert(more.causes.begin(), more.causes.end());
    staged_bytes += more.staged_bytes;
    source_bytes += more.source_bytes;
  }

  std::map<std::string, std::int64_t> classes;
  Histogram widths;
  Histogram heights;
  Histogram lengths;
  Histogram rates;
  Histogram milliseconds;
  std::int64_t overstated = 0;
  std::set<std::pair<std::size_t, std::string>> kinds;  // By column.
  std::map<std::int64_t, std::string> causes;           // By record.
  std::int64_t staged_bytes = 0;
  std::int64_t source_bytes = 0;
};

// An annotation may tell of the photo as it is stored, or upright.
void check_stated_size(const BoxFrame& frame, const image::ImageHeader& photo) {
  const image::Size stated{frame.height, frame.width};
  if (frame.width == 0 || frame.scales || stated == photo.size() ||
      stated == image::size_when_opened(photo, true))
    return;
  fail<DataError>("its annotation has the size {} x {}, but the photo has {} x {}", stated.width,
                  stated.height, photo.width, photo.height);
}

struct Scratch {
  Cursor cursor;
  Datum value;
  image::Decoder decoder;
  OpenedClip clip;
};

// In steps of 1, 2 or 5 times a power of ten.
std::vector<std::pair<double, std::int64_t>> steps_of(const Histogram& milliseconds) {
  constexpr int kMostSteps = 12;
  const std::int64_t longest = milliseconds.rbegin()->first;
  std::int64_t step = 1;
  for (int i = 0; step * kMostSteps < longest; ++i) step = i % 3 == 1 ? step / 2 * 5 : step * 2;
  std::vector<std::pair<double, std::int64_t>> steps;
  for (std::int64_t end = step; end < longest + step; end += step)
    steps.emplace_back(static_cast<double>(end) / 1000,
                       count_in(milliseconds, end - step) - count_in(milliseconds, end));
  return steps;
}

// `times` is how many records there are for each that was sampled.
ClipFacts clip_facts(const Findings& found, double times) {
  if (found.milliseconds.empty()) return {};
  ClipFacts facts{0,
                  {found.rates.begin(), found.rates.end()},
                  spread_of(found.milliseconds),
                  steps_of(found.milliseconds),
                  {},
                  found.overstated};
  std::vector<std::uint32_t> frames;  // Of 10 ms, in order.
  double seconds = 0;
  for (const auto& [length, count] : found.milliseconds) {
    frames.insert(frames.end(), count, divide_up(length, 10));
    seconds += static_cast<double>(length * count) / 1000;
  }
  facts.hours = seconds * times / 3600;
  for (const int count : {1, 2, 4, 8, 16}) {
    const std::vector<std::int64_t> chosen = choose_buckets(frames, count, frames.back());
    double padded = 0;
    for (const std::int64_t own : frames)
      padded += static_cast<double>(*std::ranges::lower_bound(chosen, own)) / 100;
    ClipFacts::Bucketing& bucketing =
        facts.bucketings.emplace_back(ClipFacts::Bucketing{{}, 1 - seconds / padded});
    for (const std::int64_t length : chosen)
      bucketing.seconds.push_back(static_cast<double>(length) / 100);
  }
  return facts;
}

class Inspector {
 public:
  Inspector(const Table& table, const Roles& roles, const InspectOptions& options)
      : table_(table), options_(options) {
    if (roles.image) image_ = image_column(table, {.column = *roles.image, .root = roles.root});
    if (roles.audio)
      clips_.emplace(
          table,
          Audio{.column = *roles.audio, .sample_rate = options.sample_rate, .root = roles.root});
    if (roles.label) label_ = table.find_column(*roles.label, "inspect");
    if (roles.text) text_ = table.find_column(*roles.text, "inspect");
  }

  // The first `sampled` records of a shuffled order are looked at whole, and the rest up to
  // `labelled` for their labels alone.
  Findings run(std::int64_t sampled, std::int64_t labelled) const {
    const std::int64_t per_task = (image_ || clips_) && sampled == labelled ? 64 : 1024;
    std::mutex mutex;
    Findings total;
    const auto task = [&](std::int64_t number, TaskContext& context) {
      const auto scratch = std::make_unique<Scratch>();
      Findings found;
      std::vector<std::string> texts;
      const auto record_at = [&](std::int64_t i) {
        return sampled == table_.size() ? i : permute(i, table_.size(), 0);
      };
      const std::int64_t end = std::min((number + 1) * per_task, labelled);
      std::vector<Downloads> downloads;
      for (std::int64_t i = number * per_task; i < std::min(end, sampled); ++i)
        downloads.push_back(download(record_at(i), scratch->cursor));
      for (std::int64_t i = number * per_task; i < end; ++i) {
        const std::int64_t record = record_at(i);
        try {
          if (i < sampled) look_at(record, *scratch, found, texts);
          if (label_) count_label(record, *scratch, found);
        } catch (const NeedsPython&) {
          throw;
        } catch (const Error& error) {
          found.causes[record] = error.what();
        }
        context.advance(1);
      }
      measure(texts, found);
      const std::scoped_lock lock(mutex);
      total.add(found);
    };
    run_in_parallel(divide_up(labelled, per_task), task, [&](std::int64_t done) {
      if (options_.on_progress) options_.on_progress(done, labelled);
    });
    return total;
  }

 private:
  Downloads download(std::int64_t record, Cursor& cursor) const {
    try {
      std::vector<Extent> extents;
      for (const ColumnView& column : table_.columns())
        column.list_downloads(record, cursor, extents);
      if (image_ && image_->source().summary().remote)
        image_->list_downloads(record, cursor, extents);
      return start_downloads(std::move(extents));
    } catch (const Error&) {
      return {};  // Reading the record tells of it.
    }
  }

  void look_at(std::int64_t record, Scratch& scratch, Findings& found,
               std::vector<std::string>& texts) const {
    const ImageLimits limits;
    Datum& value = scratch.value;
    BoxFrame frame;
    for (std::size_t column = 0; column < table_.columns().size(); ++column) {
      const ColumnView& own = table_.columns()[column];
      const bool is_clips = clips_ && own.name == clips_->column().name;
      own.read(record, scratch.cursor, value, is_clips ? Audio().max_bytes : limits.max_bytes);
      found.kinds.emplace(column, kind_of(value));
      if (is_clips) look_at_clip(record, scratch, found);
      if (value.frame.width > 0) frame = value.frame;
    }
    if (image_) {
      image_->read(record, scratch.cursor, value, limits.max_bytes);
      found.source_bytes += std::ssize(value.bytes);
      open_image(*image_, value, limits, scratch.decoder);
      const image::StagedImage staged = scratch.decoder.whole();
      check_stated_size(frame, staged.header());
      ++found.widths[staged.header().width];
      ++found.heights[staged.header().height];
      found.staged_bytes += Area::cost(staged.bytes().size());
    }
    if (text_) {
      text_->read(record, scratch.cursor, value);
      found.source_bytes += std::ssize(texts.emplace_back(text_in(*text_, value)));
    }
  }

  // The scratch has the column's value, which may only name the clip.
  void look_at_clip(std::int64_t record, Scratch& scratch, Findings& found) const {
    const ClipReader& reader = clips_.value();
    if (options_.roles.root)
      reader.column().read(record, scratch.cursor, scratch.value, Audio().max_bytes);
    found.source_bytes += std::ssize(scratch.value.bytes);
    ++found.rates[reader.decode(scratch.value, scratch.clip)];
    ++found.milliseconds[divide_up(scratch.clip.samples.size() * 1000, options_.sample_rate)];
    found.staged_bytes += Area::cost(scratch.clip.entry.size());
    found.overstated += scratch.clip.duration == audio::Misstated::kTooLong ? 1 : 0;
  }

  void count_label(std::int64_t record, Scratch& scratch, Findings& found) const {
    Datum& value = scratch.value;
    label_->read(record, scratch.cursor, value);
    if (is_missing(value)) fail<DataError>("the column '{}' has no value", label_->name);
    value.pack();
    const bool numbers = value.kind == Datum::Kind::kNumbers;
    const std::string_view text = numbers ? "" : trimmed(as_text(value.bytes));
    const std::optional<Number> parsed = parse_number(text, value.decimal);
    const std::vector<std::string>& names = label_->column().classes;
    for (std::size_t i = 0; i < (numbers ? value.count() : 1); ++i) {
      const auto number = static_cast<double>(numbers ? value.number(i) : parsed.value_or(-1));
      const bool named = number >= 0 && number < static_cast<double>(names.size());
      ++found.classes[named               ? names[static_cast<std::size_t>(number)]
                      : numbers || parsed ? fmt::to_string(number)
                                          : std::string(text)];
    }
  }

  void measure(const std::vector<std::string>& texts, Findings& found) const {
    if (!options_.tokenizer) {
      for (const std::string& text : texts)
        ++found.lengths[std::ranges::count_if(text,
                                              [](char byte) { return (byte & 0xC0) != 0x80; })];
      return;
    }
    const Tokenizer& tokenizer = *options_.tokenizer;
    text::TextList list;
    for (const std::string& text : texts) list.add(text);
    text::Tokens tokens;
    tokenizer.encoder->encode(list, {}, tokens);
    const text::TokenPacker packer(tokenizer, options_.max_length);
    text::Encoding encoding;
    ByteBuffer packed;
    for (std::size_t i = 0; i < texts.size(); ++i) {
      const std::int64_t length = std::ssize(tokens.ids_of(i)) + tokenizer.specials_around(1);
      ++found.lengths[length];
      encoding.ids.resize(std::min<std::int64_t>(length, options_.max_length));
      packed.clear();
      packer.pack(encoding, packed);
      found.staged_bytes += Area::cost(packed.size());
    }
  }

  const Table& table_;
  const InspectOptions& options_;
  std::optional<ColumnView> image_;
  std::optional<ClipReader> clips_;
  std::optional<ColumnView> label_;
  std::optional<ColumnView> text_;
};

}  // namespace

Inspection inspect(const Dataset& data, const InspectOptions& options) {
  if (options.max_length < 1)
    fail<ConfigError>("max_length must be positive, not {}.", options.max_length);
  const Table& table = data.table();
  Inspection result;
  result.format = table.summary().format;
  result.records = table.size();
  result.roles = find_roles(data, options.roles);
  if (options.tokenizer && !result.roles.text)
    fail<ConfigError>("No column looks like text. Name one of {}.",
                      quoted_list(table.column_names()));
  result.sampled = std::min<std::int64_t>(options.check ? result.records
                                          : result.roles.image || result.roles.audio ? 1000
                                                                                     : 50'000,
                                          result.records);
  // A TFRecord's label is read with its image, and a remote shard's takes a request.
  const bool costly = (result.roles.image && result.format == "tfrecord") ||
                      (table.summary().remote && table.summary().medium == Medium::kShards);
  result.labelled = !result.roles.label || costly ? result.sampled : result.records;
  const Findings found =
      Inspector(table, result.roles, options).run(result.sampled, result.labelled);

  for (const ColumnView& column : table.columns()) result.columns.emplace_back(column.name, "");
  for (const auto& [column, kind] : found.kinds) {
    std::string& kinds = result.columns[column].second;
    kinds += (kinds.empty() ? "" : " or ") + kind;
  }
  std::map<std::string, std::int64_t> classes = found.classes;
  for (const std::string& name : data.classes()) classes.emplace(name, 0);
  result.classes.assign(classes.begin(), classes.end());
  std::ranges::stable_sort(result.classes, std::greater(),
                           [](const auto& entry) { return entry.second; });
  result.widths = spread_of(found.widths);
  result.heights = spread_of(found.heights);
  result.lengths = spread_of(found.lengths);
  const auto share = [](std::int64_t part, std::int64_t whole) {
    return static_cast<double>(part) / static_cast<double>(std::max<std::int64_t>(whole, 1));
  };
  if (options.tokenizer)
    result.cut_share = share(count_in(found.lengths, options.max_length), count_in(found.lengths));
  const auto for_all = [&](std::int64_t bytes) {
    return std::llround(share(bytes, result.sampled) * static_cast<double>(result.records));
  };
  result.clips = clip_facts(found, share(result.records, result.sampled));
  result.staging_bytes = for_all(found.staged_bytes);
  result.source_bytes = for_all(found.source_bytes);
  for (const auto& [record, cause] : found.causes)
    result.bad.push_back(
        {record, table.rows().source->location(table.rows().stored(record)), cause});
  return result;
}

}  // namespace infeed
