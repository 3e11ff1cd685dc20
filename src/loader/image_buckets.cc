#include "loader/image_buckets.h"

#include <algorithm>

#include "base/fail.h"
#include "base/parallel.h"
#include "field/image_writer.h"
#include "staging/built_once.h"

namespace infeed {
namespace {

using transforms::Size;

double aspect_of(Size size) { return 1.0 * size.width / size.height; }
double area_of(Size size) { return 1.0 * size.width * size.height; }
double factor_between(double one, double other) { return std::max(one / other, other / one); }

// A bad record counts as a square, and is reported at its step.
std::vector<Size> read_sizes(const Table& table, const PictureReader& reader,
                             const std::function<void()>& on_wait) {
  constexpr std::int64_t kRecordsPerTask = 64;
  std::vector<Size> sizes(table.size(), {1, 1});
  const auto read_some = [&](std::int64_t task, TaskContext& context) {
    Cursor cursor;
    const auto opened = std::make_unique<OpenedPicture>();
    for (std::int64_t record = task * kRecordsPerTask;
         record < std::min((task + 1) * kRecordsPerTask, table.size()); ++record) {
      context.advance(1);
      try {
        table.at(record,
                 [&] { reader.open(record, cursor, PictureReader::Need::kOneDraw, *opened); });
      } catch (const DataError&) {
        continue;
      }
      sizes[record] = opened->picture.size();
    }
  };
  run_in_parallel(divide_up(table.size(), kRecordsPerTask), read_some,
                  [&](std::int64_t /*done*/) { on_wait(); });
  return sizes;
}

// The index lives only while a loader is being made, so that no later one takes stale sizes.
std::vector<Size> sizes_of_photos(const Table& table, const PictureReader& reader,
                                  const std::function<void()>& on_wait) {
  const ColumnView& column = reader.column();
  const Source::Summary& summary = column.source().summary();
  if (summary.medium == Medium::kCode || table.summary().medium == Medium::kCode)
    fail<ConfigError>(
        "buckets must read every photo first, which it cannot through a data set's own code. Open "
        "the files themselves.");
  if (summary.identity.empty()) return read_sizes(table, reader, on_wait);
  std::vector<Size> sizes(table.size());
  const std::span bytes(reinterpret_cast<std::uint8_t*>(sizes.data()), sizes.size() * sizeof(Size));
  const auto fill = [&](const Descriptor& file) {
    std::ranges::copy(read_sizes(table, reader, on_wait), sizes.begin());
    if (!file.write_at(BuiltOnce::kContent, bytes))
      fail<StorageError>("The photos' sizes could not be kept ({}). Free some memory.",
                         last_error());
  };
  const BuiltOnce shared(fmt::format("photo sizes {} {} {:x} {}", summary.identity, column.name,
                                     column.rows.fingerprint(), reader.options().upright),
                         {.fill = fill, .on_wait = on_wait});
  if (shared.file().read_at(BuiltOnce::kContent, bytes) != std::ssize(bytes))
    fail<StorageError>("The photos' sizes could not be read back ({}). Start the job again.",
                       last_error());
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
      part.data.table(), static_cast<const ImageWriter&>(**first).reader(),
      on_wait ? on_wait : [] {});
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
