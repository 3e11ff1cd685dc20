#include "infeed/stream.h"

#include <algorithm>

#include "base/fail.h"
#include "base/hash.h"
#include "base/overloaded.h"
#include "base/parallel.h"
#include "base/random.h"
#include "dataset/open.h"
#include "dataset/partitions.h"
#include "dataset/speech/manifest.h"
#include "stream/stream_impl.h"

namespace infeed {

Stream::Impl::Impl(Recipe recipe, StreamSource::First first)
    : recipe_(std::move(recipe)),
      source_(std::make_shared<StreamSource>(corpus(), recipe_.sample, first,
                                             make_key(recipe_.start.run, recipe_.start.records))),
      sample_(apply_changes()) {}

Dataset Stream::Impl::apply_changes() {
  Table table(source_);
  if (const auto& files = corpus().facts().partitioned)
    table = with_partition_columns(table, *files);
  for (const Change& change : recipe_.changes) {
    std::visit(Overloaded{[&](const Filtering& one) {
                            if (source_->summary().streamed)
                              filters_.emplace_back(table, one.column, one.filter);
                          },
                          [&](const auto& names) { table = table.renamed(names); }},
               change);
  }
  return Dataset(std::make_shared<Table>(std::move(table)));
}

Stream Stream::Impl::with_sample(Dataset wider) const {
  auto impl = std::make_shared<Impl>(*this);
  impl->sample_ = std::move(wider);
  return Stream(std::move(impl));
}

std::uint64_t Stream::Impl::fingerprint_of_choices() const {
  std::uint64_t of_filters = 0;
  for (const RecordFilter& filter : filters_) of_filters += filter.fingerprint();
  return make_key(hash(corpus().facts().options), of_filters, recipe_.start.run,
                  recipe_.start.records, corpus().runs());
}

std::vector<bool> Stream::Impl::columns_read_by(std::span<const ColumnView> columns) const {
  std::vector<bool> used(source_->summary().columns.size());
  const auto add = [&](const ColumnView& column) {
    column.source().visit_inputs(column.index, [&](const Source& source, int index) {
      if (&source == source_.get()) used[index] = true;
    });
  };
  std::ranges::for_each(columns, add);
  std::ranges::for_each(filters_, add, &RecordFilter::column);
  return used;
}

KeptRecords Stream::Impl::keep(std::shared_ptr<const Chunk> chunk, std::int64_t run,
                               std::int64_t records_before) const {
  const std::int64_t split_off = run == recipe_.start.run ? recipe_.start.records : 0;
  return filtered(
      KeptRecords(std::move(chunk), std::max<std::int64_t>(split_off - records_before, 0)));
}

KeptRecords Stream::Impl::filtered(KeptRecords kept) const {
  if (filters_.empty()) return kept;
  const auto window = source_->number(RecordWindow({std::make_shared<KeptRecords>(kept)}));
  Cursor cursor;
  Datum value;
  const auto passes = [&](std::int64_t entry) {
    try {
      return std::ranges::all_of(filters_, [&](const RecordFilter& filter) {
        filter.column().read(window->first_record + entry, cursor, value);
        return filter.keeps(value);
      });
    } catch (const MisfitError&) {
      throw;
    } catch (const DataError&) {
      kept.faults[window->entries[entry].record] = std::current_exception();
      return true;
    }
  };
  kept.records.clear();
  for (std::int64_t entry = 0; entry < window->size(); ++entry) {
    if (sample_.table().at(window->first_record + entry, [&] { return passes(entry); }))
      kept.records.push_back(window->entries[entry].record);
  }
  return kept;
}

double Stream::Impl::records_in(double weight) const {
  double records = 0;
  double sampled = 0;
  for (const auto& chunk : corpus().facts().sample) {
    records += static_cast<double>(chunk->size());
    sampled += static_cast<double>(chunk->weight());
  }
  return weight * corpus().facts().growth * recipe_.kept_share * records / sampled;
}

double total_weight(const Stream::Impl& stream) {
  double weight = 0;
  for (const Corpus::Segment& segment : stream.corpus().facts().segments)
    weight += static_cast<double>(segment.runs) * static_cast<double>(segment.weight);
  return weight;
}

std::vector<std::string> Stream::columns() const { return impl_->sample().columns(); }
const std::vector<std::string>& Stream::classes() const { return impl_->sample().classes(); }

Stream Stream::rename(const std::map<std::string, std::string>& names) const {
  Impl::Recipe recipe = impl_->recipe();
  recipe.changes.emplace_back(names);
  return Stream(std::make_shared<Impl>(std::move(recipe)));
}

// Fields learn types and shapes from the sample, so it should hold only what they will meet.
Stream Stream::filter(std::string_view column, const Filter& filter) const {
  Impl::Recipe recipe = impl_->recipe();
  recipe.changes.emplace_back(Impl::Filtering{std::string(column), filter});
  const auto unnarrowed = std::make_shared<Impl>(recipe);
  std::vector<std::shared_ptr<const KeptRecords>> passed;
  for (const auto& kept : recipe.sample->chunks)
    passed.push_back(std::make_shared<KeptRecords>(unnarrowed->filtered(*kept)));
  std::shared_ptr<const RecordWindow> sample = std::make_shared<RecordWindow>(std::move(passed));
  if (sample->size() > 0) {
    recipe.kept_share *=
        static_cast<double>(sample->size()) / static_cast<double>(recipe.sample->size());
  } else {
    sample = glance_across(*unnarrowed);
  }
  if (sample->size() > 0) recipe.sample = std::move(sample);
  return Stream(std::make_shared<Impl>(std::move(recipe)));
}

Stream stream_of(const std::shared_ptr<const Corpus>& corpus) {
  std::vector<std::shared_ptr<const KeptRecords>> sample;
  for (const auto& chunk : corpus->facts().sample)
    sample.push_back(std::make_shared<KeptRecords>(chunk));
  return Stream(std::make_shared<Stream::Impl>(
      Stream::Impl::Recipe{corpus, std::make_shared<RecordWindow>(std::move(sample)), {}, {}}));
}

Stream stream_files(
    const std::vector<std::filesystem::path>& sources, const OpenOptions& options,
    const std::function<std::shared_ptr<const Corpus>(const Files&)>& read_with_pyarrow) {
  const WhileWaiting waiting([&] {
    if (options.on_progress) options.on_progress(0, 0);
  });
  if (has_boxes(options.format))
    fail<ConfigError>(
        "Annotations of boxes are read whole, and their photos only when they are needed. Use "
        "open().");
  Files files(sources, format_in(options), Files::Sniff::kFirstFile);
  if (auto folder = folder_or_shards(files, options))
    return stream_of(folder_corpus(std::move(folder), files));
  if (is_speech(files.format))
    return stream_of(folder_corpus(open_speech(files, options).rows().source, files));
  if (files.format == Format::kTokens) return stream_of(token_corpus(files, options));
  return stream_of(needs_pyarrow(files.format) ? read_with_pyarrow(files)
                                               : shard_corpus(files, options));
}

Stream stream(const std::filesystem::path& source, const OpenOptions& options) {
  return stream_all({source}, options);
}

Stream stream_all(const std::vector<std::filesystem::path>& sources, const OpenOptions& options) {
  return stream_files(sources, options, [](const Files& files) -> std::shared_ptr<const Corpus> {
    fail_without_pyarrow(files);
  });
}

}  // namespace infeed
