#include "storage/directory.h"

#include <dirent.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <string_view>

#include "base/descriptor.h"
#include "base/fail.h"
#include "base/handle.h"

namespace infeed {
namespace {

void close_directory(DIR* directory) { ::closedir(directory); }

// Most file systems tell the type in the listing, which saves a call for each file.
bool is_folder(DIR* directory, const dirent& entry) {
  if (entry.d_type != DT_LNK && entry.d_type != DT_UNKNOWN) return entry.d_type == DT_DIR;
  struct stat status{};
  return ::fstatat(::dirfd(directory), entry.d_name, &status, 0) == 0 && S_ISDIR(status.st_mode);
}

}  // namespace

Listing list_directory(const std::string& path) {
  const auto require = [&](bool valid) {
    if (valid) return;
    fail<StorageError>("{}: the folder cannot be listed ({}). Check the path and its permissions.",
                       path, last_error());
  };
  const Handle<DIR, close_directory> directory(::opendir(path.c_str()));
  struct stat status{};
  require(directory && ::fstat(::dirfd(directory.get()), &status) == 0);

  Listing listing{{status.st_dev, status.st_ino}, {}, {}};
  while (true) {
    errno = 0;
    const dirent* entry = ::readdir(directory.get());  // NOLINT(concurrency-mt-unsafe): not shared.
    if (entry == nullptr) break;
    const std::string_view name = entry->d_name;
    if (name == "." || name == "..") continue;
    (is_folder(directory.get(), *entry) ? listing.folders : listing.files).emplace_back(name);
  }
  require(errno == 0);
  std::ranges::sort(listing.files);
  std::ranges::sort(listing.folders);
  return listing;
}

}  // namespace infeed
