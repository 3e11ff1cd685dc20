// CSV and TSV. The index finds where rows end, and refuses what would merge rows. What is wrong
// within one row is found when it is read, so it can be skipped.
//
// The notes are a TextStyle, a `Notes`, and the header's text.

#include <optional>

#include "base/fail.h"
#include "base/utf8.h"
#include "base/words.h"
#include "dataset/formats/csv_layout.h"
#include "dataset/formats/encoding.h"
#include "dataset/formats/lines.h"

namespace infeed {
namespace {

using csv::Fault;

struct Notes {
  csv::Syntax syntax;
  std::uint32_t most_cells;
  std::uint32_t looked_delimited;
};

// Rows such as ",,", which other tools count as records.
struct EmptyRows {
  std::int64_t count = 0;
  std::int64_t before_records = 0;
  std::string first;
};

class CsvReader final : public LineReader {
 public:
  explicit CsvReader(std::optional<char> decimal) : decimal_(decimal) {}

  void load(const Located& record) override {
    const Bytes own = record.notes.subspan(sizeof(TextStyle));
    const auto [syntax, most_cells, looked_delimited] = infeed::load<Notes>(own.data());
    delimiter_ = syntax.delimiter;
    const std::string_view text = read_text(record);
    const csv::Row row = split_row(text, syntax, cells_);
    if (row.fault != Fault::kNone) {
      fail<AdvisedError>(
          "text follows the quote that closes a field, in {}. Double the quotes inside a quoted "
          "field, or give open() quoting=False",
          excerpt(trimmed(text)));
    }
    while (cells_.size() > record.columns.size() && cells_.size() <= most_cells &&
           trimmed(cells_.back().raw).empty())
      cells_.pop_back();
    if (cells_.size() != record.columns.size()) {
      fail<AdvisedError>(
          "the row has {}, but there are {}: {}. Correct it, with quotes around any text that "
          "holds a {}",
          counted(std::ssize(cells_), "field"), counted(std::ssize(record.columns), "column"),
          excerpt(trimmed(text)), delimiter_ == '\t' ? "tab" : excerpt({&delimiter_, 1}));
    }
    const std::string_view header = as_text(own.subspan(sizeof(Notes)));
    if (cells_.size() > 1 && !header.empty() && text.starts_with(header) &&
        trimmed(text) == header) {
      fail<AdvisedError>("the row repeats the header, as in files that were joined. Remove it");
    }
  }

  void get(const Located& /*record*/, const Wanted& wanted, Datum& out) override {
    const csv::Cell& cell = cells_[wanted.column];
    std::string_view text = cell.raw;
    if (cell.escaped) {
      unescaped_.clear();
      cell.unescape(unescaped_);
      out.storage.clear();
      out.storage.append(as_bytes(unescaped_));
      text = as_text(out.storage.view());
    }
    // Spreadsheets use semicolons where the comma is taken by numbers.
    const Decimal usual = delimiter_ == ','   ? Decimal::kPoint
                          : delimiter_ == ';' ? Decimal::kEither
                                              : Decimal::kEitherUnsure;
    out.set_text(text, decimal_ ? (decimal_ == ',' ? Decimal::kComma : Decimal::kPoint) : usual);
  }

 private:
  std::optional<char> decimal_;
  char delimiter_ = ',';
  std::vector<csv::Cell> cells_;
  std::string unescaped_;
};

// Whether each line of a row that spans several would be a whole row by itself.
bool lines_are_rows(std::string_view text, const csv::Layout& layout) {
  while (!text.empty()) {
    const std::string_view line =
        text.substr(0, std::min(text.find(layout.syntax.line_end), text.size() - 1) + 1);
    if (!is_blank(line, layout.syntax) &&
        std::ranges::count(line, '\t') + 1 < std::ssize(layout.columns))
      return false;
    text.remove_prefix(line.size());
  }
  return layout.columns.size() > 1;
}

class Csv final : public LineFormat {
 public:
  Csv(const OpenOptions& options, char usual_delimiter)
      : LineFormat(options), options_(options.csv), usual_delimiter_(usual_delimiter) {
    if (options_.delimiter &&
        std::string_view("\"\r\n").find(*options_.delimiter) != std::string_view::npos) {
      fail<ConfigError>("delimiter cannot be a quote or a line end.");
    }
    if (options_.decimal && options_.decimal != '.' && options_.decimal != ',')
      fail<ConfigError>("decimal must be '.' or ','.");
    if (options_.skip_rows.value_or(0) < 0) fail<ConfigError>("skip_rows cannot be negative.");
    if (options_.names && options_.names->empty())
      fail<ConfigError>("names is empty. Name each column, or leave it out.");
  }

  IndexDraft index(Window& window) const override {
    Dialect dialect;
    return index_start(window, {}, dialect).first;
  }

  Split split(Window& window, const Stretch& stretch, std::any& layout) const override {
    if (stretch.offset == 0) {
      auto [draft, pass] = index_start(window, stretch, layout.emplace<Dialect>());
      return up_to(pass, std::move(draft));
    }
    const auto& dialect = std::any_cast<const Dialect&>(layout);
    Pass pass(window, stretch, dialect.layout.syntax.line_end);
    std::optional<IndexDraft> draft = index_rows(pass, dialect.layout);
    if (!draft) {
      fail<DataError>(
          "{} has a quote that encloses no field, so its quotes may be only text. Pass "
          "quoting=False if they are, or else quoting=True",
          pass.line());
    }
    draft->columns = dialect.columns;
    return up_to(pass, std::move(*draft));
  }

  std::unique_ptr<RecordReader> make_reader() const override {
    return std::make_unique<CsvReader>(options_.decimal);
  }

