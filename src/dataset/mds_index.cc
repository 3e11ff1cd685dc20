#include "dataset/mds_index.h"

#include <simdjson.h>

#include <limits>
#include <map>
#include <set>

#include "base/fail.h"

namespace infeed {
namespace {

void add_listed(const Tree& tree, const std::string& folder, std::vector<std::string>& shards) {
  const std::string index = folder + "index.json";
  ByteBuffer text;
  try {
    tree.read(index, std::numeric_limits<std::int64_t>::max(), text);
  } catch (const StorageError& error) {
    fail<StorageError>("{}: {}.", index, error.what());
  }
  try {
    simdjson::dom::parser parser;
    for (const simdjson::dom::element shard : parser.parse(text.data(), text.size())["shards"]) {
      std::string path = folder + std::string(shard["raw_data"]["basename"]);
      if (!tree.exists(path) && shard["zip_data"].is_object())
        path = folder + std::string(shard["zip_data"]["basename"]);
      if (!tree.exists(path))
        fail<StorageError>("{} lists {}, which is not there. Copy it again.", index, path);
      shards.push_back(path);
    }
  } catch (const simdjson::simdjson_error&) {
    fail<DataError>(
        "{}: it does not list MDS shards. Copy it again, or give a glob for the shards.", index);
  }
}

}  // namespace

std::vector<std::string> listed_mds_shards(const Tree& tree,
                                           const std::vector<std::string>& found) {
  std::map<std::string, std::set<std::string>> by_folder;
  for (const std::string& path : found) by_folder[path.substr(0, path.rfind('/') + 1)].insert(path);
  std::vector<std::string> shards;
  for (const auto& [folder, paths] : by_folder) {
    if (tree.exists(folder + "index.json")) {
      add_listed(tree, folder, shards);
      continue;
    }
    for (const std::string& path : paths) {
      if (!paths.contains(path.substr(0, path.rfind('.')))) shards.push_back(path);
    }
  }
  // An index that was merged from those of its subfolders lists their shards too.
  const std::set<std::string> distinct(shards.begin(), shards.end());
  return {distinct.begin(), distinct.end()};
}

}  // namespace infeed
