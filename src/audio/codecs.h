#pragma once

#include <exception>
#include <memory>

#include "audio/decoder.h"

namespace infeed::audio {

// A position in a file, for a C library's callbacks, through which no exception may pass.
class FileCursor {
 public:
  // It hides the bytes before `start`.
  FileCursor(const Shard& file, std::int64_t start) : window_(file), start_(start) {}

  std::int64_t size() const { return window_.size() - start_; }
  std::int64_t tell() const { return position_; }
  std::int64_t last_sought() const { return last_sought_; }

  // As POSIX's. A read gives zero at the end, and after a failure.
  std::int64_t read(void* out, std::int64_t count) noexcept;
  std::int64_t seek(std::int64_t offset, int whence) noexcept;

  // Keeps what `call` throws, and gives whether all has gone well so far.
  template <class Call>
  bool attempt(const Call& call) noexcept {
    try {
      if (!failure_) call();
    } catch (...) {
      failure_ = std::current_exception();
    }
    return !failure_;
  }

  void rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  Window window_;
  std::int64_t start_;
  std::int64_t position_ = 0;
  std::int64_t last_sought_ = 0;
  std::exception_ptr failure_;
};

// `start` is past any ID3 tag.
std::unique_ptr<Decoder> open_flac(const Shard& file, std::int64_t start, bool is_ogg);
std::unique_ptr<Decoder> open_mp3(const Shard& file, std::int64_t start);
std::unique_ptr<Decoder> open_with_sndfile(const Shard& file, std::int64_t start,
                                           std::string_view format);

// The libraries read what there is of a file that is cut off, so these throw DataError for one.
void check_chunks(const Shard& file, std::int64_t start);  // Of WAV and AIFF.
void check_wave64(const Shard& file, std::int64_t start);
void check_sphere(const Shard& file, std::int64_t start);
void check_ogg(const Shard& file, std::int64_t start);

// They also pass over a damaged page, so that all after it comes too early. Throws DataError.
void check_ogg_pages(FileCursor& cursor, std::int64_t begin, std::int64_t end);

}  // namespace infeed::audio
