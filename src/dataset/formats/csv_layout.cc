#include "dataset/formats/csv_layout.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>
#include <span>

#include "base/fail.h"
#include "base/numbers.h"
#include "base/words.h"

namespace infeed::csv {
namespace {

constexpr std::size_t kSampledRows = 200;
constexpr std::size_t kMostTitleRows = 20;

struct SampledRow {
  std::string_view text;
  std::vector<std::string> cells{};
  bool after_blank = false;

  std::string_view cell(std::size_t column) const {
    return column < cells.size() ? trimmed(cells[column]) : "";
  }

  std::size_t filled() const {
    return std::ranges::count_if(cells,
                                 [](const std::string& cell) { return !trimmed(cell).empty(); });
  }

  // Up to the last cell that is not empty.
  std::size_t width() const {
    std::size_t width = cells.size();
    while (width > 0 && cell(width - 1).empty()) --width;
    return width;
  }
};

using Rows = std::span<const SampledRow>;

// The first rows that are not blank.
std::vector<SampledRow> sample(std::string_view text, bool complete, const Syntax& syntax) {
  std::vector<SampledRow> rows;
  std::vector<Cell> cells;
  for (bool after_blank = false; !text.empty() && rows.size() < kSampledRows;) {
    const Row row = split_row(text, syntax, cells);
    if (!row.ended && !complete && !rows.empty()) break;
    SampledRow sampled{.text = text.substr(0, row.length), .after_blank = after_blank};
    text.remove_prefix(row.length);
    after_blank = is_blank(sampled.text, syntax);
    if (after_blank) continue;
    for (const Cell& cell : cells) cell.unescape(sampled.cells.emplace_back());
    rows.push_back(std::move(sampled));
  }
  return rows;
}

// The commonest number of cells, and its share of the rows. A title loses a tie.
std::pair<std::size_t, double> usual_width(Rows rows) {
  std::map<std::size_t, int> counts;
  for (const SampledRow& row : rows) ++counts[row.cells.size()];
  std::pair<std::size_t, double> best{0, 0};
  for (const auto& [width, count] : counts) {
    const double share = count / static_cast<double>(rows.size());
    if (share >= best.second) best = {width, share};
  }
  return best;
}

// The one that splits the most rows alike, the first ones among them.
char find_delimiter(std::string_view head, bool complete, Syntax syntax) {
  const char usual = syntax.delimiter;
  std::pair<double, char> best{0, usual};
  for (const char candidate : {usual, '\t', ';', ',', '|'}) {
    syntax.delimiter = candidate;
    const std::vector<SampledRow> rows = sample(head, complete, syntax);
    const auto [width, share] = usual_width(rows);
    const bool in_first_row = !rows.empty() && rows[0].cells.size() > 1;
    const double score = width > 1 ? share : 0.01 * static_cast<double>(in_first_row);
    if (score > best.first &&
        (candidate == usual || score >= 0.5 || (in_first_row && best.first == 0)))
      best = {score, candidate};
  }
  return best.second;
}

bool is_spaced(Rows rows) {
  int spaced = 0;
  for (const SampledRow& row : rows) {
    for (std::size_t column = 1; column < row.cells.size(); ++column) {
      if (row.cells[column].empty()) continue;
      spaced += row.cells[column].starts_with(' ') ? 1 : -9;  // A quoted comma may have none.
    }
  }
  return rows.size() > 1 && spaced > std::ssize(rows) / 2;
}

bool is_number(std::string_view text) {
  const std::optional<Number> number = parse_number(text, Decimal::kEither);
  return number && std::isfinite(*number);
}

bool stands_for_missing(std::string_view text) {
  constexpr std::array<std::string_view, 8> kWords{"",     "na",   "n/a", "nan",
                                                   "null", "none", "-",   "?"};
  return std::ranges::count(kWords, lower_case(text)) != 0;
}

std::string_view short_extension(std::string_view text) {
  const std::size_t dot = text.rfind('.');
  return dot != std::string_view::npos && dot + 1 < text.size() && text.size() - dot <= 5
             ? text.substr(dot)
             : "";
}

enum class RowKind { kHeader, kRecord, kEither };

// A header has a word above numbers. A record has a cell like those below it.
RowKind classify_first_row(Rows rows) {
  const SampledRow& first = rows[0];
  const Rows below = rows.subspan(1);
  bool like_record = false;
  // As the columns of a pandas frame without names do, after its index if that was written.
  const std::size_t index_columns = first.cell(0).empty() ? 1 : 0;
  bool counts_from_zero = first.width() > 1;
  for (std::size_t column = index_columns; column < first.width(); ++column) {
    const std::string_view name = first.cell(column);
    counts_from_zero = counts_from_zero && name == std::to_string(column - index_columns);
    if (stands_for_missing(name)) continue;
    const auto share = [&](auto has) {
      const auto count = std::ranges::count_if(
          below, [&](const SampledRow& row) { return has(row.cell(column)); });
      return static_cast<double>(count) /
             static_cast<double>(std::max<std::size_t>(below.size(), 1));
    };
    if (!is_number(name) && share(is_number) > 0.8) return RowKind::kHeader;
    const bool recurs = std::ranges::any_of(below, [&](const SampledRow& row) {
      return row.cell(column) == name && row.cells != first.cells;
    });
    const bool file_name =
        !short_extension(name).empty() && share([&](std::string_view cell) {
                                            return short_extension(cell) == short_extension(name);
                                          }) > 0.8;
    const bool sentence = std::ranges::count(name, ' ') >= 3;
    like_record = like_record || is_number(name) || recurs || file_name || sentence;
  }
  if (counts_from_zero) return RowKind::kHeader;
  return like_record ? RowKind::kRecord : RowKind::kEither;
}

// A title has one cell, or is set off by a blank row, or is a comment.
std::size_t count_title_rows(Rows rows, std::size_t width) {
  std::size_t titles = 0;
  for (std::size_t i = 0; i + 1 < std::min(rows.size(), kMostTitleRows); ++i) {
    const SampledRow& row = rows[i];
    const bool comment = row.text.starts_with("# ") && row.cells.size() != width;
    const bool one_cell = width > 1 && row.width() == 1 && rows[i + 1].filled() > 0;
    if (!comment && row.filled() >= std::max<std::size_t>(width, 2)) break;
    if (rows[i + 1].after_blank && row.width() < width) titles = i + 1;
    if ((comment || one_cell) && titles == i) titles = i + 1;
  }
  // With trailing delimiters, a table of one column looks like titles all the way down.
  return titles < rows.size() && (rows[titles].width() > 1 || width == 1) ? titles : 0;
}

// A lone cell right above the first row of a table could as well be the header of one column, whose
// texts hold the delimiter.
bool could_be_one_column(Rows rows) {
  return rows.size() > 1 && rows[0].cells.size() == 1 && !rows[0].text.starts_with('#') &&
         rows[1].cells.size() > 1 && !rows[1].after_blank &&
         classify_first_row(rows.subspan(1)) != RowKind::kHeader;
}

// It is, if that cell is one word, the usual delimiter splits no row, and the next row reads as
// text.
bool is_one_column(std::string_view text, bool complete, Syntax found, char usual) {
  const std::vector<SampledRow> split = sample(text, complete, found);
  if (!could_be_one_column(split) || split[0].cell(0).find(' ') != std::string_view::npos)
    return false;
  found.delimiter = usual;
  const auto has_one_cell = [](const SampledRow& row) { return row.cells.size() == 1; };
  return std::ranges::all_of(sample(text, complete, found), has_one_cell) &&
         (is_spaced(split) || classify_first_row(Rows(split).subspan(1)) == RowKind::kRecord);
}

bool is_header(Rows rows, const CsvOptions& options, bool under_title) {
  if (options.header) return *options.header;
  const RowKind kind = classify_first_row(rows);
  const std::string shown = excerpt(trimmed(rows[0].text));
  if (!options.names) {
    if (kind != RowKind::kRecord) return true;
    fail<DataError>(
        "its first row{}, {}, looks like a record, so it seems to have no header. Pass "
        "names=[...], or header=True if that is one",
        under_title ? " under the title" : "", shown);
  }
  const auto alike = [](const std::string& a, const std::string& b) {
    return lower_case(trimmed(a)) == lower_case(trimmed(b));
  };
  if (std::ranges::equal(rows[0].cells, *options.names, alike)) return true;
  if (kind != RowKind::kHeader || is_number(rows[0].cell(0))) return false;
  fail<DataError>(
      "names were given, but its first row, {}, looks like a header. Pass header=True to replace "
      "it, or header=False if it is a record",
      shown);
}

std::vector<std::string> name_columns(const SampledRow& header, std::size_t count,
                                      bool from_header) {
  std::vector<std::string> names;
  for (std::size_t column = 0; column < count; ++column) {
    const std::string_view name = from_header ? header.cell(column) : "";
    names.push_back(name.empty() ? fmt::format("{}{}", from_header ? "Unnamed: " : "", column)
                                 : std::string(name));
  }
  return names;
}

void check_names(const std::vector<std::string>& names) {
  std::set<std::string_view> seen;
  for (const std::string& name : names) {
    if (!seen.insert(name).second) {
      fail<DataError>("two columns are called {}. Rename one, or pass names=[...] with header=True",
                      excerpt(name));
    }
  }
}

std::string_view without_lines(std::string_view text, std::int64_t count, char line_end) {
  for (; count > 0 && !text.empty(); --count)
    text.remove_prefix(std::min(text.find(line_end), text.size() - 1) + 1);
  return text;
}

}  // namespace

Layout find_layout(std::string_view head, bool complete, Syntax usual, const CsvOptions& options) {
  Layout layout{usual};
  Syntax& syntax = layout.syntax;
  std::string_view text = without_lines(head, options.skip_rows.value_or(0), syntax.line_end);
  std::optional<char> delimiter = options.delimiter;
  if (text.size() > 5 && text.starts_with("sep=") &&
      (text[5] == '\r' || text[5] == '\n')) {  // Excel's hint.
    delimiter = delimiter.value_or(text[4]);
    text = without_lines(text, 1, syntax.line_end);
  }
  syntax.delimiter = delimiter ? *delimiter : find_delimiter(text, complete, syntax);
  if (!delimiter && is_one_column(text, complete, syntax, usual.delimiter)) {
    layout.warning = fmt::format(
        "it is read as one column, though most rows hold {0:?}. Pass delimiter={1:?} if that "
        "is right, or else delimiter={0:?}",
        syntax.delimiter, usual.delimiter);
    layout.looked_delimited = true;
    syntax.delimiter = usual.delimiter;
  }
  syntax.spaced = is_spaced(sample(text, complete, syntax));
  const std::vector<SampledRow> sampled = sample(text, complete, syntax);
  layout.first_record = text.data() - head.data();
  if (sampled.empty()) {
    if (!complete)
      fail<DataError>("its start has no row. Remove the blank lines, or lower skip_rows");
    return layout;
  }

  // Without a header, nothing tells a title from a ragged record.
  const std::size_t width = usual_width(sampled).first;
  const bool may_have_title = !options.skip_rows && options.header.value_or(!options.names);
  const Rows rows = Rows(sampled).subspan(may_have_title ? count_title_rows(sampled, width) : 0);
  const bool has_header = is_header(rows, options, rows.size() < sampled.size());
  if (rows.size() + 1 == sampled.size() && could_be_one_column(sampled)) {
    layout.warning = fmt::format(
        "its first line, {}, is taken for a title, and {} for the header. Pass skip_rows=1 if that "
        "is right. If it has one column, pass a delimiter that it does not hold",
        excerpt(trimmed(sampled[0].text)), excerpt(trimmed(rows[0].text)));
  }
  if (has_header) {
    layout.header = trimmed(rows[0].text);
    layout.first_record = rows[0].text.end() - head.begin();
  }

  // Columns at the end that have neither a name nor a value come of trailing delimiters.
  std::size_t count = has_header ? rows[0].cells.size() : width;
  const auto unused = [&](std::size_t column) {
    return std::ranges::all_of(rows,
                               [&](const SampledRow& row) { return row.cell(column).empty(); });
  };
  while (count > 1 && unused(count - 1)) --count;
  layout.columns = options.names ? *options.names : name_columns(rows[0], count, has_header);
  layout.most_cells = std::max(layout.columns.size(), has_header ? rows[0].cells.size() : 0);
  if (width > layout.most_cells && unused(layout.columns.size())) layout.most_cells = width;
  if (options.names &&
      (layout.columns.size() < count || layout.columns.size() > std::max(width, count))) {
    fail<DataError>("its rows have {}, but names has {}. Give one for each",
                    counted(static_cast<std::int64_t>(count), "field"), layout.columns.size());
  }
  check_names(layout.columns);
  return layout;
}

}  // namespace infeed::csv
