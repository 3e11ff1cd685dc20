#include "loader/audio_buckets.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/arithmetic.h"
#include "base/check_range.h"
#include "base/fail.h"
#include "base/log.h"
#include "field/audio_writer.h"
#include "loader/measure_records.h"
#include "packing/buckets.h"

namespace infeed {
namespace {

// Those that are like no other come first.
std::vector<const AudioWriter*> writers_with_clips(const LoaderPart& part) {
  std::vector<const AudioWriter*> writers;
  for (const auto& writer : part.writers) {
    const auto* audio = dynamic_cast<const AudioWriter*>(writer.get());
    if (audio != nullptr && audio->has_own_clips()) writers.push_back(audio);
  }
  std::ranges::stable_sort(writers, {},
                           [](const AudioWriter* own) { return own->field().like.has_value(); });
  return writers;
}

// In the first field's samples.
std::int64_t longest_row(std::span<const AudioWriter* const> writers) {
  std::int64_t longest = 0;
  for (const AudioWriter* own : writers)
    longest = std::max(longest, divide_up(own->chain().samples() * writers[0]->chain().rate(),
                                          own->chain().rate()));
  return longest;
}

// They are whole numbers of frames, as a TPU likes them.
std::vector<std::int64_t> choose_lengths(const audio::Chain& chain,
                                         std::span<const std::uint32_t> lengths, int count,
                                         std::int64_t limit) {
  const std::int64_t hop = chain.spectrogram() ? chain.spectrogram()->hop() : chain.rate() / 100;
  std::vector<std::uint32_t> frames;
  frames.reserve(lengths.size());
  for (const std::int64_t length : lengths) frames.push_back(divide_up(length, hop));
  std::vector<std::int64_t> chosen = choose_buckets(frames, count, divide_up(limit, hop));
  for (std::int64_t& length : chosen) length = std::min(length * hop, limit);
  return chosen;
}

}  // namespace

// A record that will be skipped or refused counts as the one before it, so that what replaces such
// records comes from all buckets alike.
std::vector<std::uint32_t> clip_lengths(const LoaderPart& part,
                                        const std::function<void()>& on_wait) {
  const std::vector<const AudioWriter*> writers = writers_with_clips(part);
  std::vector<std::uint32_t> lengths(part.data.size());
  for (const AudioWriter* own : writers) {
    const audio::Chain& chain = own->chain();
    const auto make_measure = [&]() -> Measure {
      return [own, clip = std::make_shared<OpenedClip>()](std::int64_t record, Cursor& cursor) {
        return own->reader().measure(record, cursor, *clip);
      };
    };
    const std::string recipe =
        fmt::format("clip lengths {} {}", chain.rate(), own->field().source_rate.value_or(0));
    const std::vector<std::uint64_t> measured =
        measure_records(part.data.table(), own->reader().column(), recipe, make_measure, on_wait);
    const bool cuts = own->reader().cuts() || own->field().like;
    const auto serves = [&](std::uint64_t samples) {
      return samples > 0 && (cuts || std::cmp_less_equal(samples, chain.samples()));
    };
    const auto first = std::ranges::find_if(measured, serves);
    auto samples = static_cast<std::int64_t>(first != measured.end() ? *first : 1);
    for (std::size_t record = 0; record < lengths.size(); ++record) {
      if (serves(measured[record])) samples = static_cast<std::int64_t>(measured[record]);
      const std::int64_t length =
          divide_up(chain.longest_of(samples) * writers[0]->chain().rate(), chain.rate());
      lengths[record] = std::max(lengths[record], static_cast<std::uint32_t>(length));
    }
  }
  if (!part.rows) return lengths;
  std::vector<std::uint32_t> of_rows(part.rows->size());
  for (std::int64_t row = 0; std::uint32_t& length : of_rows)
    length = lengths[part.rows->record_and_length(row++).first];
  return of_rows;
}

std::vector<LengthBucket> buckets_in_seconds(const LoaderPart& part, const Buckets& given,
                                             std::span<const std::uint32_t> lengths,
                                             std::int64_t global_batch_size) {
  const std::vector<const AudioWriter*> writers = writers_with_clips(part);
  const audio::Chain& chain = writers[0]->chain();
  const std::int64_t limit = longest_row(writers);
  const auto seconds_of = [&](std::int64_t samples) {
    return static_cast<double>(samples) / chain.rate();
  };
  std::vector<LengthBucket> buckets;
  if (const int* count = std::get_if<int>(&given)) {
    std::vector<double> shown;
    for (const std::int64_t length : choose_lengths(chain, lengths, *count, limit))
      buckets.push_back({length, global_batch_size, {}, shown.emplace_back(seconds_of(length))});
    log(LogLevel::kSlow,
        fmt::format("buckets={} chose the seconds [{:.6g}].", *count, fmt::join(shown, ", ")));
    return buckets;
  }
  for (const auto& [seconds, rows] : std::get<std::vector<SizeBucket>>(given)) {
    check_range("With an Audio field, a bucket's length in seconds", seconds, seconds_of(1),
                std::max(seconds_of(limit), writers[0]->field().seconds));
    const std::int64_t length = std::llround(seconds * chain.rate());
    buckets.push_back({length, rows.value_or(global_batch_size), {}, seconds_of(length)});
  }
  sort_buckets(buckets);
  const auto longest = std::ranges::max_element(lengths);
  if (*longest <= buckets.back().length) return buckets;
  const std::int64_t row = longest - lengths.begin();
  fail<ConfigError>(
      "{} needs {:g} s, but the largest bucket has {:g}. Add a bucket of {:g}, or lower Audio's "
      "seconds.",
      part.data.table().location(part.rows ? part.rows->record_and_length(row).first : row),
      seconds_of(*longest), seconds_of(buckets.back().length), seconds_of(limit));
}

}  // namespace infeed