  std::string_view correction(Bytes notes) const override {
    return load<Notes>(&notes[sizeof(TextStyle)]).looked_delimited != 0
               ? "it has one column, but was split into several and lost a row"
               : "";
  }

 private:
  static constexpr std::int64_t kHeadBytes = 1 << 20;

  struct Dialect {
    csv::Layout layout;
    std::vector<std::string> columns;  // In UTF-8.
  };

  // Half the world's TSV files are quoted like CSV, and in the other half a quote is only text.
  std::pair<IndexDraft, Pass> index_start(Window& window, const Stretch& stretch,
                                          Dialect& dialect) const {
    for (bool quoting = options_.quoting.value_or(true);; quoting = false) {
      Pass pass(window, stretch);
      const std::string_view head = window.from(pass.at, kHeadBytes).substr(0, kHeadBytes);
      const bool complete = stretch.ends_file && pass.at + std::ssize(head) == window.size();
      const csv::Layout& layout = dialect.layout = csv::find_layout(
          head, complete, {usual_delimiter_, pass.style.line_end, quoting}, options_);
      check_column_count(layout.columns.size());
      pass.all_utf8 = is_utf8(head.substr(0, layout.first_record));
      pass.at += static_cast<std::int64_t>(layout.first_record);
      std::optional<IndexDraft> draft = index_rows(pass, layout);
      if (!draft) continue;
      if (!options_.names) decode_names(pass, draft->columns);
      dialect.columns = draft->columns;
      return {std::move(*draft), pass};
    }
  }

  // Gives nothing if the quotes turn out to be text.
  std::optional<IndexDraft> index_rows(Pass& pass, const csv::Layout& layout) const {
    const bool quoting = layout.syntax.quoting;
    const bool undecided = !options_.quoting && layout.syntax.delimiter == '\t';

    IndexDraft draft{.columns = layout.columns, .warning = layout.warning};
    EmptyRows empty_rows;
    std::vector<csv::Cell> cells;
    for (std::string_view text; pass.at < pass.window.size(); pass.at += std::ssize(text)) {
      csv::Row row;
      text = next_row(pass, layout.syntax, cells, row);
      if (text.empty()) break;
      if (undecided && quoting &&
          (row.fault != Fault::kNone || (row.multiline && lines_are_rows(text, layout))))
        return std::nullopt;
      if (undecided && !quoting) check_not_escaped(pass, text, layout.syntax, cells);
      if (row.fault == Fault::kUnclosedQuote || (row.fault != Fault::kNone && row.multiline)) {
        fail<DataError>(
            "{} opens a quote that is {}, so the rows after it cannot be told apart. Close it, or "
            "pass quoting=False if quotes are only text",
            pass.line(),
            row.fault == Fault::kUnclosedQuote ? "never closed"
                                               : "closed in mid-field on a later line");
      }
      if (!is_blank(text, layout.syntax)) {
        add_record(pass, draft);
        empty_rows.before_records = empty_rows.count;
      } else if (text.find(layout.syntax.delimiter) != std::string_view::npos &&
                 empty_rows.count++ == 0) {
        empty_rows.first = pass.line();
      }
    }
    if (empty_rows.before_records > 0) {
      draft.warn(fmt::format(
          "it has {} of nothing but delimiters, from {} on. Such a row is no record, so later "
          "records' numbers are lower than in pandas. Remove it, or give it a value",
          counted(empty_rows.before_records, "row"), empty_rows.first));
    }
    draft.notes =
        as_text(bytes_of(Notes{layout.syntax, static_cast<std::uint32_t>(layout.most_cells),
                               layout.looked_delimited ? 1U : 0U}));
    draft.notes += layout.header;
    finish(pass, draft);
    return draft;
  }

  std::string_view next_row(Pass& pass, const csv::Syntax& syntax, std::vector<csv::Cell>& cells,
                            csv::Row& row) const {
    return next_record(pass, [&](std::string_view text, bool complete) -> std::size_t {
      const std::size_t line = text.find(syntax.line_end) + 1;
      row = {};
      if (line > 0 && text.substr(0, line).find('"') == std::string_view::npos) return line;
      row = split_row(text, syntax, cells);
      // A quote that is still open at the limit is reported as such.
      if (row.fault == Fault::kUnclosedQuote && line > 0 && std::ssize(text) > max_record_bytes_)
        return line;
      return row.ended || complete ? row.length : 0;
    });
  }

  static void check_not_escaped(const Pass& pass, std::string_view text, csv::Syntax syntax,
                                std::vector<csv::Cell>& cells) {
    if (text.find("\"\"") == std::string_view::npos) return;
    syntax.quoting = true;
    if (split_row(text, syntax, cells).fault != Fault::kNone ||
        std::ranges::none_of(cells, &csv::Cell::escaped))
      return;
    fail<DataError>(
        "{} is quoted as in a CSV, but other lines have bare quotes. Pass quoting=True, or "
        "quoting=False if quotes are only text",
        pass.line());
  }

  static void decode_names(const Pass& pass, std::vector<std::string>& names) {
    for (std::string& name : names) {
      if (pass.style.windows_1252) append_windows_1252(std::exchange(name, {}), name);
      if (!is_utf8(name))
        fail<DataError>("line 1 is its header, but {}. Pass the file's encoding=",
                        describe_invalid_utf8(name));
    }
  }

  CsvOptions options_;
  char usual_delimiter_;
};

}  // namespace

std::unique_ptr<ShardFormat> csv_format(const OpenOptions& options, char usual_delimiter) {
  return std::make_unique<Csv>(options, usual_delimiter);
}

}  // namespace infeed
