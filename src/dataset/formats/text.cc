// A record a line. Empty lines are records too, so that files of parallel text stay in step.

#include "dataset/formats/lines.h"

namespace infeed {
namespace {

class TextReader final : public LineReader {
 public:
  void load(const Located& record) override { line_ = read_line(record); }
  void get(const Located& /*record*/, const Wanted& /*wanted*/, Datum& out) override {
    out.set_text(line_);
  }

 private:
  std::string_view line_;
};

class TextLines final : public LineFormat {
 public:
  using LineFormat::LineFormat;

  IndexDraft index(Window& window) const override {
    IndexDraft draft{.columns = {"text"}};
    Pass pass(window);
    for (; pass.at < window.size(); pass.at += std::ssize(next_line(pass))) add_record(pass, draft);
    finish(pass, draft);
    return draft;
  }

  std::unique_ptr<RecordReader> make_reader() const override {
    return std::make_unique<TextReader>();
  }
};

}  // namespace

std::unique_ptr<ShardFormat> text_format(const OpenOptions& options) {
  return std::make_unique<TextLines>(options);
}

}  // namespace infeed
