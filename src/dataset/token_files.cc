#include "dataset/token_files.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/fail.h"
#include "base/hash.h"
#include "base/random.h"
#include "base/words.h"
#include "staging/built_once.h"
#include "storage/remote/download.h"
#include "storage/spool.h"

namespace infeed {
namespace {

std::string with_ending(const std::string& path, std::string_view ending) {
  return path.substr(0, path.size() - ending.size()).append(ending);
}

// Each .idx stands for its .bin.
Files files_of_ids(const Files& given) {
  if (std::ranges::none_of(given.paths, [](auto& path) { return path.ends_with(".idx"); }))
    return given;
  const std::set<std::string> all(given.paths.begin(), given.paths.end());
  std::vector<std::filesystem::path> paths;
  for (const std::string& path : given.paths) {
    if (path.ends_with(".idx")) {
      paths.emplace_back(with_ending(path, ".bin"));
    } else if (!path.ends_with(".bin") || !all.contains(with_ending(path, ".idx"))) {
      paths.emplace_back(path);
    }
  }
  return {paths, Format::kTokens, Files::Sniff::kFirstFile};
}

template <class Use>
auto in_token_file(const std::string& path, Use use) {
  try {
    return use();
  } catch (const DataError& error) {
    fail<DataError>("{}: {}.", path, error.what());
  } catch (const StorageError& error) {
    fail<StorageError>("{}: {}. Check the file and its permissions.", path, error.what());
  }
}

class TokenSource final : public Source, RawArrays {
 public:
  TokenSource(const Files& given, const OpenOptions& options)
      : Source("tokens", Medium::kShards),
        tokens_(given, options.dtype),
        max_record_bytes_(options.max_record_bytes) {
    summary_.location = tokens_.files.describe();
    summary_.identity = fmt::format("{} {}", tokens_.shards[0]->canonical_path(), name_of(dtype()));
    summary_.columns = {{.name = "tokens", .has_one_type = true}};
    for (std::size_t file = 0; file < tokens_.shards.size(); ++file) {
      const TokenLayout& layout = tokens_.layouts[file];
      starts_.push_back(tokens_.starts(file, 0, layout.documents()));
      firsts_.push_back(std::exchange(summary_.records, summary_.records + layout.documents()));
      summary_.fingerprint =
          make_key(summary_.fingerprint, hash(tokens_.files.name_of(tokens_.files.paths[file])),
                   layout.documents(), layout.tokens());
      if (given.is_remote()) copies_.push_back(download(*tokens_.shards[file], options));
    }
    if (std::ranges::all_of(tokens_.layouts, [](auto& layout) { return layout.tokens() == 0; }))
      fail<DataError>("{}: the file is empty. Copy it again.", summary_.location);
  }

  std::string path(std::int64_t record) const override {
    return tokens_.files.paths[file_of(record)];
  }
  const RawArrays* raw_arrays(int /*column*/) const override { return this; }

  void read(const Wanted& wanted, Cursor& cursor, Datum& out) const override {
    const std::int64_t count = length(wanted.record);
    const std::int64_t bytes = count * static_cast<std::int64_t>(size_of(dtype()));
    if (bytes > max_record_bytes_) {
      fail<MisfitError>(
          "its {} are more than the limit of {} to read at once. Give it to CausalLM, which reads "
          "it in parts, or raise open(max_record_bytes=...)",
          counted(count, "token"), counted(max_record_bytes_, "byte"));
    }
    read_from(wanted.record, 0, out.storage.reset(bytes));
    out.set_numbers(dtype(), out.storage.view());
    out.shape = {count};
    out.version = version(wanted, cursor);
  }

  Version version(const Wanted& wanted, Cursor& /*cursor*/) const override {
    return tokens_.shards[file_of(wanted.record)]->version();
  }

  void verify() const override {
    for (const auto& shard : tokens_.shards) in_token_file(shard->path(), [&] { shard->verify(); });
  }

