#include "loader/row_maker.h"

#include <algorithm>
#include <map>

#include "base/fail.h"
#include "base/words.h"

namespace infeed {

RowMaker::RowMaker(const LoaderConfig& config) : config_(config) {
  for (const StepShape& step : config.step_shapes()) {
    std::vector<std::size_t>& sizes = row_bytes_.emplace_back();
    for (const RowSpec& output : config.outputs)
      sizes.push_back(output.in_bucket(config.bucket_shape(step.bucket)).bytes());
  }
  std::vector<std::vector<StagedColumn*>> remote(config.parts.size());
  bool has_remote = false;
  for (const LoaderPart& given : config.parts) {
    for (const auto& column : parts_.emplace_back(make_part(given)).columns) {
      columns_.push_back(column.get());
      if (column->is_remote()) remote[parts_.size() - 1].push_back(column.get());
      has_remote = has_remote || column->is_remote();
    }
  }
  if (has_remote) lookahead_ = std::make_unique<Lookahead>(*config.sampler, std::move(remote));
}

RowMaker::Part RowMaker::make_part(const LoaderPart& given) const {
  const StagingOptions options{
      .size = config_.options.stage_bytes,
      .folder = config_.options.stage_dir,
      .reserved_bytes = config_.buffer_bytes(),
      .ranks = config_.own.ranks(),
      .registration = {.rank = config_.own.rank, .world_size = config_.own.world_size},
      .is_streamed = given.data.table().summary().streamed};
  given.data.table().rows().source->verify();
  Part part;
  part.is_packed = given.is_packed();
  std::map<std::string, StagedColumn*> by_name;
  for (std::size_t output = 0; const auto& writer : given.writers) {
    Task& task = part.tasks.emplace_back(
        Task{writer.get(), nullptr, std::exchange(output, output + writer->outputs().size())});
    auto& sides = part.side_columns.emplace_back();
    StagingOptions of_side = options;  // Every rank draws from all of such a data set.
    of_side.is_streamed = false;
    for (const StagedKind& side : writer->side_kinds())
      sides.push_back(std::make_unique<StagedColumn>(side, of_side));
    task.side_columns = sides;
    const std::optional<StagedKind>& kind = writer->staged_kind();
    if (!kind) continue;
    // Without an identity, the name does not tell columns apart.
    StagedColumn*& shared = by_name[kind->name()];
    if (shared == nullptr || !shared->is_stageable())
      shared = part.columns.emplace_back(std::make_unique<StagedColumn>(*kind, options)).get();
    task.column = shared;
  }
  sort_by_dependencies(part.tasks);
  return part;
}

void RowMaker::sort_by_dependencies(std::vector<Task>& tasks) {
  for (auto waiting = tasks.begin(); waiting != tasks.end();) {
    const std::vector<Task> sorted(tasks.begin(), waiting);
    waiting = std::stable_partition(waiting, tasks.end(), [&](const Task& task) {
      return std::ranges::all_of(task.writer->dependencies(), [&](const FieldWriter* needed) {
        return std::ranges::count(sorted, needed, &Task::writer) != 0;
      });
    });
  }
}

RowMaker::Scratch::Part RowMaker::make_scratch(const std::vector<Task>& tasks) {
  Scratch::Part scratch;
  for (const Task& task : tasks) {
    std::vector<FieldScratch*>& found = scratch.dependencies.emplace_back();
    for (const FieldWriter* needed : task.writer->dependencies())
      found.push_back(
          scratch.fields[std::ranges::find(tasks, needed, &Task::writer) - tasks.begin()].get());
    scratch.fields.push_back(task.writer->make_scratch());
  }
  return scratch;
}

void RowMaker::make(WorkItem& item, Scratch& scratch) {
  try {
    while (scratch.parts.size() < parts_.size())
      scratch.parts.push_back(make_scratch(parts_[scratch.parts.size()].tasks));
    scratch.plan.clear();
    scratch.bucket = config_.bucket_shape(item.bucket);
    if (item.oldest_step) config_.sampler->release_before(*item.oldest_step);
    config_.sampler->plan(item.step, item.next, item.end, scratch.plan);
    if (config_.has_streams) {
      scratch.workspace.log.lap(Activity::kRead, -1);
      scratch.workspace.cursor.borrowed_seconds += scratch.plan.computing_seconds;
    }
    list_samples(scratch);
    make_planned_rows(item, scratch);
  } catch (...) {
    item.failure = std::current_exception();
  }
}

void RowMaker::list_samples(Scratch& scratch) const {
  scratch.samples.resize(parts_.size());
  for (std::vector<SampleRef>& samples : scratch.samples) samples.clear();
  scratch.sample_numbers.clear();
  for (const Piece& piece : scratch.plan.pieces()) {
    std::vector<SampleRef>& samples = scratch.samples[piece.dataset];
    scratch.sample_numbers.push_back(samples.size());
    samples.push_back(scratch.workspace.cursor.new_sample(piece.record, piece.key));
  }
  for (std::size_t part = 0; part < parts_.size(); ++part) {
    for (const auto& column : parts_[part].columns) column->prefetch(scratch.samples[part]);
  }
}

void RowMaker::make_planned_rows(WorkItem& item, Scratch& scratch) {
  auto& [first, second] = scratch.rows;
  const std::span<const PlannedRow> rows = scratch.plan.rows();
  for (std::size_t number = 0; number < rows.size(); ++number) {
    const std::optional<std::uint64_t>& mix_key = rows[number].mix_key;
    const bool counts = make_row(rows[number], item, first, scratch);
    if (!config_.mixer) continue;
    if (mix_key && make_row(rows[++number], item, second, scratch) && counts) {
      config_.mixer->mix(first, second, scratch.bucket, *mix_key);
      continue;
    }
    config_.mixer->leave_unmixed(first);
    if (mix_key) config_.mixer->leave_unmixed(second);
  }
}

bool RowMaker::make_row(const PlannedRow& row, WorkItem& item, RowBuffers& out, Scratch& scratch) {
  const bool own = row.index != PlannedRow::kPartnerOnly;
  const std::vector<std::size_t>& row_bytes = row_bytes_[item.bucket];
  out.resize(row_bytes.size());
  scratch.partner_row.resize(out.size());
  for (std::size_t k = 0; k < out.size(); ++k) {
    out[k] = own ? item.tensors[k].memory.get() + row_bytes[k] * row.index
                 : scratch.partner_row[k].resize(row_bytes[k]);
  }
  Cursor& cursor = scratch.workspace.cursor;
  const std::span<const Piece> pieces = scratch.plan.pieces_of(row);
  const int part = pieces.front().dataset;
  cursor.samples =
      std::span(scratch.samples[part]).subspan(scratch.sample_numbers[row.first_piece]);
  cursor.oldest_serial = cursor.samples.front().serial;
  std::vector<RecordNotice>& notices = scratch.workspace.notices;
  const std::size_t earlier_notices = notices.size();
  const std::optional<std::string> cause = try_to_write(pieces, row.valid, out, scratch);

  if (cause && row.valid && own)
    item.skipped.emplace_back(config_.table(part), pieces.front().record, *cause, part);
  for (std::int64_t attempt = 0; cause; ++attempt) {
    const std::optional<Piece> replacement = config_.sampler->replacement(row.position, attempt);
    if (!replacement) {
      const Table& table = config_.table(part);
      fail<DataError>("{}: {}. None of the {} is valid, so there is none to skip to.",
                      table.location(pieces.front().record), *cause,
                      table.summary().streamed ? "records around it"
                                               : "data set's " + counted(table.size(), "record"));
    }
    scratch.replacement.clear();
    scratch.replacement.add_row(row.index, row.position);
    scratch.replacement.add_drawn(*replacement);
    const std::span<const Piece> others = scratch.replacement.pieces();
    const SampleRef sample = cursor.new_sample(others[0].record, others[0].key);
    cursor.samples = {&sample, 1};
    if (!try_to_write(others, false, out, scratch)) break;
  }
  for (RecordNotice& notice : std::span(notices).subspan(earlier_notices)) notice.part = part;
  item.next += own ? 1 : 0;
  return row.valid && !cause;
}

std::optional<std::string> RowMaker::try_to_write(std::span<const Piece> pieces, bool valid,
                                                  const RowBuffers& out, Scratch& scratch) {
  const int part = pieces.front().dataset;
  const std::vector<Task>& tasks = parts_[part].tasks;
  const Scratch::Part& own = scratch.parts[part];
  const auto write = [&]() -> std::optional<std::string> {
    try {
      for (std::size_t i = 0; i < tasks.size(); ++i) {
        const auto& [writer, column, first_output, sides] = tasks[i];
        writer->write({pieces, valid, std::span(out).subspan(first_output), column,
                       own.fields[i].get(), own.dependencies[i], scratch.bucket, sides},
                      scratch.workspace);
      }
      if (config_.mixer) config_.mixer->check(out);
      return std::nullopt;
    } catch (const MisfitError&) {
      throw;
    } catch (const SkippedError& error) {
      return error.what();
    } catch (const DataError& error) {
      if (config_.options.on_error != OnError::kSkip) throw;
      return error.what();
    }
  };
  return parts_[part].is_packed ? write() : config_.table(part).at(pieces.front().record, write);
}

void RowMaker::set_host_share(double share) {
  for (StagedColumn* column : columns_) column->set_host_share(share);
}

StagedTotals RowMaker::staged() const {
  StagedTotals all;
  for (const Part& part : parts_) {
    std::int64_t records = 0;
    for (const auto& column : part.columns) {
      const StagedTotals totals = column->totals();
      // Some columns may never be staged, such as those that a user's code computes.
      if (totals.records > 0 && (records == 0 || totals.records < records))
        records = totals.records;
      all = {all.records, all.bytes + totals.bytes, all.possible || totals.possible,
             all.costly || totals.costly, all.full || totals.full};
    }
    all.records += records;
  }
  return all;
}

std::optional<std::string> RowMaker::stage_file_trouble() const {
  for (StagedColumn* column : columns_) {
    if (auto trouble = column->stage_file_trouble()) return trouble;
  }
  return std::nullopt;
}

}  // namespace infeed
