#include "infeed/stream.h"

#include "bindings.h"
#include "gil.h"
#include "python_corpus.h"
#include "stream/stream_impl.h"
#include "values.h"

namespace infeed::python {
namespace {

Stream stream_paths(const std::vector<std::filesystem::path>& paths, const OpenOptions& options,
                    const nb::callable& read_columnar) {
  return without_gil([&] {
    return stream_files(paths, options,
                        [&](const Files& files) { return python_corpus(files, read_columnar); });
  });
}

void make_filter(Filter* filter, nb::handle minimum, nb::handle maximum, nb::handle one_of) {
  Filter made{to_value(minimum), to_value(maximum)};
  if (!one_of.is_none()) {
    std::vector<Value>& choices = made.one_of.emplace();
    for (const nb::handle choice : one_of) choices.push_back(to_value(choice));
  }
  new (filter) Filter(std::move(made));
}

}  // namespace

void bind_stream(nb::module_& module) {
  bind_python_corpus(module);
  nb::class_<Filter>(module, "Filter")
      .def("__init__", make_filter, nb::arg().none(), nb::arg().none(), nb::arg().none());
  module.def("stream", stream_paths);
  nb::class_<Stream>(module, "Stream")
      .def("sample", [](const Stream& stream) { return stream.impl().sample(); })
      .def("with_sample", [](const Stream& stream,
                             const Dataset& wider) { return stream.impl().with_sample(wider); })
      .def("format", [](const Stream& stream) { return stream.impl().source().summary().format; })
      .def("commits", [](const Stream& stream) { return stream.impl().corpus().facts().commits; })
      .def("rename",
           [](const Stream& data, const std::map<std::string, std::string>& names) {
             return without_gil([&] { return data.rename(names); });
           })
      .def("filter",
           [](const Stream& data, const std::string& column, const Filter& filter) {
             return without_gil([&] { return data.filter(column, filter); });
           })
      .def("split", [](const Stream& stream, std::int64_t count) {
        return without_gil([&] { return stream.split(count); });
      });
  bind_struct<Blend, std::vector<Blend::Part>, std::vector<double>>(module, "Blend")
      .def("then", &Blend::then)
      .def("classes", &Blend::classes);
}

}  // namespace infeed::python
