#include "base/fail.h"
#include "bindings.h"
#include "gil.h"
#include "mailbox.h"
#include "text/tokenizer_files.h"
#include "values.h"

namespace infeed::python {
namespace {

template <class T>
using Optional = std::optional<T>;
using Ids = std::vector<std::uint32_t>;

// `encode(texts, wants_places)` gives for each text its ids, and then its word ids and offsets if
// those are wanted.
class LibraryEncoder final : public text::Encoder {
 public:
  explicit LibraryEncoder(nb::handle encode) : encode_(hold(encode)) {}

  bool calls_python() const override { return true; }

 private:
  void add_all(const text::TextList& texts, const text::Request& request,
               text::Tokens& out) const override {
    call_python([&] {
      nb::list inputs;
      for (std::size_t i = 0; i < texts.size(); ++i) inputs.append(texts[i]);
      for (const nb::handle result : nb::handle(encode_.get())(inputs, request.wants_places)) {
        out.ids.append(nb::cast<Ids>(result[0]));
        out.ends.push_back(out.ids.size());
        if (!request.wants_places) continue;
        const auto words = nb::cast<std::vector<std::int32_t>>(result[1]);
        const auto offsets = nb::cast<std::vector<std::array<std::uint32_t, 2>>>(result[2]);
        for (std::size_t i = 0; i < offsets.size(); ++i)
          out.places.push_back({0, words.at(i), offsets[i][0], offsets[i][1]});
      }
    });
  }

