#include <filesystem>

#include "storage/tree.h"

namespace infeed {
namespace {

class LocalTree final : public Tree {
 public:
  explicit LocalTree(const std::string& root) : inodes_(inodes_of(root)) {}

  bool is_folder(const std::string& path) const override {
    std::error_code ignored;
    return std::filesystem::is_directory(path, ignored);
  }

  bool exists(const std::string& path) const override {
    std::error_code ignored;
    return std::filesystem::status(path, ignored).type() != std::filesystem::file_type::not_found;
  }

  std::string canonical(const std::string& folder) const override {
    return std::filesystem::canonical(folder);
  }

  Listing list(const std::string& folder) const override { return list_directory(folder); }

  Version read(const std::string& path, std::int64_t max_bytes, ByteBuffer& out) const override {
    return read_file(path, inodes_, max_bytes, out);
  }

  Version version(const std::string& path) const override { return version_of(path, inodes_); }

  std::unique_ptr<StoredShard> open(const std::string& path) const override {
    return std::make_unique<FileShard>(path, FileShard::Keep::kOpen);
  }

 private:
  Inodes inodes_;
};

}  // namespace

std::shared_ptr<const Tree> local_tree(const std::string& root) {
  return std::make_shared<LocalTree>(root);
}

}  // namespace infeed
