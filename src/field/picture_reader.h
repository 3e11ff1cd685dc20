#pragma once

#include <functional>
#include <optional>
#include <string>

#include "field/field.h"
#include "image/picture.h"

namespace infeed {

struct OpenedPicture {
  image::Decoder decoder;
  image::Picture picture;  // After a row, its geometry is what the transforms did in that row.
  Datum value;             // If it was read outside a row.
  ByteBuffer entry;        // If that came from a stage file, or is being indexed.
  std::optional<image::StagedImage> whole;  // Unless it is decoded only as far as it is drawn.
};

// What images and masks share: the way from a record, through the staging area, to a picture.
class PictureReader {
 public:
  using Decode =
      std::function<const image::ImageHeader&(const ColumnView&, Datum&, image::Decoder&)>;

  enum class Need {
    kOneDraw,  // Before the workspace is used again.
    kWhole,    // For the rest of the row.
  };

  // Of the field it uses the column, the root and the suffix. `recipe` names all that shapes an
  // entry.
  PictureReader(const Table& table, const Image& field, const image::PictureOptions& options,
                const std::string& recipe, Decode decode);

  const ColumnView& column() const { return column_; }
  const image::PictureOptions& options() const { return options_; }

  // None for arrays of bytes in memory, which are as quick to use as any entry.
  const std::optional<StagedKind>& staged_kind() const { return staged_kind_; }

  // Straight from the source.
  void open(std::int64_t record, Cursor& cursor, Need need, OpenedPicture& opened) const;

  // Opens the row's picture and calls `use`. What either throws has the name of the file.
  void read(const WriteContext& context, Need need, Workspace& workspace, OpenedPicture& opened,
            const std::function<void()>& use) const;

 private:
  void open_decoded(const image::ImageHeader& header, Need need, OpenedPicture& opened) const;
  void open_staged(const WriteContext& context, const Fetched& fetched, Need need,
                   Workspace& workspace, OpenedPicture& opened) const;

  ColumnView column_;
  image::PictureOptions options_;
  Decode decode_;
  std::optional<StagedKind> staged_kind_;
  std::optional<ColumnView> names_;  // Of the files, if it has a root.
};

}  // namespace infeed
