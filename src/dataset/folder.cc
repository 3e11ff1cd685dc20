#include "dataset/folder.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "base/fail.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/random.h"
#include "base/words.h"
#include "dataset/folder_labels.h"
#include "dataset/shard_folder.h"
#include "storage/file_names.h"
#include "storage/tree.h"

namespace infeed {
namespace {

// ImageFolder's, and a few more names of the same formats. The bytes decide which one a file is.
constexpr std::array<std::string_view, 14> kImageExtensions{
    ".jpg",  ".jpeg", ".png", ".webp", ".gif",  ".bmp", ".tif",
    ".tiff", ".ppm",  ".pgm", ".pbm",  ".jfif", ".jpe", ".mpo"};

constexpr std::array<std::string_view, 14> kAudioExtensions{
    ".wav", ".flac", ".mp3",  ".ogg",  ".opus", ".m4a",  ".aac",
    ".sph", ".aif",  ".aiff", ".aifc", ".oga",  ".wave", ".w64"};
constexpr std::array<std::string_view, 8> kDoubtfulSounds{".au",  ".caf", ".wv1",  ".wv2",
                                                          ".wma", ".amr", ".webm", ".mp4"};

constexpr std::array<std::string_view, 4> kManifestExtensions{".csv", ".tsv", ".jsonl", ".scp"};

// Files that someone may well have meant as records. The last stands for no extension.
constexpr std::array<std::string_view, 9> kDoubtfulExtensions{
    ".heic", ".heif", ".avif", ".jxl", ".jp2", ".svg", ".dng", ".dcm", ""};

struct FileKind {
  const char* column;
  const char* plural;
  std::span<const std::string_view> extensions;
  std::span<const std::string_view> doubtful;
  bool is_audio;
};

constexpr FileKind kImageFiles{"image", "images", kImageExtensions, kDoubtfulExtensions, false};
constexpr FileKind kAudioFiles{"audio", "clips", kAudioExtensions, kDoubtfulSounds, true};

template <class Names>
bool has(const Names& names, std::string_view name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

// The records directly in one folder.
struct FolderFiles {
  std::string folder;  // From the root, with no slash at its end.
  std::vector<std::string> names{};
};

class Walker {
 public:
  Walker(const Tree& tree, std::string root, const FileKind& kind, const OpenOptions& options)
      : tree_(tree), root_(std::move(root)), kind_(kind), options_(options) {}

  // Gives the files of the root itself, and its folders in `classes`.
  FolderFiles open_root(std::vector<std::string>& classes) { return open("", classes); }

  // In the order of Python's sorted(os.walk(folder)).
  std::vector<FolderFiles> walk(const std::string& folder) {
    std::vector<FolderFiles> folders;
    descend(folder, folders);
    std::ranges::sort(folders, {}, &FolderFiles::folder);
    return folders;
  }

  const std::vector<std::string>& shards() const { return shards_; }
  const std::vector<std::string>& doubtful_files() const { return doubtful_files_; }
  const std::vector<std::string>& manifests() const { return manifests_; }
  std::int64_t other_clips() const { return other_clips_; }

 private:
  FolderFiles open(const std::string& folder, std::vector<std::string>& subfolders) {
    Listing listing = tree_.list(root_ + "/" + folder);
    FolderFiles found{folder};
    if (std::ranges::count(ancestors_, listing.identity) != 0) listing = {};  // A link back up.
    ancestors_.push_back(listing.identity);
    for (std::string& name : listing.files) {
      if (is_system_file(name)) continue;
      const std::string extension = extension_of(name);
      if (has(kind_.extensions, extension)) {
        found.names.push_back(std::move(name));
        continue;
      }
      if (has(kAudioExtensions, extension)) ++other_clips_;
      if (kind_.is_audio && (has(kManifestExtensions, extension) || name.ends_with(".trans.txt")))
        manifests_.push_back(name);
      if (is_bulk_shard_name(name)) shards_.push_back(name);
      if (has(kind_.doubtful, extension) && !(folder.empty() && extension.empty())) {
        doubtful_files_.push_back(folder.empty() ? name : fmt::format("{}/{}", folder, name));
      }
    }
    std::erase_if(listing.folders, is_system_file);
    subfolders = std::move(listing.folders);
    found_ += std::ssize(found.names);
    if (options_.on_progress) options_.on_progress(found_, 0);
    return found;
  }

  // NOLINTNEXTLINE(misc-no-recursion): the longest path bounds the depth.
  void descend(const std::string& folder, std::vector<FolderFiles>& folders) {
    std::vector<std::string> subfolders;
    folders.push_back(open(folder, subfolders));
    for (const std::string& name : subfolders) descend(fmt::format("{}/{}", folder, name), folders);
    ancestors_.pop_back();
  }

  const Tree& tree_;
  std::string root_;
  const FileKind& kind_;
  const OpenOptions& options_;
  std::vector<decltype(Listing::identity)> ancestors_;
  std::int64_t found_ = 0;
  std::int64_t other_clips_ = 0;
  std::vector<std::string> shards_;
  std::vector<std::string> doubtful_files_;
  std::vector<std::string> manifests_;
};

// Files under one root, each with its class or none.
class Folder final : public Source {
 public:
  Folder(std::shared_ptr<const Tree> tree, std::string root, const FileKind& kind)
      : Source("folder", Medium::kFiles),
        kind_(kind),
        tree_(std::move(tree)),
        root_(std::move(root)) {
    while (root_.size() > 1 && root_.ends_with('/')) root_.pop_back();
    summary_.remote = tree_->is_remote();
  }

  const Tree& tree() const { return *tree_; }
  const FileKind& kind() const { return kind_; }

  void add(std::string_view folder, std::string_view file, const std::string& class_name) {
    if (!folder.empty()) (names_ += folder) += '/';
    name_starts_.push_back((names_ += file).size());
    if (runs_.empty() || runs_.back().class_name != class_name)
      runs_.push_back({summary_.records, class_name});
    summary_.fingerprint = make_key(summary_.fingerprint, key(summary_.records++));
  }

  // With no classes, it has no labels.
  void finish(const std::set<std::string>& named, std::string correction) {
    summary_.correction = std::move(correction);
    const std::vector<std::string> classes(named.begin(), named.end());
    for (Run& run : runs_)
      run.label = std::ranges::lower_bound(classes, run.class_name) - classes.begin();
    summary_.columns = {{kind_.column}, {"label", classes}, {"path"}};
    if (classes.empty()) summary_.columns.erase(summary_.columns.begin() + 1);
    summary_.identity = summary_.location = tree_->canonical(root_);
    names_.shrink_to_fit();
  }

  std::uint64_t key(std::int64_t record) const override { return hash(name(record)); }

  std::string path(std::int64_t record) const override {
    return fmt::format("{}/{}", root_, name(record));
  }

  void read(const Wanted& wanted, Cursor& /*cursor*/, Datum& out) const override {
    if (wanted.column == 0) {
      const Version version = tree_->read(path(wanted.record), wanted.max_bytes, out.storage);
      out.set_bytes(out.storage.view());
      out.version = version;
    } else if (wanted.column + 1 == std::ssize(summary_.columns)) {
      out.hold(path(wanted.record));
    } else {
      out.set_number(
          DType::kInt64,
          std::prev(std::ranges::upper_bound(runs_, wanted.record, {}, &Run::first))->label);
    }
  }

  std::optional<ClipFile> open_clip(const Wanted& wanted, Cursor& /*cursor*/) const override {
    if (wanted.column != 0) return std::nullopt;
    return ClipFile{tree_->open(path(wanted.record))};
  }

  Version version(const Wanted& wanted, Cursor& cursor) const override {
    return wanted.column == 0 ? tree_->version(path(wanted.record))
                              : Source::version(wanted, cursor);
  }

  void list_downloads(const Wanted& wanted, Cursor& /*cursor*/,
                      std::vector<Extent>& extents) const override {
    if (wanted.column != 0) return;
    if (auto extent = tree_->extent(path(wanted.record))) extents.push_back(std::move(*extent));
  }

 private:
  // Of records of one class.
  struct Run {
    std::int64_t first;
    std::string class_name;
    std::int64_t label = 0;
  };

  std::string_view name(std::int64_t record) const {
    return std::string_view(names_).substr(name_starts_[record],
                                           name_starts_[record + 1] - name_starts_[record]);
  }

  const FileKind& kind_;
  std::shared_ptr<const Tree> tree_;
  std::string root_;
  std::string names_;  // From the root, end to end.
  std::vector<std::size_t> name_starts_{0};
  std::vector<Run> runs_;
};

void warn_left_out(const std::string& root, const std::vector<std::string>& names,
                   std::string_view why) {
  if (names.empty()) return;
  log(LogLevel::kAttention, fmt::format("{}: left out {}, such as '{}'. They {}.", root,
                                        counted(std::ssize(names), "file"), names.front(), why));
}

// Adds the files of `root`, which is at `prefix` within `folder`. Gives its classes, or nothing if
// it has no files of the kind.
std::optional<std::vector<std::string>> add_tree(const std::string& root,
                                                 const std::filesystem::path& prefix,
                                                 const OpenOptions& options, Folder& folder) {
  const std::int64_t before = folder.summary().records;
  const auto add = [&](const FolderFiles& found, const std::string& class_name) {
    const std::string within = (found.folder.empty() ? prefix : prefix / found.folder).string();
    for (const std::string& name : found.names) folder.add(within, name, class_name);
  };
  const FileKind& kind = folder.kind();
  Walker walker(folder.tree(), root, kind, options);
  std::vector<std::string> classes;
  const FolderFiles loose = walker.open_root(classes);
  for (const std::string& name : classes) {
    for (const FolderFiles& found : walker.walk(name)) add(found, name);
  }
  if (folder.summary().records == before) {
    classes.clear();
    add(loose, "");
  } else {
    warn_left_out(root, loose.names,
                  "lie beside the class folders. Move them into one to use them");
  }
  const std::int64_t count = folder.summary().records - before;
  // A Hub snapshot may have a figure or a sample or two beside its data.
  const bool has_shards = std::ssize(walker.shards()) * 10 >= count;
  if (count == 0 || (has_shards && kind.is_audio && !options.format)) return std::nullopt;
  if (has_shards)
    warn_left_out(
        root, walker.shards(),
        fmt::format("are shards, and it is read as a folder of {}. Pass their format= to read "
                    "them instead",
                    kind.plural));
  warn_left_out(
      root, walker.doubtful_files(),
      fmt::format("are not named as {} that infeed reads. Convert or rename them to use them",
                  kind.plural));
  if (!options.format)
    warn_left_out(
        root, walker.manifests(),
        "may tell of its clips. Open one of them, or pass the corpus's format=, or else 'audio'");
  if (walker.other_clips() >= count)
    log(LogLevel::kAttention,
        fmt::format(
            "{} is read as a folder of {}, but it has {} too. Pass format='audio' for those.", root,
            counted(count, "image"), counted(walker.other_clips(), "clip")));
  return classes;
}

std::shared_ptr<const Source> open_files(const Files& files,
                                         const std::shared_ptr<const Tree>& tree,
                                         const FileKind& kind, const OpenOptions& options) {
  const bool one_tree = files.paths.size() == 1 && tree->is_folder(files.paths[0]);
  const auto folder = std::make_shared<Folder>(tree, one_tree ? files.paths[0] : files.root, kind);
  const auto is_record = [&](const std::string& path) {
    return has(kind.extensions, extension_of(path)) && !tree->is_folder(path);
  };
  const auto folder_of = [&](const std::string& path) {
    return std::filesystem::path(files.name_of(path)).parent_path().string();
  };
  std::set<std::string> own_folders;
  for (const std::string& path : files.paths) {
    if (is_record(path)) own_folders.insert(folder_of(path));
  }
  const int height = class_folder_height(files.root, own_folders);

  std::set<std::string> classes;
  std::optional<std::string> without_any;
  for (const std::string& path : files.paths) {
    const bool is_other_kind =
        (is_image_name(path) || is_audio_name(path)) && !tree->is_folder(path);
    if (is_record(path)) {
      folder->add("", files.name_of(path),
                  *classes.insert(folder_name(folder_of(path), height)).first);
    } else if (const auto own = is_other_kind ? std::nullopt
                                              : add_tree(path, one_tree ? "" : files.name_of(path),
                                                         options, *folder)) {
      classes.insert(own->begin(), own->end());
      if (own->empty()) classes.insert("");
    } else {
      without_any = without_any.value_or(path);
    }
  }
  if (folder->summary().records == 0) return nullptr;
  if (without_any && !kind.is_audio) fail_without_images(*without_any);
  if (without_any) fail<DataError>("{} holds no clips. Leave it out.", *without_any);
  if (classes.contains("")) classes.clear();  // Some have no label.
  check_class_names(one_tree ? files.paths[0] : files.root, classes);
  folder->finish(classes,
                 height > 0
                     ? "its classes are the folders above the images' own, but all had the label 0"
                     : files.correction);
  return folder;
}

}  // namespace

std::span<const std::string_view> image_extensions() { return kImageExtensions; }
std::span<const std::string_view> audio_extensions() { return kAudioExtensions; }

bool is_image_name(std::string_view name) { return has(kImageExtensions, extension_of(name)); }
bool is_audio_name(std::string_view name) { return has(kAudioExtensions, extension_of(name)); }

std::shared_ptr<const Source> open_folder(const Files& files, const OpenOptions& options) {
  const std::shared_ptr<const Tree> tree = files.tree();
  const auto images =
      files.format != Format::kAudio ? open_files(files, tree, kImageFiles, options) : nullptr;
  return images ? images : open_files(files, tree, kAudioFiles, options);
}

void fail_without_images(const std::string& folder) {
  fail<DataError>(
      "{} holds no images. Put files ending in .jpg, .png, .webp, .gif, .bmp, .tif or .ppm in it, "
      "or clips such as .wav or .flac, in one folder for each class if they have labels. For "
      "shards, give a glob such as '{}/*.tar'. For those or for a manifest, pass format=.",
      folder, folder);
}

}  // namespace infeed
