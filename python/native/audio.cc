#include "infeed/audio.h"

#include "audio/decoder.h"
#include "bindings.h"
#include "infeed/error.h"
#include "mailbox.h"
#include "values.h"

namespace infeed::python {
namespace {

template <class Struct, class... Members>
void bind_declared(nb::module_& module, std::type_identity<std::tuple<Members&...>> /*members*/) {
  bind_struct<Struct, Members...>(module, std::string(Struct::kName).c_str());
}

template <class... Structs>
void bind_all_declared(nb::module_& module, std::type_identity<std::variant<Structs...>> /*all*/) {
  (bind_declared<Structs>(module,
                          std::type_identity<decltype(std::declval<Structs>().arguments())>()),
   ...);
}

std::optional<audio::DecodedFile> decode_with_pyav(Bytes file, std::string_view container) {
  std::optional<audio::DecodedFile> decoded;
  std::string cause;
  call_python([&] {
    const nb::object result = nb::module_::import_("infeed._data.pyav")
                                  .attr("decode")(nb::bytes(file.data(), file.size()), container);
    if (!result.is_none() && !nb::try_cast(result, cause))
      decoded = {std::get<Tensor>(to_value(result[0])), nb::cast<int>(result[1])};
  });
  if (!cause.empty()) throw DataError(cause);
  return decoded;
}

}  // namespace

void bind_audio(nb::module_& module) {
  using namespace audio;
  nb::module_ own = module.def_submodule("audio");
  nb::enum_<WindowShape>(own, "WindowShape")
      .value("hann", WindowShape::kHann)
      .value("hamming", WindowShape::kHamming)
      .value("povey", WindowShape::kPovey);
  nb::enum_<Edges>(own, "Edges")
      .value("center", Edges::kCenter)
      .value("center_zeros", Edges::kCenterZeros)
      .value("valid", Edges::kValid)
      .value("same", Edges::kSame)
      .value("snip", Edges::kSnip)
      .value("no_snip", Edges::kNoSnip);
  nb::enum_<MelScale>(own, "MelScale")
      .value("slaney", MelScale::kSlaney)
      .value("htk", MelScale::kHtk)
      .value("kaldi", MelScale::kKaldi);
  nb::enum_<Logarithm>(own, "Logarithm")
      .value("none", Logarithm::kNone)
      .value("ln", Logarithm::kNatural)
      .value("log10", Logarithm::kBase10);
  nb::enum_<audio::Overlong>(own, "Overlong")
      .value("raise", audio::Overlong::kRaise)
      .value("skip", audio::Overlong::kSkip)
      .value("truncate", audio::Overlong::kTruncate)
      .value("random_crop", audio::Overlong::kRandomCrop);
  bind_all_declared(own, std::type_identity<Transform>());
  own.def("whisper", [](int bins) {
    return nb::cast(LogMel::whisper(bins).arguments(), nb::rv_policy::copy);
  });
  own.def("kaldi",
          [](int bins) { return nb::cast(LogMel::kaldi(bins).arguments(), nb::rv_policy::copy); });
  own.def("hifigan", [] { return nb::cast(LogMel::hifigan().arguments(), nb::rv_policy::copy); });
  own.attr("MAX_BYTES") = Audio().max_bytes;
  own.def("check_format", check_format);
  own.def("check_length", check_length);
  bind_struct<Audio, std::string, std::vector<Transform>, int, double, audio::Overlong,
              std::optional<std::string>, std::optional<std::filesystem::path>, DType, std::string,
              std::optional<int>, std::int64_t>(own, "Audio");
  set_other_decoder(decode_with_pyav);
}

}  // namespace infeed::python
