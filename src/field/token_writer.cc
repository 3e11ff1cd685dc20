#include "field/token_writer.h"

#include <algorithm>

#include "packing/row_table.h"

namespace infeed {
namespace {

const TokenScratch& tokens_before(const WriteContext& context) {
  return static_cast<const TokenScratch&>(*context.dependencies[0]);
}

// That of the tokens, without the last side of their offsets.
RowSpec spec_like(const FieldWriter& tokens, DType dtype) {
  RowSpec spec{.dtype = dtype,
               .shape = tokens.outputs()[0].shape,
               .length_axis = tokens.outputs()[0].length_axis};
  spec.shape.resize(spec.length_axis.value() + 1);
  return spec;
}

class LengthWriter final : public FieldWriter {
 public:
  explicit LengthWriter(const FieldWriter& tokens) {
    outputs_ = {{DType::kInt64, spec_like(tokens, DType::kInt64).shape}};
    outputs_[0].shape.pop_back();
    dependencies_ = {&tokens};
  }

  void write(const WriteContext& context, Workspace& /*workspace*/) const override {
    std::ranges::transform(tokens_before(context).extents,
                           reinterpret_cast<std::int64_t*>(context.out[0]),
                           &TokenScratch::Extent::size);
  }
};

class PaddingMaskWriter final : public FieldWriter {
 public:
  explicit PaddingMaskWriter(const FieldWriter& tokens) {
    outputs_ = {spec_like(tokens, DType::kBool)};
    dependencies_ = {&tokens};
  }

  void write(const WriteContext& context, Workspace& /*workspace*/) const override {
    const TokenScratch& tokens = tokens_before(context);
    auto* out = reinterpret_cast<bool*>(context.out[0]);
    for (const auto [begin, size] : tokens.extents) {
      std::fill_n(out, tokens.width, false);
      std::fill_n(out + begin, size, true);
      out += tokens.width;
    }
  }
};

}  // namespace

std::uint32_t pad_id_of(const Tokenizer& tokenizer) {
  return tokenizer.pad_id.value_or(tokenizer.eos_id.value_or(0));
}

const Entries& entries_for(const Piece& piece, const Preparer& preparer) {
  return static_cast<const RowTable*>(piece.rows)->entries_of(preparer);
}

std::shared_ptr<const FieldWriter> make_writer(const Table& /*table*/, const Length& /*field*/,
                                               const Like& like) {
  return std::make_shared<LengthWriter>(like.writer);
}

std::shared_ptr<const FieldWriter> make_writer(const Table& /*table*/, const PaddingMask& /*field*/,
                                               const Like& like) {
  return std::make_shared<PaddingMaskWriter>(like.writer);
}

}  // namespace infeed
