#include "field/notice.h"

namespace infeed {

std::string_view describe(Notice notice) {
  switch (notice) {
    case Notice::kTruncated:
      return "its text is longer than Text's max_length, and is cut. stats().truncated counts such "
             "records";
    case Notice::kRotationIgnored:
      return "the photo's EXIF data says to turn it, but it is read as it is stored. Pass "
             "Image(exif=True) to turn such photos upright, or exif=False to keep them as they are";
    case Notice::kMaskNotTurned:
      return "the photo is turned upright by its EXIF data, but its mask is not. Pass "
             "Mask(drawn_on='stored') to turn that too, or 'upright' if it is right as it is";
    case Notice::kMorePages:
      return "the TIFF has several pages, and only the first is read. If they are bands, read the "
             "file in an Apply field";
    case Notice::kDecimalComma:
      return "a comma in it is read as the start of a fraction, so that 8,20 is 8.2. If that is "
             "right, give open() decimal=','. Write a list as [8, 20]";
    case Notice::kNoLoss:
      return "none of its tokens carries loss, and a batch of only such rows has a loss of NaN. "
             "stats().rows_without_loss counts them";
    case Notice::kClampedBoxes:
      return "one of its boxes reaches a little past the photo, and is clamped. "
             "stats().clamped_boxes counts them";
    case Notice::kEmptyBoxes:
      return "one of its boxes has no area, and is dropped. stats().empty_boxes counts them";
    case Notice::kExcessBoxes:
      return "it has more boxes than max_boxes, and the last are left out. Raise "
             "Boxes(max_boxes=...). stats().excess_boxes counts them";
    case Notice::kClipTruncated:
      return "its clip is longer than Audio's seconds, and is cut. stats().truncated counts such "
             "records";
    case Notice::kOverstatedDuration:
      return "the manifest gives it a longer duration than it has, so it is read to its end. "
             "stats().overstated_durations counts such records";
    case Notice::kUnderstatedDuration:
      return "the manifest gives it a shorter duration than it has, so its end is cut off. Correct "
             "the duration, or add an offset of 0 if that is meant. stats().truncated counts such "
             "records";
    case Notice::kRounded: break;
  }
  return "it has a whole number that the Array's floats cannot hold exactly. Give Array a dtype, "
         "or read that column in an Array of its own";
}

}  // namespace infeed
