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

std::int64_t count_lines(std::string_view text, char line_end) {
  std::int64_t lines = 0;
  for (std::size_t at = 0; (at = text.find(line_end, at)) != std::string_view::npos; ++at) ++lines;
  return lines;
}

std::string line_in(const Shard& shard, const Stretch& stretch, std::int64_t at, char line_end) {
  if (stretch.lines_before == Stretch::kUncounted)
    return fmt::format("the line at byte {}", with_commas(stretch.offset + at));
  std::int64_t line = stretch.lines_before + 1;
  Window window(shard);
  for (std::int64_t offset = 0; offset < at;) {
    const std::string_view text = window.from(offset).substr(0, at - offset);
    line += count_lines(text, line_end);
    offset += std::ssize(text);
  }
  return fmt::format("line {}", line);
}

}  // namespace

LineFormat::Pass::Pass(Window& given, const Stretch& part, char line_end)
    : window(given), stretch(part), style{line_end} {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  constexpr int kTellingBytes = 256 << 10;
  if (stretch.offset > 0) return;
  const std::string_view head = window.from(0, kTellingBytes).substr(0, kTellingBytes);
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
  return line_in(window.shard(), stretch, at, style.line_end);
}

std::string LineFormat::location(const Located& record) const {
  const std::scoped_lock lock(last_asked_->mutex);
  return last_asked_->counter.line_at(record.shard, record.start, style_of(record).line_end);
}

std::string LineFormat::location_in(const Located& record, const Stretch& stretch) const {
  return line_in(record.shard, stretch, record.start, style_of(record).line_end);
}

std::optional<std::int64_t> LineFormat::entry(Window& window, const Stretch& stretch) const {
  const std::size_t end = window.from(0, window.size()).find('\n');
  if (end != std::string_view::npos) return end + 1;
  return stretch.ends_file ? std::optional(window.size()) : std::nullopt;
}

bool LineFormat::has_line_feeds(std::string_view head) {
  return line_end_in(head) == '\n' && head.find('\n') != std::string_view::npos;
}

Split LineFormat::up_to(const Pass& pass, IndexDraft draft) {
  const std::string_view text = pass.window.from(0, pass.at).substr(0, pass.at);
  const bool counts = pass.stretch.lines_before != Stretch::kUncounted;
  return {std::move(draft), pass.at, counts ? count_lines(text, pass.style.line_end) : 0};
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
  raw_.reset(record.end - record.start + Window::kPadding);
  const std::string_view text = as_text(record.bytes(raw_));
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
