#include "field/image_writer.h"

#include <utility>

#include "base/fail.h"
#include "field/values.h"

namespace infeed {
namespace {

using image::Size;

std::string describe_misfit(Size size, Size first) {
  return fmt::format(
      "the image comes out {} high and {} wide, but the first one {} high and {} wide, and a batch "
      "needs one size. End the transforms with Resize((height, width)) or a crop",
      size.height, size.width, first.height, first.width);
}

PictureReader::Decode image_decoding(const ImageLimits& limits) {
  return [limits](const ColumnView& column, Datum& value,
                  image::Decoder& decoder) -> const image::ImageHeader& {
    return open_image(column, value, limits, decoder);
  };
}

}  // namespace

ImageWriter::ImageWriter(const Table& table, const Image& field, const Options& options)
    : ImageWriter(table, field, options, image::Chain(field)) {}

ImageWriter::ImageWriter(const Table& table, const Image& field, const Options& options,
                         image::Chain chain)
    : reader_(table, field, chain.picture_options(), "image", image_decoding(field.limits)),
      companions_(options.companions),
      ordinal_(options.ordinal),
      decodes_(options.decoded_by == nullptr),
      views_(options.views * std::max(chain.traits().crops, 1)),
      warns_of_exif_(field.warn_of_exif && !field.exif) {
  for (const Size bucket : options.buckets) chains_.emplace_back(field, bucket);
  if (chains_.empty()) chains_.push_back(std::move(chain));
  const image::Chain& first = chains_[0];
  bool has_boxes = false;
  for (const auto& companion : companions_) {
    companion->check(traits());
    dependencies_.push_back(companion.get());
    has_boxes = has_boxes || companion->outputs()[0].role == Role::kBoxes;
  }
  if (!traits().needs_boxes.empty() && !has_boxes)
    fail<ConfigError>("{} looks at the image's boxes. Add a Boxes field that is like it.",
                      traits().needs_boxes);
  first.check_for_batches();
  if (decodes_) {
    staged_kind_ = reader_.staged_kind();
  } else {
    dependencies_.push_back(options.decoded_by);
  }

  const std::optional<Size> fixed = first.fixed_size();
  RowSpec output{.dtype = first.format().dtype,
                 .shape = first.shape_of(fixed ? *fixed : size_of_first_images(table)),
                 .role = Role::kImage,
                 .format = first.format()};
  output.height_axis = output.shape.size() - (field.layout == Layout::kNchw ? 2 : 3);
  output.takes_bucket_size = !options.buckets.empty();
  outputs_ = {std::move(output)};
  for (const auto& companion : companions_) companion->fit_to(table, *this);
}

RowSpec ImageWriter::spec_like(DType dtype, std::optional<int> channels) const {
  const Layout layout = outputs_[0].format.layout;
  RowSpec spec{.dtype = dtype,
               .shape = {size().height, size().width},
               .format = {dtype, layout, channels.value_or(1)}};
  spec.height_axis = channels && layout == Layout::kNchw ? 1 : 0;
  spec.takes_bucket_size = outputs_[0].takes_bucket_size;
  if (channels)
    spec.shape.insert(layout == Layout::kNchw ? spec.shape.begin() : spec.shape.end(), *channels);
  return spec;
}

void ImageWriter::write(const WriteContext& context, Workspace& workspace) const {
  auto& scratch = static_cast<ImageScratch&>(*context.scratch);
  if (!decodes_) {
    const auto& first = static_cast<ImageScratch&>(*context.dependencies.back());
    scratch.whole = first.whole;
    scratch.strips = first.strips;
    scratch.picture.open(scratch.whole.value(), reader_.options(), scratch.strips);
    draw(context, scratch, workspace);
    workspace.log.lap(Activity::kMake, context.record());
    return;
  }
  const auto need = views_ > 1 ? PictureReader::Need::kWhole : PictureReader::Need::kOneDraw;
  reader_.read(context, need, workspace, scratch, [&] {
    scratch.strips = image::StripCache::pays_for(scratch.picture.header(), views_)
                         ? &scratch.own_strips
                         : nullptr;
    if (scratch.strips != nullptr) {
      scratch.strips->reset(scratch.picture.header());
      scratch.picture.open(scratch.whole.value(), reader_.options(), scratch.strips);
    }
    draw(context, scratch, workspace);
  });
}

void ImageWriter::transform(const image::Chain& chain, std::uint64_t key,
                            std::span<FieldScratch* const> companions,
                            image::Picture& picture) const {
  for (FieldScratch* companion : companions)
    static_cast<CompanionScratch*>(companion)->join(picture);
  Random random(make_key(key, ordinal_));
  chain.apply(picture, random);
}

void ImageWriter::draw(const WriteContext& context, ImageScratch& scratch,
                       Workspace& workspace) const {
  image::Picture& picture = scratch.picture;
  const image::ImageHeader& header = picture.header();
  if (warns_of_exif_ && header.orientation > 1 && (header.flags & image::ImageHeader::kTiff) == 0)
    workspace.notices.push_back({Notice::kRotationIgnored, context.record()});
  if ((header.flags & image::ImageHeader::kMorePages) != 0)
    workspace.notices.push_back({Notice::kMorePages, context.record()});

  constexpr std::size_t kLeastBytesToBypassCache = 1 << 16;
  const Size wanted = outputs_[0].picture_size(context.bucket);
  const image::Chain& chain = chains_.size() == 1
                                  ? chains_[0]
                                  : *std::ranges::find(chains_, wanted, &image::Chain::fixed_size);
  const auto companions = context.dependencies.first(companions_.size());
  const std::size_t bytes =
      size_of(chain.format().dtype) * chain.format().channels * wanted.height * wanted.width;
  image::OutputFormat format = chain.format();
  format.bypasses_cache = bytes >= kLeastBytesToBypassCache;
  for (int crop = 0; crop < std::max(traits().crops, 1); ++crop) {
    if (crop > 0) picture.open(scratch.whole.value(), reader_.options(), scratch.strips);
    picture.use() = {context.record(), crop};
    transform(chain, context.pieces.front().key, companions, picture);
    if (picture.size() != wanted) throw MisfitError(describe_misfit(picture.size(), wanted));
    picture.write(format, context.out[0] + crop * bytes);
  }
  for (FieldScratch* companion : companions)
    static_cast<CompanionScratch*>(companion)->finish(picture, workspace);
}

// Those after them are checked at their steps.
Size ImageWriter::size_of_first_images(const Table& table) const {
  int left = 16;
  const auto opened = std::make_unique<OpenedPicture>();
  image::Picture& picture = opened->picture;
  std::vector<std::unique_ptr<FieldScratch>> owned;
  std::vector<FieldScratch*> companions;
  companions.reserve(companions_.size());
  for (const auto& companion : companions_)
    companions.push_back(owned.emplace_back(companion->make_scratch()).get());
  std::optional<std::pair<Size, Size>> first;  // Before and after the transforms.
  std::optional<std::int64_t> misfit;
  table.probe([&](std::int64_t record, Cursor& cursor) {
    const bool needs_companions = traits().has_joint_code || !traits().needs_boxes.empty();
    for (std::size_t i = 0; needs_companions && i < companions.size(); ++i)
      companions_[i]->open(record, cursor, *companions[i]);
    reader_.open(record, cursor, PictureReader::Need::kOneDraw, *opened);
    if (const Size before = picture.size(); !first || before != first->first) {
      picture.use() = {record, 0};
      transform(chains_[0], 0,
                std::span(companions).first(needs_companions ? companions.size() : 0), picture);
      if (!first) first.emplace(before, picture.size());
      if (picture.size() != first->second) misfit = record;
    }
    return misfit || --left == 0;
  });
  if (misfit)
    fail<ConfigError>("{}: {}.", table.location(*misfit),
                      describe_misfit(picture.size(), first->second));
  return first.value().second;
}

}  // namespace infeed