  Held encode_;
};

// The roles of tokens are in a tokenizer's other files.
SharedTokenizer tokenizer_of_json(std::string_view json, nb::handle encode,
                                  const Optional<std::string>& eos,
                                  const Optional<std::string>& mask,
                                  Optional<std::uint64_t> released_identity,
                                  bool splits_special_tokens) {
  std::unique_ptr<const text::Encoder> encoder;
  if (!encode.is_none()) encoder = std::make_unique<LibraryEncoder>(encode);
  const std::shared_ptr<Tokenizer> tokenizer =
      without_gil([&] { return text::read_tokenizer_json(json, std::move(encoder)); });
  if (eos) tokenizer->eos_id = tokenizer->vocabulary.find(*eos);
  if (mask) tokenizer->mask_id = tokenizer->vocabulary.find(*mask);
  tokenizer->released_identity = released_identity;
  tokenizer->identity += splits_special_tokens ? 1 : 0;
  return {tokenizer};
}

// The ids alone, for benchmarks and tests. Gives them as bytes, and where each text's end.
nb::tuple encode_texts(const SharedTokenizer& tokenizer,
                       const std::vector<std::string_view>& texts) {
  text::Tokens tokens;
  ByteBuffer ids;
  std::vector<std::size_t> ends;
  run_without_gil([&] {
    text::TextList one;
    for (const std::string_view text : texts) {
      one.truncate(0);
      one.add(text);
      tokenizer.shared->encoder->encode(one, {}, tokens);
      ids.append({reinterpret_cast<const std::uint8_t*>(tokens.ids.data()), 4 * tokens.ids.size()});
      ends.push_back(ids.size() / 4);
    }
  });
  return nb::make_tuple(nb::bytes(ids.data(), ids.size()), ends);
}

// `render(records)` gives each one's text and spans, or the cause if one is bad.
ChatRenderer chat_renderer(nb::handle render, const std::string& identity) {
  const auto call = [held = hold(render)](const std::vector<List>& records) {
    std::vector<RenderedChat> chats;
    call_python([&] {
      nb::list values;
      for (const List& record : records) values.append(python::to_python(record));
      const nb::object rendered = nb::handle(held.get())(values);
      if (nb::isinstance<nb::str>(rendered)) throw AdvisedError(nb::cast<std::string>(rendered));
      for (const nb::handle chat : rendered)
        chats.push_back(
            {nb::cast<std::string>(chat[0]), nb::cast<decltype(RenderedChat::spans)>(chat[1])});
    });
    return chats;
  };
  return {call, identity, true};
}

void bind_enums(nb::module_& module) {
  nb::enum_<TextOutput>(module, "TextOutput")
      .value("input_ids", TextOutput::kInputIds)
      .value("attention_mask", TextOutput::kAttentionMask)
      .value("token_type_ids", TextOutput::kTokenTypeIds)
      .value("labels", TextOutput::kLabels)
      .value("word_ids", TextOutput::kWordIds)
      .value("sequence_ids", TextOutput::kSequenceIds)
      .value("offset_mapping", TextOutput::kOffsetMapping);
  nb::enum_<PaddingSide>(module, "PaddingSide")
      .value("right", PaddingSide::kRight)
      .value("left", PaddingSide::kLeft);
  nb::enum_<Truncation>(module, "Truncation")
      .value("longest_first", Truncation::kLongestFirst)
      .value("only_first", Truncation::kOnlyFirst)
      .value("only_second", Truncation::kOnlySecond)
      .value("do_not_truncate", Truncation::kNone);
  nb::enum_<Pack>(module, "Pack")
      .value("none", Pack::kNone)
      .value("concat", Pack::kConcat)
      .value("fit", Pack::kFit);
  nb::enum_<Overlong>(module, "Overlong")
      .value("split", Overlong::kSplit)
      .value("truncate", Overlong::kTruncate)
      .value("skip", Overlong::kSkip)
      .value("raise", Overlong::kRaise);
  nb::enum_<TokenOutput>(module, "TokenOutput")
      .value("input_ids", TokenOutput::kInputIds)
      .value("labels", TokenOutput::kLabels)
      .value("attention_mask", TokenOutput::kAttentionMask)
      .value("position_ids", TokenOutput::kPositionIds)
      .value("segment_ids", TokenOutput::kSegmentIds)
      .value("targets", TokenOutput::kTargets);
}

void bind_text_fields(nb::module_& module) {
  using Names = std::vector<std::string>;
  nb::class_<Text>(module, "Text")
      .def("__init__", [](Text* self, const Names& columns, const SharedTokenizer& tokenizer,
                          int max_length, const std::vector<TextOutput>& outputs, PaddingSide side,
                          Optional<Truncation> truncation, Optional<int> stride, bool words,
                          Optional<int> count, DType dtype, bool choose) {
        new (self) Text{columns,    tokenizer.shared, max_length, outputs, side,
                        truncation, stride,           words,      count,   dtype,
                        choose};
      });
  bind_struct<TokenLabels, std::string, std::string, Optional<Names>>(module, "TokenLabels");
  bind_struct<AnswerSpan, std::string, std::string>(module, "AnswerSpan");
  bind_struct<TokenRows, int, Optional<Pack>, Optional<Overlong>, std::vector<TokenOutput>, DType,
              Optional<std::uint32_t>, int, PaddingSide>(module, "TokenRows");
  bind_struct<NoEos>(module, "NoEos");
  nb::class_<CausalLM>(module, "CausalLM")
      .def(
          "__init__",
          [](CausalLM* self, const std::string& column, const Optional<SharedTokenizer>& tokenizer,
             const TokenRows& rows, const Eos& eos) {
            new (self) CausalLM{column, tokenizer ? tokenizer->shared : nullptr, rows, eos};
          },
          nb::arg(), nb::arg().none(), nb::arg(), nb::arg().none());
  nb::class_<MaskedLM>(module, "MaskedLM")
      .def("__init__",
           [](MaskedLM* self, const std::string& column, const SharedTokenizer& tokenizer,
              const TokenRows& rows, double probability, bool whole_words) {
             new (self) MaskedLM{column, tokenizer.shared, rows, probability, whole_words};
           });
  nb::class_<Chat>(module, "Chat")
      .def("__init__", [](Chat* self, const Names& columns, const SharedTokenizer& tokenizer,
                          const TokenRows& rows, nb::handle render, const std::string& identity,
                          bool is_prompt) {
        new (self)
            Chat{columns, tokenizer.shared, rows, chat_renderer(render, identity), is_prompt};
      });
}

}  // namespace

void bind_text(nb::module_& module) {
  nb::class_<SharedTokenizer>(module, "Tokenizer")
      .def("is_native",
           [](const SharedTokenizer& own) { return !own.shared->encoder->calls_python(); })
      .def("encode", encode_texts);
  module.def("load_tokenizer", [](const std::filesystem::path& file, Optional<bool> lowercase) {
    return SharedTokenizer{without_gil([&] { return load_tokenizer(file, lowercase); })};
  });
  module.def("tokenizer_of_json", tokenizer_of_json, nb::arg(), nb::arg().none(), nb::arg().none(),
             nb::arg().none(), nb::arg().none(), nb::arg());
  module.def("characters",
             [](const std::vector<std::string>& alphabet, Optional<std::uint32_t> pad_id) {
               const auto tokenizer = std::const_pointer_cast<Tokenizer>(characters(alphabet));
               if (pad_id) tokenizer->pad_id = pad_id;
               return SharedTokenizer{tokenizer};
             });
  bind_enums(module);
  bind_text_fields(module);
}

}  // namespace infeed::python
