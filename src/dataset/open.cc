#include "dataset/open.h"

#include "base/fail.h"
#include "base/parallel.h"
#include "dataset/boxes/annotations.h"
#include "dataset/files.h"
#include "dataset/folder.h"
#include "dataset/partitions.h"
#include "dataset/sharded.h"
#include "dataset/speech/manifest.h"
#include "dataset/table.h"
#include "dataset/token_files.h"
#include "infeed/dataset.h"

namespace infeed {

namespace {

void check_options(const Files& files, const OpenOptions& options) {
  const bool csv = files.format == Format::kCsv || files.format == Format::kTsv;
  if (!csv && options.csv != CsvOptions()) {
    fail<ConfigError>(
        "{} is read as {}, which has none of the options of a CSV. Leave them out, or pass "
        "format='csv'.",
        files.describe(), name_of(files.format));
  }
  if (options.encoding && !csv && files.format != Format::kJsonLines &&
      files.format != Format::kText && !is_speech(files.format)) {
    fail<ConfigError>("{} is read as {}, which has no encoding. Leave it out.", files.describe(),
                      name_of(files.format));
  }
  if (options.dtype && files.format != Format::kTokens)
    fail<ConfigError>("{} is read as {}, which has no dtype. Leave it out.", files.describe(),
                      name_of(files.format));
  if (((options.root && !is_speech(files.format)) || options.classes) && !has_boxes(files.format)) {
    fail<ConfigError>(
        "{} is read as {}, but root and classes are for 'coco', 'yolo' and 'voc', and root for "
        "manifests of speech too. Pass that format, or give them to the fields.",
        files.describe(), name_of(files.format));
  }
  if (options.crowds && files.format != Format::kCoco)
    fail<ConfigError>("{} is read as {}, which has no crowds. Leave it out.", files.describe(),
                      name_of(files.format));
  if (options.index_dir == "") fail<ConfigError>("index_dir is empty. Give it a folder or a URL.");
  if (options.max_record_bytes < 1 || options.max_record_bytes > std::int64_t{1} << 40 ||
      !(options.max_expansion >= 1)) {
    fail<ConfigError>(
        "max_record_bytes must be from 1 to 2**40 and max_expansion at least 1, not {} and {}.",
        options.max_record_bytes, options.max_expansion);
  }
}

}  // namespace

std::shared_ptr<const Source> folder_or_shards(Files& files, const OpenOptions& options) {
  const bool is_folder = files.format == Format::kFolder || files.format == Format::kAudio;
  std::shared_ptr<const Source> folder = is_folder ? open_folder(files, options) : nullptr;
  if (is_folder && !folder) {
    if (options.format) fail_without_images(files.paths[0]);
    files.expand_folders();
  }
  check_options(files, options);
  return folder;
}

void fail_without_pyarrow(const Files& files) {
  fail<NeedsPython>("{} is {}, which only infeed's Python package reads.", files.describe(),
                    files.format == Format::kParquet ? "Parquet" : "Arrow");
}

Dataset open(const std::filesystem::path& source, const OpenOptions& options) {
  return open_all({source}, options);
}

Dataset open_all(const std::vector<std::filesystem::path>& sources, const OpenOptions& options) {
  const WhileWaiting waiting([&] {
    if (options.on_progress) options.on_progress(0, 0);
  });
  Files files(sources, format_in(options));
  if (const auto folder = folder_or_shards(files, options))
    return Dataset(std::make_shared<Table>(folder));
  if (is_speech(files.format)) return Dataset(std::make_shared<Table>(open_speech(files, options)));
  if (has_boxes(files.format))
    return Dataset(std::make_shared<Table>(open_annotations(files, options)));
  if (needs_pyarrow(files.format)) fail_without_pyarrow(files);
  if (files.format == Format::kTokens)
    return Dataset(std::make_shared<Table>(open_tokens(files, options)));
  const Table table(open_shards(files, options));
  return Dataset(
      std::make_shared<Table>(files.has_partitions ? with_partition_columns(table, files) : table));
}

}  // namespace infeed
