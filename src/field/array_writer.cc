#include <algorithm>
#include <array>
#include <mutex>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "base/parallel.h"
#include "dataset/arrays.h"
#include "dataset/first_present.h"
#include "field/field.h"
#include "field/values.h"

namespace infeed {
namespace {

using Shape = std::vector<std::int64_t>;

constexpr std::int64_t kMostNumbers = std::int64_t{1} << 40;

std::vector<ColumnView> find_columns(const Table& table, const Array& field) {
  if (field.columns.empty()) fail<ConfigError>("Array needs a column.");
  std::vector<ColumnView> columns;
  columns.reserve(field.columns.size());
  for (const std::string& name : field.columns)
    columns.push_back(column_for_field(table, name, "Array"));
  return columns;
}

std::int64_t count_of(std::span<const std::int64_t> shape) {
  std::int64_t count = 1;
  for (const std::int64_t side : shape) {
    if (side < 0 || (side > 0 && count > kMostNumbers / side))
      fail<ConfigError>("Array cannot have the shape {}.", shape_text(shape));
    count *= side;
  }
  return count;
}

// A tar's JSON member is bytes. Other bytes that look like digits may well be raw numbers.
bool is_written_out(const ColumnView& column, const Datum& value) {
  return value.kind == Datum::Kind::kText ||
         (value.kind == Datum::Kind::kBytes && column.column().name.ends_with("json"));
}

bool is_rounded(Number number, DType dtype) {
  std::array<std::uint8_t, 8> stored{};
  return store_number(number, dtype, stored.data()) && load_number(dtype, stored.data()) != number;
}

// The narrowest usual type for the numbers seen so far.
struct SeenTypes {
  // `typed` is false for a value from text or JSON, which have no types.
  void add(const Datum& value, bool typed) {
    const DType own = typed || !is_float(value.dtype) ? value.dtype : DType::kFloat32;
    if (dtype && dtype != own) mixed = true;
    dtype = !mixed ? own : is_float(own) || is_float(*dtype) ? DType::kFloat32 : DType::kInt64;
    for (std::size_t i = 0; !beyond_float32 && !is_float(value.dtype) && i < value.count(); ++i)
      beyond_float32 = is_rounded(value.number(i), DType::kFloat32);
    has_text = has_text || !typed;
  }

  bool is_float_type() const { return is_float(dtype.value()); }

  std::optional<DType> dtype;
  bool mixed = false;
  bool beyond_float32 = false;  // Whether it would round a whole number.
  bool has_text = false;
};

class ArrayWriter final : public NumbersWriter {
 public:
  ArrayWriter(const Table& table, const Array& field)
      : NumbersWriter(find_columns(table, field)), field_(field) {
    if (field.pad_to && (*field.pad_to < 1 || field.shape || columns_.size() > 1)) {
      fail<ConfigError>("Array's pad_to must be positive, and goes with one column and no shape.");
    }
    RowSpec output = field.dtype && field.shape ? RowSpec{*field.dtype} : infer(table);
    if (field.shape) output.shape = *field.shape;
    output.role = Role::kArray;
    count_ = count_of(output.shape);
    if (!store_number(field.pad_value, output.dtype, pad_.data())) {
      fail<ConfigError>("Array's pad_value is {}, which {} cannot hold. Give it another dtype.",
                        field.pad_value, name_of(output.dtype));
    }
    set_output(std::move(output),
               fmt::format("array {} {} {}{}", field.shape.has_value(), field.pad_to.value_or(0),
                           field.missing ? fmt::to_string(*field.missing) : "-",
                           field.pad_value != 0 ? fmt::format(" {}", field.pad_value) : ""));
  }

 private:
  // Afterwards the value is numbers.
  void to_numbers(const ColumnView& column, Datum& value) const {
    if (value.kind == Datum::Kind::kNumbers) return;
    std::optional<Number> number;
    if (is_missing(value)) {
      if (!field_.missing)
        fail<AdvisedError>("the column '{}' has no value. Give Array a value for missing=",
                           column.name);
      number = *field_.missing;
    } else if (is_written_out(column, value)) {
      if (std::optional<Value> list = parse_number_list(as_text(value.bytes)))
        value.hold(std::move(*list));
      number = parse_number(as_text(value.bytes), value.decimal);
      if (!number && parse_number(as_text(value.bytes), Decimal::kComma)) {
        fail<MisfitError>(
            "the column '{}' has {}, whose comma could begin a fraction or group thousands. Give "
            "open() decimal=',', or remove it",
            column.name, value.describe());
      }
    }
    if (number) value.hold(value_of_number(*number, as_text(value.bytes)));
    value.pack();
    if (value.kind == Datum::Kind::kBytes) {
      fail<AdvisedError>(
          "the column '{}' has {}, where numbers belong. Save an array as .npy, or read "
          "raw bytes with np.frombuffer in an Apply field",
          column.name, value.describe());
    }
    if (value.kind != Datum::Kind::kNumbers)
      fail<DataError>("the column '{}' has {}, where numbers belong", column.name,
                      value.describe());
  }

  void read_types(std::int64_t record, Cursor& cursor, std::span<Datum> values,
                  SeenTypes& seen) const {
    for (std::size_t i = 0; i < values.size(); ++i) {
      columns_[i].read(record, cursor, values[i]);
      if (is_npy(values[i].bytes)) values[i].pack();
      const bool typed = values[i].kind == Datum::Kind::kNumbers &&
                         columns_[i].source().summary().format != "jsonl";
      to_numbers(columns_[i], values[i]);
      seen.add(values[i], typed);
    }
  }

