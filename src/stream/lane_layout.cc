#include "stream/lane_layout.h"

#include <algorithm>
#include <numeric>

#include "base/fail.h"
#include "base/words.h"
#include "stream/deal.h"

namespace infeed {
namespace {

constexpr std::int64_t kMebibyte = 1 << 20;

// Of one window in each lane. A lane holds two, and a third while a batch has rows of both.
constexpr std::int64_t kWeightOfAllLanes = 384 * kMebibyte;
constexpr std::int64_t kLeastWindow = 4 * kMebibyte;
constexpr std::int64_t kLargestWindow = 64 * kMebibyte;
constexpr std::int64_t kWeightAtStart = 32 * kMebibyte;
constexpr std::int64_t kChunksAtStart = 256;
constexpr std::int64_t kMostChunksOfWindow = 16384;

constexpr std::int64_t kLeastOpenRuns = 16;  // In all lanes.
constexpr std::int64_t kLongRun = 256 * kMebibyte;

// A lane that falls short begins its next pass early, and so repeats records.
constexpr double kHarmlessShortfall = 0.045;

// A run that outlasts a window has a reader that stays open, with buffers of its own.
bool has_long_runs(const LaneLayout& layout) {
  return layout.total > static_cast<double>(layout.runs * 4 * kLeastWindow);
}

std::int64_t most_lanes(const LaneLayout& layout, const Corpus& corpus, std::int64_t streams) {
  constexpr std::int64_t kLeastRunsOfLane = 4;
  const std::int64_t by_memory =
      std::min({has_long_runs(layout) ? std::int64_t{24} : 32, 48 / streams,
                kWeightOfAllLanes / streams / (corpus.facts().least_chunk + 1)});
  return std::min({by_memory, layout.runs / kLeastRunsOfLane,
                   static_cast<std::int64_t>(layout.total / kWeightAtStart)});
}

// Hosts come in eights, or in fewer by halves, and each then has whole lanes.
std::int64_t default_stream_lanes(const Stream::Impl& stream, std::int64_t most,
                                  std::int64_t rows) {
  std::vector<std::int64_t> counts(std::max<std::int64_t>(most, 1));
  std::iota(counts.rbegin(), counts.rend(), 1);
  std::stable_partition(counts.begin(), counts.end(),
                        [](std::int64_t count) { return count % 8 == 0; });
  return *std::ranges::find_if(counts, [&](std::int64_t count) {
    return rows % count == 0 &&
           Deal(stream.corpus(), stream.recipe().start, count).shortfall() <= kHarmlessShortfall;
  });
}

std::int64_t largest_divisor(std::int64_t number, std::int64_t most) {
  while (number % most != 0) --most;
  return most;
}

std::int64_t grown(std::int64_t first, std::int64_t full, std::int64_t pass, std::int64_t window) {
  return pass > 0 || window > 16 ? full : std::min(first << window, full);
}

}  // namespace

LaneLayout::LaneLayout(const Stream::Impl& stream, const Request& request)
    : runs(stream.corpus().runs() - stream.recipe().start.run), total(total_weight(stream)) {
  const Corpus& corpus = stream.corpus();
  const Corpus::Segment segment =
      std::ranges::max(corpus.facts().segments, {}, &Corpus::Segment::weight);
  heaviest = {segment.file, {0, segment.range.size / segment.runs}, segment.weight};
  const std::int64_t rows = request.global_batch_size;
  if (request.shuffle && request.lanes) {
    if (*request.lanes < 1 || *request.lanes > kMostStreamLanes || rows % *request.lanes != 0) {
      fail<ConfigError>(
          "lanes is {}, but it must divide the global batch of {} and be from 1 to {}. Leave it "
          "out, or use {}.",
          *request.lanes, rows, with_commas(kMostStreamLanes),
          largest_divisor(rows, std::clamp<std::int64_t>(*request.lanes, 1, kMostStreamLanes)));
    }
    lanes = largest_divisor(rows, std::min(*request.lanes, runs));
  } else if (request.shuffle) {
    lanes = default_stream_lanes(stream, most_lanes(*this, corpus, request.streams), rows);
  }
  full_weight =
      std::clamp(kWeightOfAllLanes / request.streams / lanes, kLeastWindow, kLargestWindow);
  first_weight = request.shuffle ? std::max(kWeightAtStart / lanes, kMebibyte) : kLeastWindow;
  // Preparing a window takes time, and its records stay beside their tokens unless they are packed.
  if (request.pack && request.shuffle) first_weight = std::max(first_weight / 4, kMebibyte);
  if (request.pack == Pack::kNone) full_weight = std::max(full_weight / 2, kLeastWindow);
  open_runs = std::max<std::int64_t>(std::min(kLeastOpenRuns, 48 / request.streams) / lanes, 1);
  shortfall = Deal(corpus, stream.recipe().start, lanes).shortfall();
}

std::int64_t LaneLayout::window_weight(std::int64_t pass, std::int64_t window) const {
  return grown(first_weight, full_weight, pass, window);
}

std::int64_t LaneLayout::window_chunks(std::int64_t pass, std::int64_t window) const {
  return grown(std::max(kChunksAtStart / lanes, kLeastOpenRuns), kMostChunksOfWindow, pass, window);
}

bool LaneLayout::mixes_little() const {
  constexpr double kEnoughPlaces = 64;
  const auto held = static_cast<double>(lanes * full_weight);
  if (total <= held) return false;
  const double run_weight = total / static_cast<double>(runs);
  return run_weight > static_cast<double>(full_weight) || held / run_weight < kEnoughPlaces;
}

std::string LaneLayout::advice(std::int64_t runs, std::int64_t ranks) {
  if (ranks <= std::min(runs / 4, kMostStreamLanes))
    return fmt::format("Pass lanes={} to end that, which changes the order.", ranks);
  return fmt::format("To end that, split it into {} files or more and pass lanes={}.", 4 * ranks,
                     ranks);
}

std::vector<Warning> LaneLayout::warnings(const Stream::Impl& stream, const Request& request,
                                          int ranks) const {
  constexpr std::int64_t kFewRuns = 8;
  const Corpus::Facts& facts = stream.corpus().facts();
  const std::string& location = facts.summary.location;
  std::vector<Warning> found;
  const auto add = [&]<class... Args>(LogLevel level, fmt::format_string<Args...> text,
                                      Args&&... args) {
    found.push_back({level, fmt::format(text, std::forward<Args>(args)...)});
  };
  if (heaviest.range.size > kLongRun) {
    add(LogLevel::kSlow,
        "{} can be read only in runs of up to {}, and a resume reads a run again from its start. "
        "Split such files, or write smaller row groups, to stay under {}.",
        facts.files[heaviest.file].name, in_binary_units(static_cast<double>(heaviest.range.size)),
        in_binary_units(kLongRun));
  }
  if (!request.shuffle) return found;
  if (runs < kFewRuns && total > static_cast<double>(2 * lanes * full_weight)) {
    add(LogLevel::kAttention,
        "{} has too few shards to shuffle well: it can be entered at only {}, and records are "
        "mixed within windows of {}. Unless it was written in a random order, split it into 100 "
        "files or more, or use open().",
        location, counted(runs, "place"), in_binary_units(static_cast<double>(full_weight)));
  }
  if (request.lanes && (lanes < *request.lanes || shortfall > kHarmlessShortfall)) {
    add(LogLevel::kAttention,
        "lanes is {}, but {} has only {} to share out, so {}. Leave lanes out, or split the files.",
        *request.lanes, location, counted(runs, "run"),
        lanes < *request.lanes
            ? "it uses " + counted(lanes, "lane")
            : fmt::format("some records may come twice when {:.0f}% have come once",
                          100 - 100 * shortfall));
  }
  if (lanes < ranks && total > kWeightAtStart) {
    add(LogLevel::kSlow, "{} ranks share {} of {}, so each byte is read about {:.1f} times. {}",
        ranks, counted(lanes, "lane"), location,
        static_cast<double>(ranks) / static_cast<double>(lanes), advice(runs, ranks));
  }
  return found;
}

}  // namespace infeed
