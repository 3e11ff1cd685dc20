#include "base/fail.h"
#include "base/parallel.h"
#include "dataset/files.h"
#include "dataset/folder.h"
#include "dataset/partitions.h"
#include "dataset/sharded.h"
#include "dataset/table.h"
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
      files.format != Format::kText) {
    fail<ConfigError>("{} is read as {}, which has no encoding. Leave it out.", files.describe(),
                      name_of(files.format));
  }
  if (options.index_dir == "") fail<ConfigError>("index_dir is empty. Give it a folder or a URL.");
  if (options.max_record_bytes < 1 || options.max_record_bytes > std::int64_t{1} << 40 ||
      !(options.max_expansion >= 1)) {
    fail<ConfigError>(
        "max_record_bytes must be from 1 to 2**40 and max_expansion at least 1, not {} and {}.",
        options.max_record_bytes, options.max_expansion);
  }
}

}  // namespace

Dataset open(const std::filesystem::path& source, const OpenOptions& options) {
  return open_all({source}, options);
}

Dataset open_all(const std::vector<std::filesystem::path>& sources, const OpenOptions& options) {
  const WhileWaiting waiting([&] {
    if (options.on_progress) options.on_progress(0, 0);
  });
  Files files(sources, options.format);
  if (files.format == Format::kFolder) {
    if (const auto images = open_images(files, options)) {
      check_options(files, options);
      return Dataset(std::make_shared<Table>(images));
    }
    if (options.format) fail_without_images(files.paths[0]);
    files.expand_folders();
  }
  check_options(files, options);
  if (files.format == Format::kParquet) {
    fail<NeedsPython>("{} is Parquet, which only infeed's Python package reads.", files.describe());
  }
  const Table table(open_shards(files, options));
  return Dataset(
      std::make_shared<Table>(files.has_partitions ? with_partition_columns(table, files) : table));
}

}  // namespace infeed
