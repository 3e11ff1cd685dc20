#pragma once

// Every file must see the same conversions, so all of them are here.
#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <memory>
#include <string_view>

#include "infeed/fields.h"
#include "string_caster.h"

namespace infeed::python {

namespace nb = nanobind;

void bind_errors();
void bind_dataset(nb::module_& module);
void bind_sources(nb::module_& module);
void bind_stream(nb::module_& module);
void bind_text(nb::module_& module);
void bind_command(nb::module_& module);
void bind_transforms(nb::module_& module);
void bind_audio(nb::module_& module);
void bind_fields(nb::module_& module);
void bind_loader(nb::module_& module);
void bind_adapters(nb::module_& module);
void bind_jpeg_encoder(nb::module_& module);

struct SharedTokenizer {
  std::shared_ptr<const Tokenizer> shared;
};

// A struct that Python builds from all its members, in order.
template <class Struct, class... Members>
nb::class_<Struct> bind_struct(nb::module_& module, const char* name) {
  return nb::class_<Struct>(module, name).def(nb::init<Members...>());
}

// A message may quote a file's name, whose bytes need not be UTF-8.
nb::str to_message(std::string_view text);

}  // namespace infeed::python
