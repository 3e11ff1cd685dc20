#include "field/picture_writer.h"

#include "base/fail.h"
#include "field/values.h"

namespace infeed {

PictureWriter::PictureWriter(const Table& table, const Image& field,
                             const image::PictureOptions& options)
    : column_(image_column(
          table, field, options.channels == image::PictureOptions::kOwnPlanes ? "Mask" : "Image")),
      options_(options),
      names_(field.root ? std::optional(table.find_column(field.column, "")) : std::nullopt) {}

void PictureWriter::stage_as(const Table& table, const std::string& recipe) {
  Datum first;
  if (column_.source().summary().medium == Medium::kMemory) {
    table.probe([&](std::int64_t record, Cursor& cursor) {
      column_.read(record, cursor, first, options_.limits.max_bytes);
      return true;
    });
  }
  if (first.kind == Datum::Kind::kNumbers && first.dtype == DType::kUint8) return;
  // An entry does not tell the size of its file, so that limit is part of what shaped it.
  staged_kind_ = {
      {column_},
      fmt::format("{} {} {}", recipe, image::kStagedImageVersion, options_.limits.max_bytes)};
}

void PictureWriter::open(std::int64_t record, Cursor& cursor, Datum& value,
                         PictureScratch& scratch) const {
  column_.read(record, cursor, value, options_.limits.max_bytes);
  scratch.picture.open(scratch.decoder, decode(value, scratch.decoder), options_);
}

void PictureWriter::write(const WriteContext& context, Workspace& workspace) const {
  const std::int64_t record = context.record();
  auto& scratch = static_cast<PictureScratch&>(*context.scratch);
  if (context.staged == nullptr) {
    open(record, workspace.cursor, workspace.values_of(1)[0], scratch);
    return draw(context, scratch.picture);
  }
  const Fetched fetched = context.staged->fetch(record, options_.limits.max_bytes, workspace);
  try {
    open_staged(context, fetched, workspace, scratch);
    draw(context, scratch.picture);
  } catch (const DataError&) {
    if (!names_) throw;
    Datum name;
    names_->read(record, workspace.cursor, name);
    rethrow_with_prefix(fmt::format("{}: ", as_text(name.bytes)));
  }
  workspace.log.lap(Activity::kMake, record);
}

void PictureWriter::open_staged(const WriteContext& context, const Fetched& fetched,
                                Workspace& workspace, PictureScratch& scratch) const {
  const std::int64_t record = context.record();
  WorkLog& log = workspace.log;
  const double read_seconds = log.lap(Activity::kRead, record);
  const bool encoded =
      workspace.values[0].kind == Datum::Kind::kBytes;  // Only those can be kept as they are.
  image::StagedImage decoded(fetched.entry.bytes);
  double decode_seconds = 0;
  if (fetched.entry.kind == EntryKind::kSource) {
    const image::ImageHeader& header = decode(workspace.values[0], scratch.decoder);
    ++log.totals.misses;
    if (!fetched.wants_entry) return scratch.picture.open(scratch.decoder, header, options_);
    decoded = scratch.decoder.whole();
    decode_seconds = log.lap(Activity::kDecode, record);
  }
  if (fetched.wants_entry) {
    context.staged->offer(
        record,
        encoded ? fetched : Fetched{{EntryKind::kDecoded, fetched.entry.version, decoded.bytes()}},
        decoded.bytes(), read_seconds, decode_seconds);
    log.lap(Activity::kStage, record);
  }
  scratch.picture.open(decoded, options_);
}

}  // namespace infeed
