#include "field/id_writer.h"

#include <algorithm>

#include "base/fail.h"
#include "base/parallel.h"
#include "base/words.h"
#include "dataset/arrays.h"
#include "dataset/first_present.h"
#include "field/token_rows_writer.h"
#include "field/values.h"

namespace infeed {
namespace {

// Gives all their bits together, which is enough to tell whether all fit.
template <class Word>
std::uint64_t widen(Bytes bytes, std::span<Item> out) {
  Word bits = 0;
  for (std::size_t i = 0; i < out.size(); ++i) {
    const auto id = load<Word>(bytes.data() + i * sizeof(Word));
    bits |= id;
    out[i] = static_cast<Item>(id);
  }
  return bits;
}

class IdWriter final : public TokenRowsWriter {
 public:
  IdWriter(const Table& table, const CausalLM& field, std::optional<std::uint32_t> eos)
      : TokenRowsWriter({"CausalLM",
                         {column_for_field(table, field.column, "CausalLM")},
                         nullptr,
                         field.rows,
                         Pack::kConcat}),
        table_(table),
        arrays_(column().source().raw_arrays(column().index)),
        eos_(eos) {
    if (eos) check_id("eos", *eos);
    pad_id_ = rows_.pad_id.value_or(eos.value_or(0));
    RowRule& rule = facts_.rule;
    rule.divides_records = eos && (rule.pack != Pack::kConcat || rule.overlong != Overlong::kSplit);
    facts_.reads_in_place = arrays_ != nullptr;
    if (arrays_ == nullptr && column().column().has_one_type) is_narrow_ = has_narrow_ids(table);
    if (is_narrow_) largest_id_ = std::min<std::uint32_t>(largest_id_, UINT16_MAX);
    facts_.recipe = fmt::format("ids 1 {} {}", is_narrow_, largest_id_);
  }

 private:
  class Ids final : public Group {
   public:
    explicit Ids(const IdWriter& writer) : writer_(writer) {}

    void clear() override { made_.truncate(0); }

    void add(std::span<Datum> values) override {
      Datum& value = values[0];
      if (!is_missing(value)) {
        writer_.to_numbers(value);
        if (value.dtype == DType::kUint16 && writer_.is_narrow_ &&
            writer_.largest_id_ == UINT16_MAX) {
          made_.data.append(value.bytes);
        } else {
          writer_.to_items(value.dtype, value.bytes, items_.reset(value.count()));
          writer_.append(items_.view(), made_.data);
        }
      }
      made_.end_entry();
    }

    void finish(EntryList& out) override {
      for (std::int64_t i = 0; i < std::ssize(made_.ends); ++i) {
        out.data.append(made_.view(0)[i]);
        out.end_entry();
      }
    }

   private:
    const IdWriter& writer_;
    Buffer<Item> items_;
    EntryList made_;
  };

  const ColumnView& column() const { return facts_.columns[0]; }
  std::unique_ptr<Group> make_group() const override { return std::make_unique<Ids>(*this); }

  bool has_narrow_ids(const Table& table) const {
    Datum value;
    table.probe([&](std::int64_t record, Cursor& cursor) {
      column().read(record, cursor, value);
      return value.kind != Datum::Kind::kNull;
    });
    return value.kind == Datum::Kind::kNumbers && size_of(value.dtype) <= 2;
  }

  void to_numbers(Datum& value) const {
    if (value.kind == Datum::Kind::kText) {
      if (std::optional<Value> list = parse_number_list(as_text(value.bytes)))
        value.hold(std::move(*list));
    }
    value.pack();
    if (value.kind == Datum::Kind::kText) {
      fail<AdvisedError>(
          "the column '{}' has {}, where ids belong. For text, give CausalLM a tokenizer",
          column().name, value.describe());
    }
    if (value.kind != Datum::Kind::kNumbers || (is_float(value.dtype) && value.count() > 0) ||
        value.shape.size() > 1)
      fail<DataError>("the column '{}' has {}, where ids belong", column().name, value.describe());
  }

