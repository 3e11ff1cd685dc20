#include "field/picture_reader.h"

#include "base/fail.h"
#include "dataset/first_present.h"
#include "field/values.h"
#include "image/jpeg/released_entries.h"

namespace infeed {

PictureReader::PictureReader(const Table& table, const Image& field,
                             const image::PictureOptions& options, const std::string& recipe,
                             Decode decode)
    : column_(image_column(
          table, field, options.channels == image::PictureOptions::kOwnPlanes ? "Mask" : "Image")),
      options_(options),
      decode_(std::move(decode)),
      names_(field.root ? std::optional(column_for_field(table, field.column, "")) : std::nullopt) {
  Datum first;
  if (column_.source().summary().medium == Medium::kMemory) {
    table.probe([&](std::int64_t record, Cursor& cursor) {
      column_.read(record, cursor, first, options_.limits.max_bytes);
      return true;
    });
  }
  if (first.kind == Datum::Kind::kNumbers && first.dtype == DType::kUint8) return;
  // An entry does not tell the size of its file, so that limit is part of what shaped it.
  // The recipe names the stage file, so its 1 stays, and `revision` counts the changes.
  staged_kind_ = {.columns = {column_},
                  .recipe = fmt::format("{} 1 {}", recipe, options_.limits.max_bytes),
                  .revision = image::kStagedImageRevision,
                  .upgrade = image::jpeg::upgrade_entry};
}

void PictureReader::open(std::int64_t record, Cursor& cursor, Need need,
                         OpenedPicture& opened) const {
  column_.read(record, cursor, opened.value, options_.limits.max_bytes);
  open_decoded(decode_(column_, opened.value, opened.decoder), need, opened);
}

void PictureReader::open_decoded(const image::ImageHeader& header, Need need,
                                 OpenedPicture& opened) const {
  opened.whole.reset();
  need == Need::kWhole ? opened.picture.open(opened.whole.emplace(opened.decoder.whole()), options_)
                       : opened.picture.open(opened.decoder, header, options_);
}

void PictureReader::read(const WriteContext& context, Need need, Workspace& workspace,
                         OpenedPicture& opened, const std::function<void()>& use) const {
  const std::int64_t record = context.record();
  if (context.staged == nullptr) {
    open(record, workspace.cursor, need, opened);
    return use();
  }
  const Fetched fetched = context.staged->fetch(record, options_.limits.max_bytes, workspace);
  try {
    open_staged(context, fetched, need, workspace, opened);
    if (opened.picture.header().may_be_misread()) open(record, workspace.cursor, need, opened);
    use();
  } catch (const DataError&) {
    if (!names_) throw;
    Datum name;
    names_->read(record, workspace.cursor, name);
    if (name.kind == Datum::Kind::kNumbers) throw;
    rethrow_with_prefix(fmt::format("{}: ", as_text(name.bytes)));
  }
  workspace.log.lap(Activity::kMake, record);
}

void PictureReader::open_staged(const WriteContext& context, const Fetched& fetched, Need need,
                                Workspace& workspace, OpenedPicture& opened) const {
  const std::int64_t record = context.record();
  WorkLog& log = workspace.log;
  const double read_seconds = log.lap(Activity::kRead, record);
  image::StagedImage decoded(fetched.entry.bytes);
  double decode_seconds = 0;
  if (fetched.entry.kind != EntryKind::kDecoded) {
    const image::ImageHeader& header =
        fetched.entry.kind == EntryKind::kIndexed
            ? opened.decoder.open_indexed(fetched.entry.bytes, options_.limits)
            : decode_(column_, workspace.values[0], opened.decoder);
    if (context.staged->is_stageable()) ++log.totals.misses;
    if (!fetched.wants_entry) return open_decoded(header, need, opened);
    decoded = opened.decoder.whole();
    decode_seconds = log.lap(Activity::kDecode, record);
  }
  if (fetched.wants_entry) {
    Offer offer{decoded.bytes(), read_seconds, decode_seconds,
                workspace.values[0].kind == Datum::Kind::kBytes};
    const auto indexed =
        fetched.entry.kind == EntryKind::kSource ? opened.decoder.indexed() : std::nullopt;
    if (indexed) {
      offer.indexed_bytes = indexed->size();
      offer.index = [&] {
        indexed->write(opened.entry);
        return opened.entry.view();
      };
    }
    context.staged->offer(record, fetched, offer);
    log.lap(Activity::kStage, record);
  }
  if (need == Need::kWhole && decoded.bytes().data() == workspace.decoded.data())
    std::swap(workspace.decoded, opened.entry);
  opened.picture.open(opened.whole.emplace(decoded), options_);
}

}  // namespace infeed