 private:
  static std::unique_ptr<BuiltOnce> download(const StoredShard& shard, const OpenOptions& options) {
    const auto fill = [&](const Descriptor& file) {
      constexpr std::int64_t kPiece = 64 << 20;
      check_room(file, static_cast<double>(shard.size()), shard.path());
      ByteBuffer buffer;
      for (std::int64_t at = 0; at < shard.size(); at += kPiece) {
        in_token_file(shard.path(), [&] {
          const Bytes piece = shard.view(at, std::min(kPiece, shard.size() - at), buffer);
          Spool(file, 0).write(BuiltOnce::kContent + at, piece);
        });
      }
    };
    return std::make_unique<BuiltOnce>(
        fmt::format("tokens {} {}", shard.canonical_path(), shard.version()),
        BuiltOnce::Recipe{true, options.stage_dir, fill, WhileWaiting::call});
  }

  std::size_t file_of(std::int64_t record) const {
    return std::ranges::upper_bound(firsts_, record) - firsts_.begin() - 1;
  }

  DType dtype() const override { return tokens_.dtype(); }

  std::int64_t length(std::int64_t record) const override {
    const std::size_t file = file_of(record);
    const std::int64_t* start = &starts_[file][record - firsts_[file]];
    return start[1] - start[0];
  }

  void read_from(std::int64_t record, std::int64_t first,
                 std::span<std::uint8_t> out) const override {
    const std::size_t file = file_of(record);
    const std::int64_t offset =
        tokens_.layouts[file].offset_of(starts_[file][record - firsts_[file]] + first);
    if (copies_.empty()) return tokens_.shards[file]->read(offset, out);
    if (copies_[file]->file().read_at(BuiltOnce::kContent + offset, out) != std::ssize(out))
      fail<StorageError>("its downloaded copy cannot be read ({})", last_error());
  }

  TokenFiles tokens_;
  std::int64_t max_record_bytes_;
  // For each file:
  std::vector<std::vector<std::int64_t>> starts_;
  std::vector<std::int64_t> firsts_;                // its first record,
  std::vector<std::unique_ptr<BuiltOnce>> copies_;  // and if it is remote, its bytes.
};

}  // namespace

TokenFiles::TokenFiles(const Files& given, std::optional<DType> dtype)
    : files(files_of_ids(given)) {
  constexpr std::size_t kFilesKeptOpen = 128;
  constexpr std::int64_t kHeadBytes = 64;
  std::map<std::string, std::size_t> given_numbers;
  for (std::size_t number = 0; const std::string& path : given.paths)
    given_numbers[path] = number++;
  std::vector<Extent> heads;
  for (std::size_t number = 0; number < files.paths.size(); ++number) {
    const std::string& path = files.paths[number];
    shards.push_back(files.open(
        number, number < kFilesKeptOpen ? FileShard::Keep::kOpen : FileShard::Keep::kClosed));
    const std::string index = path.ends_with(".bin") ? with_ending(path, ".idx") : "";
    const auto listed = given_numbers.find(index);
    std::error_code ignored;
    indexes.push_back(listed != given_numbers.end()
                          ? given.open(listed->second, FileShard::Keep::kClosed)
                      : !files.is_remote() && std::filesystem::exists(index, ignored)
                          ? Files({index}, Format::kTokens).open(0, FileShard::Keep::kClosed)
                          : nullptr);
    if (!files.is_remote()) continue;
    const auto& object = indexes.back() ? given.objects[listed->second] : files.objects[number];
    if (object->size > 0) heads.push_back({object, {0, std::min(kHeadBytes, object->size)}});
  }
  const Downloads downloads = start_downloads(std::move(heads));
  for (std::size_t number = 0; number < shards.size(); ++number) {
    const std::string& path = files.paths[number];
    in_token_file(path,
                  [&] { layouts.emplace_back(*shards[number], indexes[number].get(), dtype); });
    if (layouts.back().dtype() == layouts[0].dtype()) continue;
    fail<ConfigError>("{} has ids of {}, but {} has {}. Open them apart, and blend them.",
                      files.paths[0], name_of(layouts[0].dtype()), path,
                      name_of(layouts.back().dtype()));
  }
}

std::vector<std::int64_t> TokenFiles::starts(std::size_t file, std::int64_t first,
                                             std::int64_t end) const {
  return in_token_file(files.paths[file], [&] { return layouts[file].starts(first, end); });
}

std::shared_ptr<const Source> open_tokens(const Files& files, const OpenOptions& options) {
  return std::make_shared<TokenSource>(files, options);
}

}  // namespace infeed
