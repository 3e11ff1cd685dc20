#pragma once

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "base/per_process.h"
#include "dataset/formats/formats.h"

// What the text formats share. Their notes begin with a TextStyle.
namespace infeed {

struct TextStyle {
  char line_end = '\n';  // Old Macs end lines with '\r'.
  bool windows_1252 = false;
};

class LineFormat : public ShardFormat {
 public:
  explicit LineFormat(const OpenOptions& options)
      : ShardFormat(options),
        guesses_encoding_(!options.encoding),
        max_expansion_(options.max_expansion) {}

  std::string location(const Located& record) const override;
  std::string location_in(const Located& record, const Stretch& stretch) const override;
  std::optional<std::int64_t> entry(Window& window, const Stretch& stretch) const override;

 protected:
  // A pass over a file's records.
  struct Pass {
    // Of a stretch after the file's first, `line_end` is what that one showed.
    explicit Pass(Window& given, const Stretch& part = {}, char line_end = '\n');

    // "line 12", of where the pass is.
    std::string line() const;

    Window& window;
    Stretch stretch;
    std::int64_t at = 0;  // After any byte-order mark.
    TextStyle style;
    bool all_utf8 = true;
  };

  // The bytes from where the pass is that `measure(text, complete)` counts, once it can tell: it
  // gives zero for text that stops short, unless that is `complete`, being all the rest. There are
  // none if the stretch ends inside the record.
  template <class Measure>
  std::string_view next_record(Pass& pass, Measure measure) const {
    for (std::int64_t wanted = 1;;) {
      const std::string_view text = pass.window.from(pass.at, wanted);
      const bool is_rest = pass.at + std::ssize(text) == pass.window.size();
      const std::size_t length = measure(text, is_rest && pass.stretch.ends_record);
      if (std::cmp_greater(length == 0 ? text.size() : length, max_record_bytes_))
        fail_too_large(pass.line());
      if (length > 0 || is_rest) return checked(pass, text.substr(0, length));
      wanted = std::min(4 * std::ssize(text), max_record_bytes_ + 1);
    }
  }

  // With its line end.
  std::string_view next_line(Pass& pass) const;

  // Notes that a record starts where the pass is.
  void add_record(const Pass& pass, IndexDraft& draft) const;

  // Settles the encoding, and ends the draft's starts.
  void finish(Pass& pass, IndexDraft& draft) const;

  // Of a finished draft.
  static Split up_to(const Pass& pass, IndexDraft draft);

  // Whether the lines of a file that begins so end with line feeds, which can be found anywhere.
  static bool has_line_feeds(std::string_view head);

 private:
  // It goes on from where it was, so that naming many records in order takes one pass.
  struct LineCounter {
    std::string line_at(const Shard& given, std::int64_t wanted, char line_end);

    const Shard* shard = nullptr;
    std::int64_t offset = 0;
    std::int64_t line = 1;
  };

  struct SharedCounter {
    std::mutex mutex;
    LineCounter counter;
  };

  static std::string_view checked(Pass& pass, std::string_view record);

  bool guesses_encoding_;
  double max_expansion_;
  PerProcess<SharedCounter> last_asked_;
};

// Reads records as UTF-8.
class LineReader : public RecordReader {
 protected:
  // The record and whatever blank lines follow it, padded as a Window's views are.
  std::string_view read_text(const Located& record);

  // Up to the first line end.
  std::string_view read_line(const Located& record);

 private:
  ByteBuffer raw_;
  std::string converted_;
};

}  // namespace infeed
