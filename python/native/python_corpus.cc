#include "python_corpus.h"

#include <fmt/format.h>

#include <atomic>

#include "base/clock.h"
#include "dataset/table.h"
#include "gil.h"
#include "mailbox.h"
#include "shard_bytes.h"

namespace infeed::python {
namespace {

// Of a native data set, which lives as long as Python holds that.
const Source* source_in(nb::handle data) {
  return data.is_none() ? nullptr : nb::cast<const Dataset&>(data).table().rows().source.get();
}

class FileRows : public Chunk {
 public:
  std::string path(std::int64_t /*record*/) const final { return path_; }
  std::string location(std::int64_t record) const final {
    return fmt::format("{}, row {}", path_, first_row_ + record);
  }
  std::int64_t number_in_file(std::int64_t record) const final { return first_row_ + record; }

 protected:
  // Of a `Rows` tuple.
  explicit FileRows(nb::handle rows)
      : Chunk(nb::cast<std::int64_t>(rows.attr("size")),
              nb::cast<std::int64_t>(rows.attr("weight"))),
        path_(nb::cast<std::string>(rows.attr("path"))),
        first_row_(nb::cast<std::int64_t>(rows.attr("first"))) {}

 private:
  std::string path_;
  std::int64_t first_row_;
};

// With only the columns in use.
class DecodedRows final : public FileRows {
 public:
  DecodedRows(nb::handle rows, std::vector<int> own_numbers)
      : FileRows(rows),
        rows_(hold(rows)),
        source_(source_in(rows.attr("data"))),
        own_numbers_(std::move(own_numbers)) {}

  void read(const Wanted& wanted, Cursor& cursor, Datum& out) const override {
    const int column = own_numbers_[wanted.column];
    column < 0 ? out.set_null()
               : source_->read({wanted.record, column, wanted.max_bytes}, cursor, out);
  }

 private:
  Held rows_;
  const Source* source_;
  std::vector<int> own_numbers_;
};

// A column is fetched when it is first read.
class SampledRows final : public FileRows {
 public:
  SampledRows(nb::handle corpus, std::size_t columns)
      : FileRows(corpus.attr("sample")), corpus_(hold(corpus)), sources_(columns) {}

  void read(const Wanted& wanted, Cursor& cursor, Datum& out) const override {
    std::atomic<const Source*>& source = sources_[wanted.column];
    if (source == nullptr)
      call_python(
          [&] { source = source_in(nb::handle(corpus_.get()).attr("sample_of")(wanted.column)); });
    source.load()->read({wanted.record, 0, wanted.max_bytes}, cursor, out);
  }

 private:
  Held corpus_;
  mutable std::vector<std::atomic<const Source*>> sources_;
};

// It opens its file in the background, since a lane opens many runs at once.
class PythonRun final : public RunReader {
 public:
  PythonRun(const std::function<nb::object()>& open, const RunPosition& position,
            std::vector<int> own_numbers)
      : RunReader(position),
        opened_(post_python([open, run = run_] { *run = hold(open()); })),
        own_numbers_(std::move(own_numbers)) {}

  std::shared_ptr<const Chunk> next() override {
    if (opened_.valid()) wait_until_open();
    std::shared_ptr<const Chunk> chunk;
    call_python([&] {
      const nb::handle run(run_->get());
      chunk = std::make_shared<DecodedRows>(run.attr("next")(), own_numbers_);
      has_ended_ = nb::cast<bool>(run.attr("has_ended"));
      storage_seconds_ = opening_seconds_ + nb::cast<double>(run.attr("reader").attr("seconds"));
    });
    position_.records += chunk->size();
    return chunk;
  }

 private:
  void wait_until_open() {
    const double start = seconds_now();
    while (opened_.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready)
      WhileWaiting::call();
    opened_.get();
    opening_seconds_ = seconds_now() - start;
  }

  std::shared_ptr<Held> run_ = std::make_shared<Held>();
  std::future<void> opened_;
  std::vector<int> own_numbers_;
  double opening_seconds_ = 0;
};

// What Python reads a run's file through.
struct Fetcher {
  std::shared_ptr<const RemoteObject> object;
  FetchOptions options;
};

class PythonCorpus final : public Corpus {
 public:
  PythonCorpus(const Files& files, nb::handle read) : objects_(files.objects) {
    StoredShards shards;
    for (std::size_t number = 0; number < files.paths.size(); ++number)
      shards.push_back(files.open(number, FileShard::Keep::kClosed));
    describe(files, shards);
    facts_.options = facts_.summary.format;
    call_python([&] { take_facts(read(facts_.summary.format, std::move(shards))); });
    finish();
  }

  std::unique_ptr<RunReader> open(const Run& run, const RunPosition& position,
                                  const Reading& reading) const override {
    std::vector<std::string> names;
    std::vector<int> own_numbers;
    for (const Column& column : facts_.summary.columns) {
      const bool is_used = reading.columns[own_numbers.size()];
      own_numbers.push_back(is_used ? static_cast<int>(names.size()) : -1);
      if (is_used) names.push_back(column.name);
    }
    std::optional<Fetcher> fetcher;
    if (!objects_.empty()) fetcher = {objects_[run.file], reading.fetch};
    const auto open_run = [corpus = corpus_, run, position, names, fetcher] {
      return nb::handle(corpus.get())
          .attr("open")(run.file, run.range.offset, run.range.end(), position.records, names,
                        std::optional(fetcher));
    };
    return std::make_unique<PythonRun>(open_run, position, std::move(own_numbers));
  }

 private:
  void take_facts(const nb::object& corpus) {
    using SegmentNumbers = std::array<std::int64_t, 5>;
    corpus_ = hold(corpus);
    facts_.summary.columns = source_in(corpus.attr("header"))->summary().columns;
    for (const auto& [file, begin, end, runs, weight] :
         nb::cast<std::vector<SegmentNumbers>>(corpus.attr("segments")))
      facts_.segments.push_back({file, {begin, end - begin}, runs, weight});
    facts_.sample = {std::make_shared<SampledRows>(corpus, facts_.summary.columns.size())};
    facts_.least_chunk = nb::cast<std::int64_t>(corpus.attr("least_chunk"));
  }

  RemoteObjects objects_;
  Held corpus_;
};

}  // namespace

std::shared_ptr<const Corpus> python_corpus(const Files& files, nb::handle read) {
  return std::make_shared<PythonCorpus>(files, read);
}

void bind_python_corpus(nb::module_& module) {
  using Ranges = std::vector<std::pair<std::int64_t, std::int64_t>>;
  module.def("worded_for_streams", worded_for_streams);
  nb::class_<PiecewiseShard>(module, "Pieces")
      .def("read", read_bytes<PiecewiseShard>)
      .def("go_to", [](const PiecewiseShard& pieces, std::int64_t offset) {
        run_without_gil([&] { pieces.go_to(offset); });
      });
  nb::class_<Fetcher>(module, "Fetcher")
      .def("start", [](const Fetcher& fetcher, const Ranges& given, int side_by_side) {
        std::vector<ByteRange> ranges;
        for (const auto& [begin, end] : given) ranges.push_back({begin, end - begin});
        auto pieces =
            std::make_unique<PiecewiseShard>(fetcher.object, ranges, fetcher.options, side_by_side);
        run_without_gil([&] { pieces->go_to(0); });
        return pieces;
      });
}

}  // namespace infeed::python
