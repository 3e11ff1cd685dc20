#include "dataset/named_files.h"

#include <algorithm>

#include "base/fail.h"
#include "base/hash.h"
#include "base/words.h"
#include "dataset/in_memory.h"
#include "infeed/dataset.h"
#include "storage/tree.h"

namespace infeed {
namespace {

class NamedFiles final : public Source {
 public:
  NamedFiles(const ColumnView& names, std::shared_ptr<const Tree> tree,
             const std::filesystem::path& root, std::string suffix)
      : Source("files", Medium::kFiles),
        names_(names.rows.source),
        column_(names.index),
        root_(root),
        suffix_(std::move(suffix)),
        tree_(std::move(tree)) {
    const Summary& own = names_->summary();
    summary_.location = root;
    if (!own.identity.empty())
      summary_.identity = fmt::format("{} under {}{}{}", own.identity, root.string(),
                                      suffix_.empty() ? "" : "/*", suffix_);
    summary_.records = own.records;
    summary_.columns = {names.column()};
    summary_.fingerprint = own.fingerprint;
    // A user's code is called only for the row that is being made.
    summary_.remote = tree_->is_remote() && own.medium != Medium::kCode;
    if (own.remote && own.medium == Medium::kShards) {
      const std::string& name = names.column().name;
      downloaded_ = column_of_values(name, Dataset(std::make_shared<Table>(names_)).column(name));
    }
  }

  std::uint64_t key(std::int64_t record) const override { return names_->key(record); }
  void verify() const override { names_->verify(); }

  void read(const Wanted& wanted, Cursor& cursor, Datum& out) const override {
    const Version version = with_path(wanted, cursor, [&](const std::string& path) {
      return tree_->read(path, wanted.max_bytes, out.storage);
    });
    out.set_bytes(out.storage.view());
    out.version = version;
  }

  std::optional<ClipFile> open_clip(const Wanted& wanted, Cursor& cursor) const override {
    ClipFile clip;
    with_path(wanted, cursor,
              [&](const std::string& path) { return (clip.file = tree_->open(path))->version(); });
    return clip;
  }

  Version version(const Wanted& wanted, Cursor& cursor) const override {
    return with_path(wanted, cursor, [&](const std::string& path) { return tree_->version(path); });
  }

  void list_downloads(const Wanted& wanted, Cursor& cursor,
                      std::vector<Extent>& extents) const override {
    if (!summary_.remote) return;
    with_path(wanted, cursor, [&](const std::string& path) {
      if (auto extent = tree_->extent(path)) extents.push_back(std::move(*extent));
      return Version();
    });
  }

  void visit_inputs(int /*column*/, const ColumnVisitor& use) const override {
    names_->visit_inputs(column_, use);
  }

 private:
  // A bucket knows nothing of "./".
  std::string path_of(const std::filesystem::path& name) const {
    if (!tree_->is_remote()) return root_ / name;
    return is_url(name.native()) ? name : root_ / name.lexically_normal();
  }

  std::string file_name_in(const Datum& name) const {
    std::string text;
    if (name.kind == Datum::Kind::kText || name.kind == Datum::Kind::kBytes)
      text = trimmed(as_text(name.bytes));
    std::int64_t id = 0;
    if (!suffix_.empty() && name.kind == Datum::Kind::kNumbers && name.count() == 1 &&
        store_number(name.number(0), DType::kInt64, reinterpret_cast<std::uint8_t*>(&id)))
      text = std::to_string(id);
    if (text.empty() || text.find('\0') != std::string::npos) {
      fail<DataError>("the column '{}' has {}, which is no file's name", summary_.columns[0].name,
                      name.describe());
    }
    return suffix_.empty() || lower_case(text).ends_with(lower_case(suffix_)) ? text
                                                                              : text + suffix_;
  }

  template <class Use>
  Version with_path(const Wanted& wanted, Cursor& cursor, Use use) const {
    auto& name = cursor.state<Datum>(this);
    downloaded_ ? downloaded_->read({wanted.record, 0}, cursor, name)
                : names_->read({wanted.record, column_}, cursor, name);
    std::string within = file_name_in(name);
    std::string path = path_of(within);
    if (within.find('\\') != std::string::npos && !tree_->exists(path)) {
      std::ranges::replace(within, '\\', '/');  // The list was made on Windows.
      path = path_of(within);
    }
    try {
      return hash(path, use(path));
    } catch (const StorageError&) {
      // A root that has gone, as a disk that is unmounted has, is no fault of one record.
      if (tree_->exists(path) || !tree_->is_folder(root_)) rethrow_with_prefix(path + ": ");
      const bool has_suffix = std::filesystem::path(path).has_extension();
      fail<AdvisedError>("there is no file {}. Correct the name or the root{}", path,
                         has_suffix ? "" : R"(, or pass one such as suffix=".jpg" or ".wav")");
    } catch (...) {
      rethrow_with_prefix(path + ": ");
    }
  }

  std::shared_ptr<const Source> names_;
  int column_;
  std::shared_ptr<const Source> downloaded_;  // The names, if each would take a request.
  std::filesystem::path root_;
  std::string suffix_;
  std::shared_ptr<const Tree> tree_;
};

}  // namespace

ColumnView files_named_by(const ColumnView& names, const std::filesystem::path& root,
                          const std::string& suffix) {
  const RemoteObjects found = is_url(root.native())
                                  ? find_objects({root}, [](std::string_view) { return true; })
                                  : RemoteObjects();
  const std::string folder = found.empty() ? root.string() : found[0]->path();
  const auto tree = found.empty() ? local_tree(folder) : remote_tree(found);
  if (found.size() > 1 || !tree->is_folder(folder))
    fail<ConfigError>("The root {} is not a folder. Check the path.", folder);
  const auto files = std::make_shared<NamedFiles>(names, tree, tree->canonical(folder), suffix);
  return {names.name, {files, names.rows.selection}, 0};
}

}  // namespace infeed
