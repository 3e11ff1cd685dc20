#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "dataset/filter.h"
#include "dataset/table.h"
#include "infeed/stream.h"
#include "stream/stream_source.h"

namespace infeed {

// A corpus, and what a program has made of it. Immutable, so any thread may call.
class Stream::Impl {
 public:
  struct Filtering {
    std::string column;
    Filter filter;
  };
  using Change = std::variant<std::map<std::string, std::string>, Filtering>;

  struct Recipe {
    std::shared_ptr<const Corpus> corpus;
    std::shared_ptr<const RecordWindow> sample;
    std::vector<Change> changes;
    StreamStart start;
    double kept_share = 1;  // Of the records, by the filters, as far as the sample tells.
  };

  // Throws ConfigError.
  explicit Impl(Recipe recipe, StreamSource::First first = StreamSource::First::kSample);

  const Recipe& recipe() const { return recipe_; }
  const Corpus& corpus() const { return *recipe_.corpus; }
  const StreamSource& source() const { return *source_; }

  // What fields are checked against. It reads the records of any window too.
  const Dataset& sample() const { return sample_; }

  // The same with more columns, such as those that a user's code computes.
  Stream with_sample(Dataset wider) const;

  // Of what it yields from its files.
  std::uint64_t fingerprint_of_choices() const;

  // For each of the corpus's columns, whether one of these or a filter reads it.
  std::vector<bool> columns_read_by(std::span<const ColumnView> columns) const;

  // Of a chunk that follows `records_before` records of its run. Throws what a filter throws for
  // values of the wrong kind, with the record's location.
  KeptRecords keep(std::shared_ptr<const Chunk> chunk, std::int64_t run,
                   std::int64_t records_before) const;
  KeptRecords filtered(KeptRecords kept) const;

  // The records that a weight of runs yields, by the sample.
  double records_in(double weight) const;

 private:
  Dataset apply_changes();

  Recipe recipe_;
  std::shared_ptr<const StreamSource> source_;
  std::vector<RecordFilter> filters_;
  Dataset sample_;
};

Stream stream_of(const std::shared_ptr<const Corpus>& corpus);

// Lists the files as `stream_all` does. It calls `read_with_pyarrow` for the formats that need it.
Stream stream_files(
    const std::vector<std::filesystem::path>& sources, const OpenOptions& options,
    const std::function<std::shared_ptr<const Corpus>(const Files&)>& read_with_pyarrow);

// About `count` records from places all over the stream, in memory.
Dataset sample_across(const Stream& stream, std::int64_t count);

// The same, of the first chunks of a few runs. There may be none.
std::shared_ptr<const RecordWindow> glance_across(const Stream::Impl& stream);

// Of all its runs.
double total_weight(const Stream::Impl& stream);

const Dataset& sample_of(const Blend::Part& part);

}  // namespace infeed
