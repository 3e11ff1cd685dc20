#include "dataset/formats/csv_row.h"

#include <algorithm>

namespace infeed::csv {
namespace {

constexpr std::size_t kNone = std::string_view::npos;

// From the opening quote. Gives the offset after the closing one, or kNone.
std::size_t read_quoted(std::string_view text, std::size_t at, Cell& cell) {
  const std::size_t start = at + 1;
  for (at = text.find('"', start); at != kNone; at = text.find('"', at + 2)) {
    if (at + 1 == text.size() || text[at + 1] != '"') break;
    cell.escaped = true;
  }
  cell.raw = text.substr(start, at - start);
  return at == kNone ? kNone : at + 1;
}

}  // namespace

void Cell::unescape(std::string& out) const {
  std::string_view rest = raw;
  for (std::size_t quote = 0; escaped && (quote = rest.find("\"\"")) != kNone;
       rest.remove_prefix(quote + 2)) {
    out += rest.substr(0, quote + 1);
  }
  out += rest;
}

Row split_row(std::string_view text, const Syntax& syntax, std::vector<Cell>& cells) {
  constexpr std::size_t kMostCellsKept = 1 << 17;  // Above any row that is of use.
  Row row;
  cells.clear();
  std::size_t line_end = std::min(text.find(syntax.line_end), text.size());
  for (std::size_t at = 0;; ++at) {
    Cell cell;
    if (syntax.spaced && !cells.empty() && at < line_end && text[at] == ' ') ++at;
    const bool quoted = syntax.quoting && at < line_end && text[at] == '"';
    if (quoted) {
      at = read_quoted(text, at, cell);
      row.multiline = row.multiline || at > line_end;
      if (at == kNone) return {text.size(), false, row.multiline, Fault::kUnclosedQuote};
      if (at > line_end) line_end = std::min(text.find(syntax.line_end, at), text.size());
    }
    const std::size_t end = std::min(text.substr(0, line_end).find(syntax.delimiter, at), line_end);
    std::string_view rest = text.substr(at, end - at);
    while (end == line_end && rest.ends_with('\r')) rest.remove_suffix(1);
    if (!quoted) cell.raw = rest;
    if (quoted && rest.find_first_not_of(' ') != kNone) row.fault = Fault::kStrayQuote;
    if (cells.size() < kMostCellsKept) cells.push_back(cell);
    at = end;
    if (at == line_end) break;
  }
  row.ended = line_end < text.size();
  row.length = line_end + (row.ended ? 1 : 0);
  return row;
}

bool is_blank(std::string_view row, const Syntax& syntax) {
  return std::ranges::all_of(row, [&](char letter) {
    return letter == syntax.delimiter || letter == ' ' || letter == '\t' || letter == '\r' ||
           letter == '\n' || letter == '\x1A';
  });
}

}  // namespace infeed::csv
