#include "field/field.h"

#include <algorithm>
#include <set>

#include "base/fail.h"
#include "base/overloaded.h"
#include "field/picture_writer.h"

namespace infeed {
namespace {

class IndexWriter final : public FieldWriter {
 public:
  explicit IndexWriter(const Table& table) : is_streamed_(table.summary().streamed) {
    outputs_ = {{DType::kInt64}};
  }

  void write(const WriteContext& context, Workspace& /*workspace*/) const override {
    const std::int64_t number =
        is_streamed_ ? context.pieces.front().number_in_pass : context.record();
    *reinterpret_cast<std::int64_t*>(context.out[0]) = context.valid ? number : -1;
  }

 private:
  bool is_streamed_;
};

class DatasetIndexWriter final : public FieldWriter {
 public:
  DatasetIndexWriter() { outputs_ = {{DType::kInt64}}; }

  void write(const WriteContext& context, Workspace& /*workspace*/) const override {
    *reinterpret_cast<std::int64_t*>(context.out[0]) = context.pieces.front().dataset;
  }
};

class ValidWriter final : public FieldWriter {
 public:
  ValidWriter() { outputs_ = {{DType::kBool}}; }

  void write(const WriteContext& context, Workspace& /*workspace*/) const override {
    *reinterpret_cast<bool*>(context.out[0]) = context.valid;
  }
};

}  // namespace

std::size_t RowSpec::bytes() const {
  std::size_t bytes = size_of(dtype);
  for (const std::int64_t side : shape) bytes *= side;
  return bytes;
}

image::Size RowSpec::picture_size() const {
  const std::size_t first = role == Role::kImage && format.layout == Layout::kNchw ? 1 : 0;
  return {static_cast<int>(shape[first]), static_cast<int>(shape[first + 1])};
}

void NumbersWriter::set_output(RowSpec output, const std::string& recipe) {
  const bool takes_a_read = std::ranges::any_of(columns_, [](const ColumnView& column) {
    const Medium medium = column.source().summary().medium;
    return medium == Medium::kShards || medium == Medium::kCode;
  });
  if (takes_a_read)
    staged_kind_ = {
        columns_, fmt::format("{} {} {}", recipe, name_of(output.dtype), shape_text(output.shape)),
        false};
  outputs_ = {std::move(output)};
}

void NumbersWriter::write(const WriteContext& context, Workspace& workspace) const {
  auto* out = reinterpret_cast<std::uint8_t*>(context.out[0]);
  const auto convert_into = [&](std::span<Datum> values, std::uint8_t* to) {
    const bool has_unsure_comma = std::ranges::any_of(values, [](const Datum& value) {
      return value.decimal == Decimal::kEitherUnsure &&
             as_text(value.bytes).find(',') != std::string_view::npos &&
             parse_number(as_text(value.bytes), value.decimal);
    });
    if (const auto notice = convert(values, to))
      workspace.notices.push_back({*notice, context.record()});
    if (has_unsure_comma) workspace.notices.push_back({Notice::kDecimalComma, context.record()});
  };
  if (context.staged != nullptr) {
    const auto make = [&](std::span<Datum> values, ByteBuffer& decoded) {
      convert_into(values, decoded.reset(outputs_[0].bytes()).data());
    };
    std::ranges::copy(context.staged->small_entry(context.record(), workspace, make), out);
    return;
  }
  const std::span<Datum> values = workspace.values_of(columns_.size());
  for (std::size_t i = 0; i < values.size(); ++i)
    columns_[i].read(context.record(), workspace.cursor, values[i]);
  convert_into(values, out);
}

FieldWriters make_writers(const Table& table, const std::vector<NamedField>& fields) {
  if (fields.empty()) fail<ConfigError>("A loader needs a field, such as Image() or Label().");
  std::set<std::string_view> names;
  ImageWriters images;
  for (const auto& [name, field] : fields) {
    if (!names.insert(name).second)
      fail<ConfigError>("Two fields are called '{}'. Rename one.", name);
    // Counting these alone lets a Label or an Index come and go, and change no crop.
    const int ordinal = static_cast<int>(images.size());
    if (const auto* image = std::get_if<Image>(&field))
      images.emplace(name, std::make_shared<ImageWriter>(table, *image, ordinal));
  }
  using Writer = FieldWriters::value_type;
  FieldWriters writers;
  for (const NamedField& named : fields) {
    writers.push_back(std::visit(
        Overloaded{
            [&](const Image&) -> Writer { return images.at(named.name); },
            [&](const Mask& mask) { return make_writer(table, mask, images); },
            [&](const auto& other) { return make_writer(table, other); },
            [&](const Index&) -> Writer { return std::make_shared<IndexWriter>(table); },
            [](const DatasetIndex&) -> Writer { return std::make_shared<DatasetIndexWriter>(); },
            [](const Valid&) -> Writer { return std::make_shared<ValidWriter>(); }},
        named.field));
  }
  return writers;
}

}  // namespace infeed