  void to_items(DType dtype, Bytes bytes, std::span<Item> out) const {
    const std::size_t size = size_of(dtype);
    const std::uint64_t bits = size == 2   ? widen<std::uint16_t>(bytes, out)
                               : size == 4 ? widen<std::uint32_t>(bytes, out)
                               : size == 8 ? widen<std::uint64_t>(bytes, out)
                                           : widen<std::uint8_t>(bytes, out);
    const bool has_sign = dtype >= DType::kInt8 && bits >> (8 * size - 1) != 0;
    for (std::size_t i = 0; (has_sign || bits > largest_id_) && i < out.size(); ++i) {
      const Number id = load_number(dtype, &bytes[i * size]);
      if (id >= 0 && id <= largest_id_) continue;
      fail<MisfitError>("it has the id {:.0f}, but its rows of {} take ids from 0 to {}. {}",
                        static_cast<double>(id), name_of(rows_.dtype), with_commas(largest_id_),
                        id > 0 && id <= kIdOfItem
                            ? "Give CausalLM dtype='int32'"
                            : "Check the ids, and the dtype that they are read as");
    }
  }

  std::int64_t length(const Entries& entries, std::int64_t record) const override {
    return arrays_ != nullptr ? arrays_->length(column().rows.stored(record))
                              : TokenRowsWriter::length(entries, record);
  }

  void read_in_place(std::int64_t record, std::int64_t first, std::span<Item> out,
                     ByteBuffer& bytes) const {
    arrays_->read_from(column().rows.stored(record), first,
                       bytes.reset(out.size() * size_of(arrays_->dtype())));
    to_items(arrays_->dtype(), bytes.view(), out);
  }

  void read_items(const Entries& entries, std::int64_t record, std::int64_t first,
                  std::span<Item> out, ByteBuffer& bytes) const override {
    if (arrays_ == nullptr) return TokenRowsWriter::read_items(entries, record, first, out, bytes);
    // A packed row has no one record to be named for.
    const auto read = [&] { read_in_place(record, first, out, bytes); };
    facts_.rule.is_packed() ? table_.at(record, read) : read();
  }

  void find_ends(const Entries& entries, std::int64_t record,
                 std::vector<std::int64_t>& ends) const override {
    constexpr std::int64_t kSlice = 1 << 16;
    const std::int64_t size = length(entries, record);
    Buffer<Item> items;
    ByteBuffer bytes;
    for (std::int64_t first = 0; first < size; first += kSlice) {
      WhileWaiting::call();
      const std::span slice = items.reset(std::min(kSlice, size - first));
      arrays_ != nullptr ? table_.at(record, [&] { read_in_place(record, first, slice, bytes); })
                         : read_items(entries, record, first, slice, bytes);
      for (auto at = slice.begin(); (at = std::find(at, slice.end(), eos_)) != slice.end();)
        ends.push_back(first + (++at - slice.begin()));
    }
    if (ends.empty() || ends.back() < size) ends.push_back(size);
  }

  void label(Row& row, std::uint64_t key) const override {
    if (eos_ && !facts_.rule.divides_records) {
      const std::span items = row.items.view();
      for (auto at = items.begin(); (at = std::find(at, items.end(), *eos_)) != items.end();)
        row.segments.push_back(++at - items.begin());
      std::ranges::sort(row.segments);
      row.segments.erase(std::unique(row.segments.begin(), row.segments.end()), row.segments.end());
    }
    TokenRowsWriter::label(row, key);
  }

  Table table_;
  const RawArrays* arrays_;
  std::optional<std::uint32_t> eos_;
};

}  // namespace

std::shared_ptr<const FieldWriter> make_id_writer(const Table& table, const CausalLM& field,
                                                  std::optional<std::uint32_t> eos) {
  return std::make_shared<IdWriter>(table, field, eos);
}

}  // namespace infeed
