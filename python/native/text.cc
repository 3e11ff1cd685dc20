
#include "bindings.h"
#include "gil.h"
#include "mailbox.h"
#include "text/tokenizer.h"
#include "text/tokenizer_files.h"

namespace infeed::python {
namespace {

// `encode(texts, max_length)` gives the ids and the type ids of each text or pair of texts, and
// whether it was cut.
class LibraryTokenizer final : public Tokenizer {
 public:
  LibraryTokenizer(nb::handle encode, const Facts& facts) : encode_(hold(encode)) {
    facts_ = facts;
  }

  void encode(std::span<const TextPair> texts, int max_length,
              std::span<Encoding> out) const override {
    call_python([&] {
      nb::list inputs;
      for (const auto& [first, second] : texts)
        second ? inputs.append(nb::make_tuple(first, *second)) : inputs.append(first);
      const nb::object results = nb::handle(encode_.get())(inputs, max_length);
      for (std::size_t i = 0; i < out.size(); ++i) {
        std::tie(out[i].ids, out[i].type_ids, out[i].truncated) =
            nb::cast<std::tuple<std::vector<std::uint32_t>, std::vector<std::uint32_t>, bool>>(
                results[i]);
      }
    });
  }

 private:
  Held encode_;
};

}  // namespace

void bind_text(nb::module_& module) {
  using Facts = Tokenizer::Facts;
  const nb::class_<SharedTokenizer> opaque(module, "Tokenizer");
  bind_struct<Facts, std::uint64_t, std::uint32_t, std::uint32_t, int, int, bool>(module,
                                                                                  "TokenizerFacts");
  module.def("load_tokenizer",
             [](const std::filesystem::path& file, std::optional<bool> lowercase) {
               return SharedTokenizer{without_gil([&] { return load_tokenizer(file, lowercase); })};
             });
  module.def("wordpiece_of_json", [](std::string_view json) {
    return SharedTokenizer{
        without_gil([&] { return text::make_wordpiece(text::read_tokenizer_json(json)); })};
  });
  module.def("library_tokenizer", [](nb::handle encode, const Facts& facts) {
    return SharedTokenizer{std::make_shared<LibraryTokenizer>(encode, facts)};
  });
}

}  // namespace infeed::python
