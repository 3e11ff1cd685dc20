// Data sets of a few of a stream's records.

#include <algorithm>
#include <deque>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "base/parallel.h"
#include "base/words.h"
#include "stream/copied_chunk.h"
#include "stream/stream_impl.h"

namespace infeed {
namespace {

constexpr std::int64_t kLeastPlaces = 16;

class Collector {
 public:
  explicit Collector(const Stream::Impl& stream)
      : stream_(stream), reading_{std::vector(stream.source().summary().columns.size(), true)} {}

  std::int64_t size() const { return size_; }

  std::unique_ptr<RunReader> open(std::int64_t run) const {
    return stream_.corpus().open(stream_.corpus().run(run), {}, reading_);
  }

  // Of the reader's next chunk, up to `most`. `passed` is how far it has come in the run.
  void take(RunReader& reader, std::int64_t most, StreamStart& passed) {
    WhileWaiting::call();
    const std::int64_t before = reader.position().records;
    KeptRecords kept = stream_.keep(reader.next(), passed.run, before);
    const std::int64_t all = kept.chunk->size();
    const std::int64_t count = std::ssize(kept.records) >= most ? kept.records[most - 1] + 1 : all;
    passed.records = before + count;
    passed.weight += kept.chunk->weight() * count / std::max<std::int64_t>(all, 1);
    kept.records.resize(std::min(std::ssize(kept.records), most));
    if (kept.records.empty()) return;
    size_ += std::ssize(kept.records);
    const bool is_sparse = 8 * std::ssize(kept.records) < all;
    chunks_.push_back(is_sparse ? copied_out(kept, reading_.columns.size())
                                : std::make_shared<KeptRecords>(kept));
  }

  // About `count` records from places all over the stream, and from so many chunks of each.
  void take_across(std::int64_t count, std::int64_t places, int most_chunks) {
    const std::int64_t runs = stream_.corpus().runs() - stream_.recipe().start.run;
    places = std::min(places, runs);
    const auto run_at = [&](std::int64_t place) {
      return stream_.recipe().start.run + place * runs / places;
    };
    std::vector<std::unique_ptr<RunReader>> readers;
    readers.reserve(places);
    for (std::int64_t place = 0; place < places; ++place) readers.push_back(open(run_at(place)));
    for (std::int64_t place = 0; place < places; ++place) {
      const std::int64_t goal = divide_up(count * (place + 1), places);
      const std::unique_ptr<RunReader> reader = std::move(readers[place]);
      StreamStart passed{run_at(place)};
      for (int chunk = 0; chunk < most_chunks && !reader->has_ended() && size_ < goal; ++chunk)
        take(*reader, goal - size_, passed);
    }
  }

  std::shared_ptr<const RecordWindow> window() {
    return std::make_shared<RecordWindow>(std::move(chunks_));
  }

  Dataset finish() {
    Stream::Impl::Recipe recipe = stream_.recipe();
    recipe.sample = window();
    return Stream::Impl(std::move(recipe), StreamSource::First::kAll).sample();
  }

 private:
  const Stream::Impl& stream_;
  Reading reading_;
  std::vector<std::shared_ptr<const KeptRecords>> chunks_;
  std::int64_t size_ = 0;
};

}  // namespace

std::pair<Stream, Dataset> Stream::split(std::int64_t count) const {
  constexpr std::size_t kMostRunsAhead = 16;
  if (count < 1) fail<ConfigError>("split() takes a count of records from 1 on, not {}.", count);
  Collector part(*impl_);
  Impl::Recipe rest = impl_->recipe();
  const std::int64_t runs = impl_->corpus().runs();
  std::deque<std::unique_ptr<RunReader>> ahead;
  for (std::int64_t run = rest.start.run, first = run; part.size() < count; ++run) {
    if (run == runs) {
      fail<ConfigError>(
          "split() was asked for {}, but {} has only {}. Ask for fewer, or use open().",
          counted(count, "record"), impl_->source().summary().location, with_commas(part.size()));
    }
    while (ahead.size() <= std::min<std::size_t>(run - first, kMostRunsAhead) &&
           run + std::ssize(ahead) < runs)
      ahead.push_back(part.open(run + std::ssize(ahead)));
    RunReader& reader = *ahead.front();
    rest.start = {run};
    while (!reader.has_ended() && part.size() < count)
      part.take(reader, count - part.size(), rest.start);
    if (reader.has_ended() && rest.start.records == reader.position().records && run + 1 < runs)
      rest.start = {run + 1};
    ahead.pop_front();
  }
  return {Stream(std::make_shared<Impl>(std::move(rest))), part.finish()};
}

Dataset sample_across(const Stream& stream, std::int64_t count) {
  constexpr std::int64_t kMostWeight = 64 << 20;
  constexpr int kMostChunks = 32;
  const std::int64_t places = kMostWeight / (stream.impl().corpus().run(0).weight + 1);
  Collector sample(stream.impl());
  sample.take_across(count, std::clamp(places, kLeastPlaces, std::max(count, kLeastPlaces)),
                     kMostChunks);
  return sample.finish();
}

std::shared_ptr<const RecordWindow> glance_across(const Stream::Impl& stream) {
  Collector sample(stream);
  sample.take_across(256, kLeastPlaces, 1);
  return sample.window();
}

}  // namespace infeed
