#include "loader/row_maker.h"

#include <algorithm>
#include <map>

#include "base/fail.h"
#include "base/words.h"

namespace infeed {

RowMaker::RowMaker(const LoaderConfig& config) : config_(config) {
  const StagingOptions options{
      .size = config.options.stage_bytes,
      .folder = config.options.stage_dir,
      .reserved_bytes = config.buffer_bytes(),
      .ranks = config.own.ranks(),
      .registration = {.rank = config.own.rank, .world_size = config.own.world_size}};
  config.table().rows().source->verify();
  for (const RowSpec& output : config.outputs) row_bytes_.push_back(output.bytes());
  std::map<std::string, StagedColumn*> by_name;
  for (std::size_t output = 0; const auto& writer : config.writers) {
    Task& task = tasks_.emplace_back(
        Task{writer.get(), nullptr, std::exchange(output, output + writer->outputs().size())});
    const std::optional<StagedKind>& kind = writer->staged_kind();
    if (!kind) continue;
    StagedColumn*& shared = by_name[kind->name()];
    if (shared == nullptr)
      shared = columns_.emplace_back(std::make_unique<StagedColumn>(*kind, options)).get();
    task.column = shared;
  }
  sort_tasks_by_dependencies();
  std::vector<StagedColumn*> remote;
  for (const auto& column : columns_) {
    if (column->is_remote()) remote.push_back(column.get());
  }
  if (!remote.empty()) lookahead_ = std::make_unique<Lookahead>(*config.sampler, std::move(remote));
}

void RowMaker::sort_tasks_by_dependencies() {
  for (auto waiting = tasks_.begin(); waiting != tasks_.end();) {
    const std::vector<Task> sorted(tasks_.begin(), waiting);
    waiting = std::stable_partition(waiting, tasks_.end(), [&](const Task& task) {
      return std::ranges::all_of(task.writer->dependencies(), [&](const FieldWriter* needed) {
        return std::ranges::count(sorted, needed, &Task::writer) != 0;
      });
    });
  }
}

void RowMaker::make_field_scratch(Scratch& scratch) const {
  std::vector<std::unique_ptr<FieldScratch>> fields;
  scratch.dependencies.clear();
  for (const Task& task : tasks_) {
    std::vector<FieldScratch*>& found = scratch.dependencies.emplace_back();
    for (const FieldWriter* needed : task.writer->dependencies())
      found.push_back(
          fields[std::ranges::find(tasks_, needed, &Task::writer) - tasks_.begin()].get());
    fields.push_back(task.writer->make_scratch());
  }
  scratch.fields = std::move(fields);
}

void RowMaker::make(WorkItem& item, Scratch& scratch) {
  try {
    if (scratch.fields.empty()) make_field_scratch(scratch);
    scratch.plan.clear();
    config_.sampler->plan(item.step, item.next, item.end, scratch.plan);
    scratch.samples.clear();
    for (const Piece& piece : scratch.plan.pieces())
      scratch.samples.push_back(scratch.workspace.cursor.new_sample(piece.record, piece.key));
    for (const auto& column : columns_) column->prefetch(scratch.samples);
    make_planned_rows(item, scratch);
  } catch (...) {
    item.failure = std::current_exception();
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
      config_.mixer->mix(first, second, *mix_key);
      continue;
    }
    config_.mixer->leave_unmixed(first);
    if (mix_key) config_.mixer->leave_unmixed(second);
  }
}

bool RowMaker::make_row(const PlannedRow& row, WorkItem& item, RowBuffers& out, Scratch& scratch) {
  const bool own = row.index != PlannedRow::kPartnerOnly;
  out.resize(row_bytes_.size());
  scratch.partner_row.resize(out.size());
  for (std::size_t k = 0; k < out.size(); ++k) {
    out[k] = own ? item.tensors[k].memory.get() + row_bytes_[k] * row.index
                 : scratch.partner_row[k].resize(row_bytes_[k]);
  }
  Cursor& cursor = scratch.workspace.cursor;
  cursor.samples = std::span(scratch.samples).subspan(row.first_piece);
  cursor.oldest_serial = cursor.samples.front().serial;
  const std::int64_t record = cursor.samples.front().record;
  const std::optional<std::string> cause =
      try_to_write(scratch.plan.pieces_of(row), row.valid, out, scratch);

  const Table& table = config_.table();
  if (cause && row.valid && own) item.skipped.push_back({record, table.path(record), *cause});
  for (std::int64_t attempt = 0; cause; ++attempt) {
    const std::optional<Piece> replacement = config_.sampler->replacement(row.position, attempt);
    if (!replacement) {
      fail<DataError>("{}: {}. None of the data set's {} is valid, so there is none to skip to.",
                      table.location(record), *cause, counted(table.size(), "record"));
    }
    const SampleRef sample = cursor.new_sample(replacement->record, replacement->key);
    cursor.samples = {&sample, 1};
    if (!try_to_write({&*replacement, 1}, false, out, scratch)) break;
  }
  item.next += own ? 1 : 0;
  return row.valid && !cause;
}

std::optional<std::string> RowMaker::try_to_write(std::span<const Piece> pieces, bool valid,
                                                  const RowBuffers& out, Scratch& scratch) {
  return config_.table().at(pieces.front().record, [&]() -> std::optional<std::string> {
    try {
      for (std::size_t i = 0; i < tasks_.size(); ++i) {
        const auto& [writer, column, first_output] = tasks_[i];
        writer->write({pieces, valid, std::span(out).subspan(first_output), column,
                       scratch.fields[i].get(), scratch.dependencies[i]},
                      scratch.workspace);
      }
      if (config_.mixer) config_.mixer->check(out);
      return std::nullopt;
    } catch (const MisfitError&) {
      throw;
    } catch (const DataError& error) {
      if (config_.options.on_error != OnError::kSkip) throw;
      return error.what();
    }
  });
}

void RowMaker::set_host_share(double share) {
  for (const auto& column : columns_) column->set_host_share(share);
}

StagedTotals RowMaker::staged() const {
  StagedTotals all;
  for (const auto& column : columns_) {
    const StagedTotals totals = column->totals();
    // Some columns may never be staged, such as those that a user's code computes.
    const bool counts = totals.records > 0 && (all.records == 0 || totals.records < all.records);
    all = {counts ? totals.records : all.records, all.bytes + totals.bytes,
           all.possible || totals.possible, all.costly || totals.costly, all.full || totals.full};
  }
  return all;
}

std::optional<std::string> RowMaker::stage_file_trouble() const {
  for (const auto& column : columns_) {
    if (auto trouble = column->stage_file_trouble()) return trouble;
  }
  return std::nullopt;
}

}  // namespace infeed
