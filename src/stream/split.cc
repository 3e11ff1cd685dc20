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

class Collector {
 public:
  explicit Collector(const Stream::Impl& stream)
      : stream_(stream), reading_{std::vector(stream.source().summary().columns.size(), true)} {}

  std::int64_t size() const { return size_; }

  std::unique_ptr<RunReader> open(std::int64_t run) const {
    return stream_.corpus().open(stream_.corpus().run(run), {}, reading_);
  }

  // Of the reader's next chunk, up to `most`. Gives how many of the run's records it has passed.
  std::int64_t take(RunReader& reader, std::int64_t run, std::int64_t most) {
    WhileWaiting::call();
    const std::int64_t before = reader.position().records;
    KeptRecords kept = stream_.keep(reader.next(), run, before);
    kept.records.resize(std::min(std::ssize(kept.records), most));
    if (kept.records.empty()) return before;
    size_ += std::ssize(kept.records);
    const bool is_sparse = 8 * std::ssize(kept.records) < kept.chunk->size();
    chunks_.push_back(is_sparse ? copied_out(kept, reading_.columns.size())
                                : std::make_shared<KeptRecords>(kept));
    return before + kept.records.back() + 1;
  }

  Dataset finish() {
    Stream::Impl::Recipe recipe = stream_.recipe();
    recipe.sample = std::make_shared<RecordWindow>(std::move(chunks_));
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
    while (!ahead.front()->has_ended() && part.size() < count)
      rest.start = {run, part.take(*ahead.front(), run, count - part.size())};
    ahead.pop_front();
  }
  return {Stream(std::make_shared<Impl>(std::move(rest))), part.finish()};
}

Dataset sample_across(const Stream& stream, std::int64_t count) {
  constexpr std::int64_t kMostWeight = 64 << 20;
  constexpr std::int64_t kLeastPlaces = 16;
  constexpr int kMostChunks = 32;  // Of each place.
  const Stream::Impl& impl = stream.impl();
  const std::int64_t runs = impl.corpus().runs();
  const std::int64_t places =
      std::min(runs, std::clamp(kMostWeight / (impl.corpus().run(0).weight + 1), kLeastPlaces,
                                std::max(count, kLeastPlaces)));
  Collector sample(impl);
  std::vector<std::unique_ptr<RunReader>> readers;
  readers.reserve(places);
  for (std::int64_t place = 0; place < places; ++place)
    readers.push_back(sample.open(place * runs / places));
  for (std::int64_t place = 0; place < places; ++place) {
    const std::int64_t goal = divide_up(count * (place + 1), places);
    const std::unique_ptr<RunReader> reader = std::move(readers[place]);
    for (int chunk = 0; chunk < kMostChunks && !reader->has_ended() && sample.size() < goal;
         ++chunk)
      sample.take(*reader, place * runs / places, goal - sample.size());
  }
  return sample.finish();
}

}  // namespace infeed
