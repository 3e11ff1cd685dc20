#include "dataset/formats/lines.h"

#include "base/fail.h"
#include "base/utf8.h"
#include "base/words.h"
#include "dataset/formats/encoding.h"

namespace infeed {
namespace {

TextStyle style_of(const Located& record) { return load<TextStyle>(record.notes.data()); }

// Lone carriage returns end the lines if they outnumber line feeds, and come first.
char line_end_in(std::string_view head) {
  const std::size_t first = head.find_first_of("\r\n");
  if (first == std::string_view::npos || head[first] == '\n') return '\n';
  const std::size_t after = head.find_first_not_of('\r', first);
  const bool lone = after == std::string_view::npos || head[after] != '\n';
  return lone && std::ranges::count(head, '\r') > std::ranges::count(head, '\n') ? '\r' : '\n';
}

}  // namespace

LineFormat::Pass::Pass(Window& given) : window(given) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  const std::string_view head = window.from(0, 256 << 10);
  while (head.substr(at).starts_with(kByteOrderMark)) at += kByteOrderMark.size();
  style.line_end = line_end_in(head);
  if (head.starts_with("version https://git-lfs"))
    fail<DataError>("it is a Git LFS pointer. Run `git lfs pull`");
  if (const std::string start = lower_case(trimmed(head.substr(at, 64)));
      start.starts_with("<!doctype html") || start.starts_with("<html")) {
    fail<DataError>("it is a web page, as a failed download leaves. Download it again");
  }
}

std::string LineFormat::LineCounter::line_at(const Shard& given, std::int64_t wanted,
                                             char line_end) {
  if (&given != shard || wanted < offset) *this = {&given};
  for (Window window(given); offset < wanted;) {
    const std::string_view text = window.from(offset).substr(0, wanted - offset);
    line += std::ranges::count(text, line_end);
    offset += std::ssize(text);
  }
  return fmt::format("line {}", line);
}

std::string LineFormat::Pass::line() const {
  return LineCounter().line_at(window.shard(), at, style.line_end);
}

std::string LineFormat::location(const Located& record) const {
  const std::scoped_lock lock(last_asked_->mutex);
  return last_asked_->counter.line_at(record.shard, record.start, style_of(record).line_end);
}

std::string_view LineFormat::checked(Pass& pass, std::string_view record) {
  pass.all_utf8 = pass.all_utf8 && is_utf8(record);
  return record;
}

std::string_view LineFormat::next_line(Pass& pass) const {
  return next_record(pass, [&](std::string_view text, bool complete) {
    const std::size_t length = text.find(pass.style.line_end) + 1;
    return length == 0 && complete ? text.size() : length;
  });
}

void LineFormat::add_record(const Pass& pass, IndexDraft& draft) const {
  constexpr std::size_t kHarmlessRecords = 8 << 20;
  const std::size_t records = draft.starts.size();
  if (records > kHarmlessRecords &&
      static_cast<double>(records * sizeof pass.at) >
          max_expansion_ * static_cast<double>(pass.window.shard().stored_size())) {
    fail<DataError>(
        "it has over {}, whose index is more than the limit of {:g} times the file. If that is "
        "right, raise open(max_expansion=...)",
        counted(std::ssize(draft.starts) - 1, "record"), max_expansion_);
  }
  draft.starts.push_back(pass.at);
}

void LineFormat::finish(Pass& pass, IndexDraft& draft) const {
  draft.starts.push_back(pass.at);
  pass.style.windows_1252 =
      !pass.all_utf8 && guesses_encoding_ && reads_as_windows_1252(pass.window);
  if (pass.style.windows_1252) {
    draft.warn(
        "it is not UTF-8, and is read as Windows-1252. Pass encoding='cp1252' if that is right, or "
        "else the right one");
  }
  draft.notes.insert(0, as_text(bytes_of(pass.style)));
}

std::string_view LineReader::read_text(const Located& record) {
  const auto size = static_cast<std::size_t>(record.end - record.start);
  if (raw_.size() < size + Window::kPadding) raw_.resize(size + Window::kPadding);
  record.shard.read(record.start, {reinterpret_cast<std::uint8_t*>(raw_.data()), size});
  const std::string_view text(raw_.data(), size);
  if (!style_of(record).windows_1252) {
    if (is_utf8(text)) return text;
    fail<AdvisedError>("{}. Correct it, or give open() the file's encoding=",
                       describe_invalid_utf8(text));
  }
  converted_.clear();
  append_windows_1252(text, converted_);
  converted_.append(Window::kPadding, '\0');
  return {converted_.data(), converted_.size() - Window::kPadding};
}

std::string_view LineReader::read_line(const Located& record) {
  std::string_view line = read_text(record);
  line = line.substr(0, line.find(style_of(record).line_end));
  return line.substr(0, line.size() - (line.ends_with('\r') ? 1 : 0));
}

}  // namespace infeed
