#include "field/picture_writer.h"

#include "base/fail.h"
#include "dataset/first_present.h"
#include "field/values.h"

namespace infeed {

PictureWriter::PictureWriter(const Table& table, const Image& field,
                             const image::PictureOptions& options)
    : column_(image_column(
          table, field, options.channels == image::PictureOptions::kOwnPlanes ? "Mask" : "Image")),
      options_(options),
      names_(field.root ? std::optional(column_for_field(table, field.column, "")) : std::nullopt),
      warns_of_exif_(field.warn_of_exif && !field.exif) {}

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
  const auto warn_and_draw = [&] {
    const image::ImageHeader& header = scratch.picture.header();
    if (warns_of_exif_ && header.orientation > 1 && (header.flags & image::ImageHeader::kTiff) == 0)
      workspace.notices.push_back({Notice::kRotationIgnored, record});
    if ((header.flags & image::ImageHeader::kMorePages) != 0)
      workspace.notices.push_back({Notice::kMorePages, record});
    draw(context, scratch.picture);
  };
  if (context.staged == nullptr) {
    open(record, workspace.cursor, workspace.values_of(1)[0], scratch);
    return warn_and_draw();
  }
  const Fetched fetched = context.staged->fetch(record, options_.limits.max_bytes, workspace);
  try {
    open_staged(context, fetched, workspace, scratch);
    if (scratch.picture.header().may_be_misread())
      open(record, workspace.cursor, workspace.values[0], scratch);
    warn_and_draw();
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
  image::StagedImage decoded(fetched.entry.bytes);
  double decode_seconds = 0;
  if (fetched.entry.kind == EntryKind::kSource) {
    const image::ImageHeader& header = decode(workspace.values[0], scratch.decoder);
    if (context.staged->is_stageable()) ++log.totals.misses;
    if (!fetched.wants_entry) return scratch.picture.open(scratch.decoder, header, options_);
    decoded = scratch.decoder.whole();
    decode_seconds = log.lap(Activity::kDecode, record);
  }
  if (fetched.wants_entry) {
    const bool encoded =
        workspace.values[0].kind == Datum::Kind::kBytes;  // Only that can be kept as it is.
    context.staged->offer(
        record,
        encoded ? fetched : Fetched{{EntryKind::kDecoded, fetched.entry.version, decoded.bytes()}},
        decoded.bytes(), read_seconds, decode_seconds);
    log.lap(Activity::kStage, record);
  }
  scratch.picture.open(decoded, options_);
}

}  // namespace infeed
