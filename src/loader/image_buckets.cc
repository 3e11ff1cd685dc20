#include "loader/image_buckets.h"

#include <algorithm>

#include "base/fail.h"
#include "field/image_writer.h"
#include "loader/measure_records.h"

namespace infeed {
namespace {

using transforms::Size;

double aspect_of(Size size) { return 1.0 * size.width / size.height; }
double area_of(Size size) { return 1.0 * size.width * size.height; }
double factor_between(double one, double other) { return std::max(one / other, other / one); }

// A bad record counts as a square.
std::vector<Size> sizes_of_photos(const Table& table, const PictureReader& reader,
                                  const std::function<void()>& on_wait) {
  const auto make_measure = [&]() -> Measure {
    return
        [&reader, opened = std::make_shared<OpenedPicture>()](std::int64_t record, Cursor& cursor) {
          reader.open(record, cursor, PictureReader::Need::kOneDraw, *opened);
          return std::bit_cast<std::uint64_t>(opened->picture.size());
        };
  };
  const std::string recipe = fmt::format("photo sizes {}", reader.options().upright);
  std::vector<Size> sizes;
  for (const std::uint64_t bits :
       measure_records(table, reader.column(), recipe, make_measure, on_wait))
    sizes.push_back(bits != 0 ? std::bit_cast<Size>(bits) : Size{1, 1});
  return sizes;
}

}  // namespace

std::vector<LengthBucket> in_order_of_aspect(std::span<const ImageBucket> given,
                                             std::int64_t global_batch_size) {
  std::vector<LengthBucket> buckets;
  for (const auto& [size, rows] : given)
    buckets.push_back({0, rows.value_or(global_batch_size), size});
  std::ranges::sort(buckets, {}, [](const LengthBucket& one) {
    return std::pair(aspect_of(one.size.value()), area_of(one.size.value()));
  });
  if (std::ranges::adjacent_find(buckets, {}, &LengthBucket::size) != buckets.end())
    fail<ConfigError>("buckets has a size twice. Give each once.");
  for (std::int64_t number = 0; LengthBucket& bucket : buckets) bucket.length = number++;
  return buckets;
}

std::vector<std::uint32_t> nearest_buckets(const LoaderPart& part,
                                           std::span<const LengthBucket> buckets,
                                           const std::function<void()>& on_wait) {
  const auto first = std::ranges::find_if(
      part.writers, [](const auto& writer) { return writer->outputs()[0].role == Role::kImage; });
  if (first == part.writers.end())
    fail<ConfigError>(
        "buckets of (height, width) group photos, but there is no Image field. Give it lengths, or "
        "leave it out.");
  const std::vector<Size> sizes = sizes_of_photos(
      part.data.table(), static_cast<const ImageWriter&>(**first).reader(), on_wait);
  std::vector<std::uint32_t> numbers(part.rows ? part.rows->size() : part.data.size());
  for (std::int64_t row = 0; std::uint32_t& number : numbers) {
    const Size own = sizes[part.rows ? part.rows->record_and_length(row).first : row];
    const auto distance = [&](const LengthBucket& bucket) {
      const Size size = bucket.size.value();
      return std::pair(factor_between(aspect_of(own), aspect_of(size)),
                       factor_between(area_of(own), area_of(size)));
    };
    number = static_cast<std::uint32_t>(std::ranges::min(buckets, {}, distance).length);
    ++row;
  }
  return numbers;
}

}  // namespace infeed
