#include "dataset/shard_folder.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/fail.h"
#include "base/log.h"
#include "base/words.h"
#include "dataset/format_names.h"
#include "dataset/mds_index.h"
#include "dataset/split_names.h"
#include "storage/file_names.h"

namespace infeed {
namespace {

using ShardPaths = std::vector<std::string>;

// Spark's begin with an underscore. The others are those of `datasets`, TFDS and img2dataset.
bool is_metadata(std::string_view name) {
  constexpr std::array<std::string_view, 6> kNames{"dataset_info.json", "dataset_infos.json",
                                                   "dataset_dict.json", "state.json",
                                                   "features.json",     "label.labels.txt"};
  return name.starts_with('_') || is_system_file(name) || is_documentation(name) ||
         (name.starts_with("cache-") && name.ends_with(".arrow")) ||
         name.ends_with("_stats.json") || std::ranges::count(kNames, name) != 0;
}

class ShardFinder {
 public:
  explicit ShardFinder(const Tree& tree) : tree_(tree) {}

  // NOLINTNEXTLINE(misc-no-recursion): the longest path bounds the depth.
  void add(const std::string& path, bool is_folder) {
    const std::string_view name = std::string_view(path).substr(path.rfind('/') + 1);
    if (!is_folder) {
      if (is_metadata(name)) return;
      const std::optional<Format> format = format_by_file_name(name);
      const bool numbered =
          name.find('.') == std::string_view::npos &&
          (name.starts_with("part-") || name.find("-of-") != std::string_view::npos);
      (format ? named[*format] : (numbered ? unnamed : others)).push_back(path);
      return;
    }
    const Listing listing = tree_.list(path);
    if (!seen_.insert(listing.identity).second) return;  // A link to a folder that is read already.
    for (const std::string& file : listing.files) add(fmt::format("{}/{}", path, file), false);
    for (const std::string& folder : listing.folders) {
      if (!folder.starts_with('_') && !is_system_file(folder))
        add(fmt::format("{}/{}", path, folder), true);
    }
  }

  std::map<Format, ShardPaths> named;
  ShardPaths unnamed;  // Such as "part-00000", whose bytes must tell.
  ShardPaths others;

 private:
  const Tree& tree_;
  std::set<decltype(Listing::identity)> seen_;
};

// Text files beside shards of another kind describe those.
std::optional<Format> choose_format(const ShardFinder& found, const std::string& folder) {
  std::vector<Format> formats;
  formats.reserve(found.named.size());
  for (const auto& [format, paths] : found.named) formats.push_back(format);
  if (!found.unnamed.empty() || !std::ranges::all_of(formats, is_text))
    std::erase_if(formats, is_text);
  if (formats.size() > 1) {
    fail<ConfigError>(
        "{} holds both {} and {} files. Pass one of those as format=, or give a glob.", folder,
        name_of(formats[0]), name_of(formats[1]));
  }
  return formats.empty() ? std::nullopt : std::optional(formats[0]);
}

void warn_of_mixed_splits(const std::string& folder, const ShardPaths& paths) {
  std::set<std::set<std::string>> kinds;
  std::set<std::string> splits;
  for (const std::string& path : paths) {
    const std::set<std::string> own = splits_in(path.substr(folder.size()));
    splits.insert(own.begin(), own.end());
    kinds.insert(own);
  }
  if (splits.size() < 2 || kinds.size() < 2) return;
  log(LogLevel::kAttention,
      fmt::format(
          "{}: its files are named for the splits {}, and are read as one data set. For one split, "
          "give a glob such as '{}/**/train*'.",
          folder, quoted_list(std::vector(splits.begin(), splits.end())), folder));
}

}  // namespace

bool is_bulk_shard_name(std::string_view name) {
  const std::optional<Format> format = format_by_file_name(name);
  return format && !is_text(*format);
}

ShardPaths find_shards(const Tree& tree, const ShardPaths& tops, std::optional<Format> wanted) {
  ShardFinder found(tree);
  for (const std::string& top : tops) found.add(top, tree.is_folder(top));
  if (wanted == Format::kTokens)
    std::ranges::copy_if(found.others, std::back_inserter(found.named[*wanted]), has_token_name);
  const std::string folder = tops.size() == 1 ? tops[0] : tops[0].substr(0, tops[0].rfind('/'));
  const std::optional<Format> format = wanted ? wanted : choose_format(found, folder);
  ShardPaths shards =
      std::move(format && found.named.contains(*format) ? found.named[*format] : found.unnamed);
  // Such as a list of labels among recordings.
  if (!wanted && format && is_text(*format) && found.others.size() > shards.size()) return {};
  if (format) found.named.erase(*format);
  if (format == Format::kMds) {
    shards = listed_mds_shards(tree, shards);
    found.named.erase(Format::kJsonLines);
  }
  for (const auto& [other, paths] : found.named) {
    if (wanted) continue;
    log(LogLevel::kAttention,
        fmt::format("{}: left out {}, such as '{}'. Pass format='{}' to read those instead.",
                    folder, counted(std::ssize(paths), "file"), paths[0], name_of(other)));
  }
  if (tops.size() == 1) warn_of_mixed_splits(folder, shards);
  std::ranges::sort(shards);
  return shards;
}

}  // namespace infeed