  RowSpec infer(const Table& table) const {
    SeenTypes seen;
    std::optional<Shape> shape;
    std::vector<Datum> values(columns_.size());
    table.probe([&](std::int64_t record, Cursor& cursor) {
      read_types(record, cursor, values, seen);
      if (!shape || count_of(*shape) == 0) shape = shape_of(values);
      return field_.dtype || !seen.has_text || (seen.is_float_type() && count_of(*shape) > 0);
    });
    if (field_.pad_to) shape.value()[0] = *field_.pad_to;
    return {field_.dtype ? *field_.dtype : dtype_of_all(table, seen), shape.value()};
  }

  // Whole numbers may be followed by a fraction, or by one too large for float32, in any record.
  DType dtype_of_all(const Table& table, SeenTypes seen) const {
    const auto all = [&](auto has) { return std::ranges::all_of(columns_, has); };
    const bool has_one_type = all([](const ColumnView& one) { return one.column().has_one_type; });
    const bool is_cheap = all([&](const ColumnView& one) {
      const Source::Summary& source = one.source().summary();
      return source.medium == Medium::kMemory ||
             (seen.has_text && source.medium != Medium::kCode && !source.remote);
    });
    const bool is_settled = seen.is_float_type() ? seen.has_text || !seen.mixed : has_one_type;
    if (is_settled && seen.has_text) return seen.dtype.value();
    if (!is_settled && is_cheap) scan_types(table, seen);
    return seen.mixed && seen.is_float_type() && seen.beyond_float32 ? DType::kFloat64
                                                                     : seen.dtype.value();
  }

  void scan_types(const Table& table, SeenTypes& seen) const {
    const std::int64_t per_task = divide_up<std::int64_t>(1 << 16, std::ssize(columns_));
    const SeenTypes first = seen;
    std::mutex mutex;
    const auto scan = [&](std::int64_t task, TaskContext& context) {
      context.advance(1);
      SeenTypes own = first;
      Cursor cursor;
      std::vector<Datum> values(columns_.size());
      for (std::int64_t record = task * per_task;
           record < std::min((task + 1) * per_task, table.size()); ++record) {
        try {
          read_types(record, cursor, values, own);
        } catch (const Error&) {
          continue;  // It is reported at its step.
        }
      }
      const std::scoped_lock lock(mutex);
      if (own.mixed && (!seen.mixed || own.is_float_type())) seen.dtype = own.dtype;
      seen.mixed = seen.mixed || own.mixed;
      seen.beyond_float32 = seen.beyond_float32 || own.beyond_float32;
    };
    run_in_parallel(divide_up(table.size(), per_task), scan,
                    [](std::int64_t) { WhileWaiting::call(); });
  }

  // A list of one number may have come as that number.
  Shape shape_of(std::span<const Datum> values) const {
    if (values.size() == 1 && !(field_.pad_to && values[0].shape.empty())) return values[0].shape;
    std::int64_t count = 0;
    for (const Datum& value : values) count += static_cast<std::int64_t>(value.count());
    return {count};
  }

  void check_shape(std::span<const Datum> values) const {
    const Shape& wanted = outputs_[0].shape;
    if (values.size() == 1 && values[0].shape == wanted) return;
    const Shape shape = shape_of(values);
    const bool padded = field_.pad_to && shape[0] <= wanted[0] &&
                        (shape[0] == 0 || std::ranges::equal(std::span(shape).subspan(1),
                                                             std::span(wanted).subspan(1)));
    if (padded || shape == wanted || (field_.shape && count_of(shape) == count_)) return;
    fail<MisfitError>(
        "the column '{}' has the shape {}, but a batch needs {} in every row. {}", columns_[0].name,
        shape_text(shape), shape_text(wanted),
        field_.pad_to ? "Raise pad_to" : "Make them alike, or pass Array(pad_to=...)");
  }

  std::optional<Notice> convert(std::span<Datum> values, std::uint8_t* out) const override {
    std::optional<Notice> notice;
    const DType dtype = outputs_[0].dtype;
    for (std::size_t i = 0; i < values.size(); ++i) to_numbers(columns_[i], values[i]);
    check_shape(values);
    std::uint8_t* const end = out + count_ * size_of(dtype);
    for (std::size_t i = 0; i < values.size(); ++i) {
      const Datum& value = values[i];
      if (value.dtype == dtype) {
        out = std::ranges::copy(value.bytes, out).out;
        continue;
      }
      for (std::size_t index = 0; index < value.count(); ++index, out += size_of(dtype)) {
        if (!field_.dtype && !is_float(value.dtype) && is_rounded(value.number(index), dtype))
          notice = Notice::kRounded;
        if (store_number(value.number(index), dtype, out)) continue;
        fail<MisfitError>(
            "the column '{}' has the number {}, which {} cannot hold. Give Array another dtype",
            columns_[i].name, static_cast<double>(value.number(index)), name_of(dtype));
      }
    }
    if (field_.pad_value == 0) std::fill(std::exchange(out, end), end, 0);
    while (out < end) out = std::copy_n(pad_.data(), size_of(dtype), out);
    return notice;
  }

  Array field_;
  std::int64_t count_ = 0;
  std::array<std::uint8_t, 8> pad_{};
};

}  // namespace

std::shared_ptr<const FieldWriter> make_writer(const Table& table, const Array& field) {
  return std::make_shared<ArrayWriter>(table, field);
}

}  // namespace infeed
