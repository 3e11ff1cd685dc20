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
    Pass pass(window);
    return index_lines(pass);
  }

  Split split(Window& window, const Stretch& stretch, std::any& layout) const override {
    Pass pass(window, stretch, layout.has_value() ? std::any_cast<char>(layout) : '\n');
    layout = pass.style.line_end;
    IndexDraft draft = index_lines(pass);
    return up_to(pass, std::move(draft));
  }

  bool can_enter(std::string_view head) const override { return has_line_feeds(head); }

  std::unique_ptr<RecordReader> make_reader() const override {
    return std::make_unique<TextReader>();
  }

 private:
  IndexDraft index_lines(Pass& pass) const {
    IndexDraft draft{.columns = {"text"}};
    for (std::string_view line; !(line = next_line(pass)).empty(); pass.at += std::ssize(line))
      add_record(pass, draft);
    finish(pass, draft);
    return draft;
  }
};

}  // namespace

std::unique_ptr<ShardFormat> text_format(const OpenOptions& options) {
  return std::make_unique<TextLines>(options);
}

}  // namespace infeed
