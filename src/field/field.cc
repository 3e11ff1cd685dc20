#include "field/field.h"

#include <algorithm>
#include <set>

#include "base/fail.h"
#include "base/overloaded.h"
#include "base/words.h"
#include "field/audio_writer.h"
#include "field/image_writer.h"
#include "field/token_writer.h"
#include "field/values.h"

namespace infeed {
namespace {

class IndexWriter final : public FieldWriter {
 public:
  IndexWriter(const Table& table, const Index& field)
      : counts_rows_(field.counts_rows || table.summary().streamed) {
    outputs_ = {{DType::kInt64}};
  }

  void write(const WriteContext& context, Workspace& /*workspace*/) const override {
    const Piece& piece = context.pieces.front();
    const std::int64_t number =
        counts_rows_ && piece.number_in_pass >= 0 ? piece.number_in_pass : piece.record;
    *reinterpret_cast<std::int64_t*>(context.out[0]) = context.valid ? number : -1;
  }

 private:
  bool counts_rows_;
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

// The columns of a field of tokens, and none of any other.
std::vector<std::string> token_columns(const Field& field) {
  using Names = std::vector<std::string>;
  return std::visit(Overloaded{[](const Text& text) { return text.columns; },
                               [](const Chat& chat) { return chat.columns; },
                               [](const CausalLM& lm) { return Names{lm.column}; },
                               [](const MaskedLM& lm) { return Names{lm.column}; },
                               [](const auto&) { return Names(); }},
                    field);
}

std::size_t find_tokens(const std::vector<NamedField>& fields, const std::string& like) {
  std::vector<std::size_t> readers;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const std::vector<std::string> columns = token_columns(fields[i].field);
    if (!columns.empty() && fields[i].name == like) return i;
    if (std::ranges::count(columns, like) > 0) readers.push_back(i);
  }
  if (readers.size() == 1) return readers[0];
  fail<ConfigError>(
      "A field is to be like {}, which names no field of tokens or audio, nor the column of just "
      "one. Give like= the name of one.",
      excerpt(like));
}

template <class Own>
concept LikeTokens = requires(const Own& field, const Table& table, const Like& like) {
  make_writer(table, field, like);
};

}  // namespace

std::vector<std::int64_t> RowSpec::shape_in(const BucketShape& bucket) const {
  std::vector<std::int64_t> sides = shape;
  if (length_axis)
    sides[*length_axis] = audio ? audio->steps_of(audio->samples_in(bucket.seconds))
                                : std::min(shape[*length_axis], bucket.length);
  if (height_axis) {
    sides[*height_axis] = picture_size(bucket).height;
    sides[*height_axis + 1] = picture_size(bucket).width;
  }
  return sides;
}

RowSpec RowSpec::in_bucket(const BucketShape& bucket) const {
  RowSpec own = *this;
  own.shape = shape_in(bucket);
  return own;
}

std::size_t RowSpec::bytes() const {
  std::size_t bytes = size_of(dtype);
  for (const std::int64_t side : shape) bytes *= side;
  return bytes;
}

image::Size RowSpec::picture_size(const BucketShape& bucket) const {
  if (takes_bucket_size && bucket.size) return *bucket.size;
  const std::size_t first = height_axis.value();
  return {static_cast<int>(shape[first]), static_cast<int>(shape[first + 1])};
}

void NumbersWriter::set_output(RowSpec output, const std::string& recipe) {
  if (std::ranges::any_of(columns_, takes_a_read))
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

FieldWriters make_writers(const Table& table, const std::vector<NamedField>& fields,
                          const BucketPlan& buckets) {
  if (fields.empty()) fail<ConfigError>("A loader needs a field, such as Image() or Label().");
  std::set<std::string_view> names;
  std::set<std::size_t> with_places;
  for (const auto& [name, field] : fields) {
    if (!names.insert(name).second)
      fail<ConfigError>("Two fields are called '{}'. Rename one.", name);
    if (const auto* tags = std::get_if<TokenLabels>(&field))
      with_places.insert(find_tokens(fields, tags->like));
    if (const auto* answer = std::get_if<AnswerSpan>(&field))
      with_places.insert(find_tokens(fields, answer->like));
  }
  using Writer = FieldWriters::value_type;
  FieldWriters writers = make_picture_writers(table, fields, buckets.sizes);
  add_audio_writers(table, fields, writers);
  int masked = 0;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (writers[i]) continue;
    const TextNeeds needs{buckets.by_tokens, with_places.contains(i)};
    writers[i] = std::visit(
        Overloaded{
            [&](const Text& text) { return make_writer(table, text, needs); },
            [&](const MaskedLM& lm) { return make_writer(table, lm, masked++); },
            [&]<class Own>(const Own& other) -> Writer {
              if constexpr (requires { make_writer(table, other); }) {
                return make_writer(table, other);
              } else {
                return nullptr;
              }
            },
            [&](const Index& index) -> Writer {
              return std::make_shared<IndexWriter>(table, index);
            },
            [](const DatasetIndex&) -> Writer { return std::make_shared<DatasetIndexWriter>(); },
            [](const Valid&) -> Writer { return std::make_shared<ValidWriter>(); }},
        fields[i].field);
  }
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const auto make_like = [&]<class Own>(const Own& field) {
      if constexpr (LikeTokens<Own>) {
        const std::size_t like = find_tokens(fields, field.like);
        writers[i] = make_writer(table, field, Like{fields[like].field, *writers[like]});
      }
    };
    if (!writers[i]) std::visit(make_like, fields[i].field);
  }
  return writers;
}

}  // namespace infeed
