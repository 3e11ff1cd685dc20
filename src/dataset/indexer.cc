#include "dataset/indexer.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <new>
#include <numeric>

#include "base/environment.h"
#include "base/fail.h"
#include "dataset/formats/encoding.h"
#include "dataset/shared_index.h"
#include "storage/remote/remote_shard.h"
#include "storage/unpack.h"

namespace infeed {
namespace {

constexpr int kTellingBytes = 512;

// Version 2 tells a CSV of one column and a JSON table from what version 1 took them for, and
// warns of more.
int index_version(Format format) {
  return format == Format::kCsv || format == Format::kTsv || format == Format::kJsonLines ? 2 : 1;
}

template <class Use>
std::invoke_result_t<Use> naming(const StoredShard& shard, Use use) {
  try {
    return use();
  } catch (const DataError& error) {
    fail<DataError>("{}: {}.", shard.path(), error.what());
  } catch (const StorageError& error) {
    fail<StorageError>("{}: {}.", shard.path(), error.what());
  } catch (const std::bad_alloc&) {
    fail<DataError>("{}: there is not enough memory to index it. Check the file, or split it.",
                    shard.path());
  }
}

void copy(Window& from, const Sink& to) {
  for (std::int64_t at = 0; at < from.size();) {
    const std::string_view bytes = from.from(at);
    to(as_bytes(bytes));
    at += std::ssize(bytes);
  }
}

void put(std::size_t number, const IndexDraft& draft, const SpooledShard* unpacked, Spool& spool) {
  std::string texts;
  const auto add_text = [&](const std::string& text) {
    (texts += as_text(bytes_of(static_cast<std::uint32_t>(text.size())))) += text;
  };
  add_text(draft.warning);
  std::ranges::for_each(draft.columns, add_text);
  const auto write_part = [&](const auto& values) {
    const Bytes bytes(reinterpret_cast<const std::uint8_t*>(values.data()),
                      values.size() * sizeof values[0]);
    const DirectoryEntry::Part part{bytes.empty() ? 0 : spool.reserve(std::ssize(bytes)),
                                    std::ssize(bytes)};
    spool.write(part.offset, bytes);
    return part;
  };
  const DirectoryEntry entry{
      write_part(draft.starts), write_part(draft.notes), write_part(texts),
      write_part(unpacked != nullptr ? unpacked->extents() : std::vector<std::int64_t>()),
      unpacked != nullptr ? unpacked->size() : -1};
  spool.write(DirectoryEntry::offset_of(number), bytes_of(entry));
}

}  // namespace

std::string describe_reading(Format format, const OpenOptions& options, int version) {
  const auto& [delimiter, header, names, skip_rows, quoting, decimal] = options.csv;
  const auto shown = [](const auto& option) { return option ? fmt::format("{}", *option) : "-"; };
  return fmt::format("{} {} {} {} {} {} {} {} {}", name_of(format), version,
                     shown(options.encoding), shown(delimiter), shown(header), shown(names),
                     shown(skip_rows), shown(quoting), shown(decimal));
}

Indexer::Indexer(const Files& files, const StoredShards& shards, const ShardFormat& format,
                 const OpenOptions& options)
    : files_(files), shards_(shards), format_(format), options_(options) {
  for (std::size_t number = 0; number < shards.size() && !unpacks_; ++number)
    unpacks_ = naming(*shards[number], [&] { return must_copy(number); });
}

// A line is too small to be worth a request.
bool Indexer::must_copy(std::size_t number) const {
  return (files_.is_remote() && is_text(files_.format)) || is_compressed(*shards_[number]) ||
         encoding_of(*shards_[number]);
}

std::optional<std::string> Indexer::encoding_of(const Shard& shard) const {
  return is_text(files_.format) ? encoding_to_convert(shard.head(kTellingBytes), options_.encoding)
                                : std::nullopt;
}

std::string Indexer::reading() const {
  return fmt::format("{} {} {}",
                     describe_reading(files_.format, options_, index_version(files_.format)),
                     options_.max_record_bytes, options_.max_expansion);
}

void Indexer::report(std::int64_t done) const {
  std::int64_t total = 0;
  for (const auto& shard : shards_) total += shard->size();
  if (options_.on_progress)
    options_.on_progress(std::min(done, total), std::max<std::int64_t>(total, 1));
}

// By how much the start of the largest compressed file grows. A bomb has a limit of its own.
double Indexer::unpacked_bytes() const {
  constexpr std::size_t kSampledBytes = 4 << 20;
  constexpr double kLargestUsualGrowth = 20;
  double copied = 0;
  double compressed = 0;
  const StoredShard* largest = nullptr;
  for (std::size_t number = 0; number < shards_.size(); ++number) {
    const StoredShard& shard = *shards_[number];
    const bool grows = has_compressed_name(shard.path()) || (number == 0 && is_compressed(shard));
    if (grows && (largest == nullptr || shard.size() > largest->size())) largest = &shard;
    if (grows || (files_.is_remote() && is_text(files_.format)))
      (grows ? compressed : copied) += static_cast<double>(shard.size());
  }
  if (largest == nullptr || std::cmp_less(largest->size(), kSampledBytes / 4) ||
      !is_compressed(*largest))
    return copied + compressed;
  const UnpackedHead head =
      naming(*largest, [&] { return unpacked_head(*largest, kSampledBytes); });
  const double growth =
      static_cast<double>(head.bytes.size()) / static_cast<double>(head.stored_bytes);
  return copied + compressed * std::clamp(growth, 1.0, kLargestUsualGrowth);
}

void Indexer::fill(const Descriptor& file) const {
  if (unpacks_) check_room(file, unpacked_bytes(), files_.describe());
  Spool spool(file, DirectoryEntry::offset_of(shards_.size()));
  std::optional<std::string> location = options_.index_dir;
  if (!location && files_.is_remote()) location = variable({"INFEED_INDEX_DIR"});
  std::optional<SharedIndex> shared;
  if (location && !unpacks_) shared.emplace(*location, shards_, reading());

  std::int64_t before = 0;
  const auto build = [&](std::span<const std::size_t> numbers) {
    const auto task = [&](std::int64_t i, TaskContext& context) {
      naming(*shards_[numbers[i]], [&] {
        const Indexed indexed = index(numbers[i], spool, context);
        put(numbers[i], indexed.draft, indexed.unpacked.get(), spool);
        if (shared) shared->save(numbers[i], indexed.draft);
      });
    };
    run_in_parallel(std::ssize(numbers), task, [&](std::int64_t done) { report(before + done); });
    for (const std::size_t number : numbers) before += shards_[number]->size();
  };
  const auto take = [&](std::size_t number, const IndexDraft& draft) {
    naming(*shards_[number], [&] { put(number, draft, nullptr, spool); });
    before += shards_[number]->size();
  };
  if (shared) return shared->gather({build, take, [&] { report(before); }});
  std::vector<std::size_t> all(shards_.size());
  std::iota(all.begin(), all.end(), 0);
  build(all);
}

Indexer::Indexed Indexer::index(std::size_t number, Spool& spool, TaskContext& context) const {
  std::optional<StreamedShard> stream;
  const Shard* shard = shards_[number].get();
  if (files_.is_remote()) shard = &stream.emplace(files_.objects[number]);
  std::unique_ptr<SpooledShard> unpacked;
  // The first pass over a file is the slow one, and stands for its progress.
  const auto window = [&] { return Window(*shard, &context, unpacked ? 0 : 1); };
  const auto unpack = [&](auto convert) {
    auto copied = std::make_unique<SpooledShard>(spool.file());
    copied->set_stored_size(shards_[number]->size());
    Window from = window();
    convert(from, [&](Bytes bytes) { copied->append(spool, bytes); });
    shard = (unpacked = std::move(copied)).get();
  };
  if (is_compressed(*shard))
    unpack([&](Window& from, const Sink& to) { decompress(from, options_.max_expansion, to); });
  if (const auto encoding = encoding_of(*shard))
    unpack([&](Window& from, const Sink& to) { convert_to_utf8(from, *encoding, to); });
  if (!unpacked && must_copy(number)) unpack(copy);
  if (shard->size() == 0) return {{.starts = {0}}, std::move(unpacked)};
  Window from = window();
  IndexDraft draft = format_.index(from);
  return {std::move(draft), std::move(unpacked)};
}

}  // namespace infeed
