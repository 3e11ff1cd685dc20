#include <zip.h>

#include <algorithm>
#include <exception>
#include <new>
#include <vector>

#include "base/fail.h"
#include "base/handle.h"
#include "base/words.h"
#include "storage/compression/codecs.h"
#include "storage/file_names.h"

namespace infeed {
namespace {

// Lets libzip read through a Window.
class ZipSource {
 public:
  explicit ZipSource(Window& from) : from_(from) { zip_error_init(&error_); }

  zip_source_t* create() {
    zip_source_t* const source = zip_source_function_create(call, this, nullptr);
    return source != nullptr ? source : throw std::bad_alloc();
  }

  std::int64_t consumed() const { return consumed_; }

  // No exception may pass through the library.
  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  static zip_int64_t call(void* state, void* data, zip_uint64_t size, zip_source_cmd_t command) {
    auto& self = *static_cast<ZipSource*>(state);
    try {
      return self.obey(command, data, size);
    } catch (...) {
      self.failure_ = std::current_exception();
      zip_error_set(&self.error_, ZIP_ER_READ, 0);
      return -1;
    }
  }

  zip_int64_t obey(zip_source_cmd_t command, void* data, zip_uint64_t size) {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_SEEKABLE;
      case ZIP_SOURCE_OPEN: return offset_ = 0;
      case ZIP_SOURCE_TELL: return offset_;
      case ZIP_SOURCE_READ: return read(static_cast<char*>(data), size);
      case ZIP_SOURCE_ERROR: return zip_error_to_data(&error_, data, size);
      case ZIP_SOURCE_SEEK: {
        const zip_int64_t wanted =
            zip_source_seek_compute_offset(offset_, from_.size(), data, size, &error_);
        if (wanted >= 0) offset_ = wanted;
        return std::min<zip_int64_t>(wanted, 0);
      }
      case ZIP_SOURCE_STAT: {
        auto& status = *static_cast<zip_stat_t*>(data);
        status.size = from_.size();
        status.valid |= ZIP_STAT_SIZE;
        return sizeof status;
      }
      default: return 0;
    }
  }

  zip_int64_t read(char* out, zip_uint64_t size) {
    const auto count = static_cast<zip_int64_t>(from_.from(offset_).copy(out, size));
    offset_ += count;
    consumed_ += count;
    return count;
  }

  Window& from_;
  std::int64_t offset_ = 0;
  std::int64_t consumed_ = 0;
  zip_error_t error_{};
  std::exception_ptr failure_;
};

bool is_data_member(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return !name.empty() && !is_system_file(name) && !is_documentation(name);
}

class ZipMember final : public Decompressor {
 public:
  explicit ZipMember(Window& from) : source_(from) {
    Handle<zip_source_t, zip_source_free> source(source_.create());
    zip_error_t error;
    zip_error_init(&error);
    archive_.reset(zip_open_from_source(source.get(), ZIP_RDONLY, &error));
    if (!archive_) fail_with(&error);
    std::ignore = source.release();  // The archive has it now.
    member_.reset(zip_fopen_index(archive_.get(), find_member(), 0));
    if (!member_) fail_with(zip_get_error(archive_.get()));
  }

  std::size_t next(std::span<std::uint8_t> out) override {
    const zip_int64_t count = zip_fread(member_.get(), out.data(), out.size());
    if (count < 0) fail_with(zip_file_get_error(member_.get()));
    return count;
  }

  std::int64_t consumed() const override { return source_.consumed(); }
  std::string member_name() const override { return name_; }

 private:
  zip_int64_t find_member() {
    std::vector<std::string> names;
    zip_int64_t found = 0;
    for (zip_int64_t index = 0; index < zip_get_num_entries(archive_.get(), 0); ++index) {
      const char* const name = zip_get_name(archive_.get(), index, 0);
      if (name == nullptr || !is_data_member(name)) continue;
      if (names.emplace_back(name) == "xl/workbook.xml")
        fail<DataError>("the file is an Excel workbook. Export it as a CSV");
      found = index;
    }
    if (names.size() != 1) {
      fail<DataError>(
          "the ZIP archive holds {} ({}), and only an archive of one is read as it is. Unpack it",
          counted(std::ssize(names), "data file"), quoted_list(names));
    }
    name_ = names[0];
    return found;
  }

  [[noreturn]] void fail_with(zip_error_t* error) const {
    source_.rethrow_failure();
    const std::string cause = zip_error_strerror(error);
    zip_error_fini(error);
    fail<DataError>(
        "the ZIP archive cannot be read ({}), as when it is truncated or corrupt. "
        "Download it again, or unpack it",
        cause);
  }

  ZipSource source_;
  Handle<zip_t, zip_discard> archive_;
  Handle<zip_file_t, zip_fclose> member_;
  std::string name_;
};

}  // namespace

std::unique_ptr<Decompressor> zip_decompressor(Window& from) {
  return std::make_unique<ZipMember>(from);
}

}  // namespace infeed
