#include "infeed/transforms.h"

#include <algorithm>

#include "base/fail.h"
#include "base/words.h"
#include "bindings.h"
#include "image/transforms/foreign.h"
#include "mailbox.h"
#include "values.h"

namespace infeed::python {
namespace {

using namespace transforms;

using PixelFunction = decltype(Lambda::fn);
using SampleFunction = decltype(JointLambda::fn);

// Python has a reader of each of these names, which takes torchvision's spellings of the type.
template <class T>
constexpr const char* kKind = nullptr;
template <class T>
constexpr const char* kKind<std::optional<T>> = kKind<T>;
// clang-format off
template <> constexpr const char* kKind<bool> = "flag";
template <> constexpr const char* kKind<int> = "integer";
template <> constexpr const char* kKind<std::int64_t> = "integer";
template <> constexpr const char* kKind<double> = "real";
template <> constexpr const char* kKind<std::vector<double>> = "reals";
template <> constexpr const char* kKind<Interval> = "pair";
template <> constexpr const char* kKind<Size> = "size";
template <> constexpr const char* kKind<std::variant<int, Size>> = "side_or_size";
template <> constexpr const char* kKind<Fill> = "fill";
template <> constexpr const char* kKind<Padding> = "padding";
template <> constexpr const char* kKind<PaddingMode> = "padding_mode";
template <> constexpr const char* kKind<Interpolation> = "interpolation";
template <> constexpr const char* kKind<std::vector<Transform>> = "transforms";
template <> constexpr const char* kKind<PixelFunction> = "function";
template <> constexpr const char* kKind<SampleFunction> = "function";
template <> constexpr const char* kKind<std::vector<int>> = "integers";
template <> constexpr const char* kKind<std::string> = "text";
// clang-format on

template <class T>
void assign(T& argument, nb::handle value) {
  argument = nb::cast<T>(value);
}

// `function(pixels, seed)` gives an array.
void assign(PixelFunction& argument, nb::handle function) {
  argument = [held = hold(function)](const Tensor& pixels, std::uint64_t seed) {
    Tensor result;
    call_python([&] {
      result = std::get<Tensor>(to_value(nb::handle(held.get())(to_array(pixels), seed)));
    });
    return result;
  };
}

// `function(image, masks, boxes, seed)` gives a list of the first three.
void assign(SampleFunction& argument, nb::handle function) {
  argument = [held = hold(function)](const Sample& sample, std::uint64_t seed) {
    Sample result;
    call_python([&] {
      const nb::object returned =
          nb::handle(held.get())(to_array(sample.image), to_arrays({{}, sample.masks}),
                                 to_arrays({{}, sample.boxes}), seed);
      result.image = std::get<Tensor>(to_value(returned[0]));
      for (const nb::handle mask : returned[1])
        result.masks.push_back(std::get<Tensor>(to_value(mask)));
      for (const nb::handle boxes : returned[2])
        result.boxes.push_back(std::get<Tensor>(to_value(boxes)));
    });
    return result;
  };
}

// `read(name, kind, is_optional)` gives each argument.
template <class Struct>
Struct read_struct(const nb::callable& read) {
  Struct made{};
  std::string_view names = Struct::kArguments;
  const auto read_next = [&]<class T>(T& argument) {
    static_assert(kKind<T> != nullptr);
    const std::string_view name = names.substr(0, names.find(','));
    names.remove_prefix(std::min(name.size() + 1, names.size()));
    assign(argument, read(trimmed(name), kKind<T>, requires { argument.has_value(); }));
  };
  std::apply([&](auto&... arguments) { (read_next(arguments), ...); }, made.arguments());
  return made;
}

template <class Result, class... Structs>
Result read_named(std::string_view name, const nb::callable& read,
                  std::type_identity<std::variant<Structs...>> /*choices*/) {
  std::optional<Result> made;
  const auto try_one = [&]<class Struct>(std::type_identity<Struct>) {
    if constexpr (!std::is_same_v<Struct, Foreign>) {
      if (name == Struct::kName) made.emplace(read_struct<Struct>(read));
    }
  };
  (try_one(std::type_identity<Structs>()), ...);
  if (!made) fail<ConfigError>("There is no transform {}.", name);
  return std::move(made).value();
}

}  // namespace

void bind_transforms(nb::module_& module) {
  nb::enum_<Interpolation>(module, "Interpolation")
      .value("nearest", Interpolation::kNearest)
      .value("bilinear", Interpolation::kBilinear)
      .value("bicubic", Interpolation::kBicubic)
      .value("lanczos", Interpolation::kLanczos);
  nb::enum_<PaddingMode>(module, "PaddingMode")
      .value("constant", PaddingMode::kConstant)
      .value("edge", PaddingMode::kEdge)
      .value("reflect", PaddingMode::kReflect)
      .value("symmetric", PaddingMode::kSymmetric);
  bind_struct<Size, int, int>(module, "Size");
  bind_struct<Padding, int, int, int, int>(module, "Padding");
  const nb::class_<Transform> transform(module, "Transform");
  const nb::class_<MixUp> mix_up(module, "MixUp");
  const nb::class_<CutMix> cut_mix(module, "CutMix");
  module.def("make_transform", [](std::string_view name, const nb::callable& read) {
    return read_named<Transform>(name, read, std::type_identity<Transform::variant>());
  });
  module.def("make_foreign", [](std::string_view name, const nb::callable& read) -> Transform {
    using Arguments = Foreign::Impl::Arguments;
    return make_foreign(read_named<Arguments>(name, read, std::type_identity<Arguments>()));
  });
  module.def("make_mix", [](std::string_view name, const nb::callable& read) {
    return read_named<Mix>(name, read, std::type_identity<Mix>());
  });
}

}  // namespace infeed::python
