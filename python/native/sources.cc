
#include "base/clock.h"
#include "bindings.h"
#include "dataset/arrow.h"
#include "dataset/files.h"
#include "dataset/in_memory.h"
#include "dataset/partitions.h"
#include "dataset/table.h"
#include "gil.h"
#include "mailbox.h"
#include "shard_bytes.h"
#include "staging/built_once.h"
#include "storage/spool.h"
#include "values.h"

namespace infeed::python {
namespace {

using Paths = std::vector<std::filesystem::path>;

Dataset dataset_of(const std::shared_ptr<const Source>& source) {
  return Dataset(std::make_shared<Table>(source));
}

Dataset open_paths(const Paths& paths, OpenOptions options, const nb::callable& show_progress) {
  double next_report = 0;
  options.on_progress = [&](std::int64_t done, std::int64_t total) {
    if (seconds_now() < next_report) return;
    next_report = seconds_now() + 0.04;
    run_with_gil([&] { show_progress(done, total); });
  };
  return without_gil([&] { return open_all(paths, options); });
}

StoredShards open_each(const Files& files) {
  return without_gil([&] {
    StoredShards shards;
    for (std::size_t number = 0; number < files.paths.size(); ++number)
      shards.push_back(files.open(number, FileShard::Keep::kClosed));
    return shards;
  });
}

// For the formats that Python reads.
void bind_files(nb::module_& module) {
  module.def("columnar_files", [](const Paths& patterns, const OpenOptions& options) {
    return without_gil([&] {
      Files files(patterns, options.format);
      if (files.format == Format::kFolder) files.expand_folders();
      return files;
    });
  });
  nb::class_<Files>(module, "Files")
      .def("format", [](const Files& files) { return name_of(files.format); })
      .def("describe", &Files::describe)
      .def("open_each", open_each)
      .def("with_partition_columns", [](const Files& files, const Dataset& data) {
        return Dataset(std::make_shared<Table>(with_partition_columns(data.table(), files)));
      });
  nb::class_<StoredShard>(module, "File")
      .def("path", [](const StoredShard& file) { return file.path(); })
      .def("canonical_path", [](const StoredShard& file) { return file.canonical_path(); })
      .def("size", &StoredShard::size)
      .def("version", &StoredShard::version)
      .def("read", read_bytes<StoredShard>);
}

Dataset from_arrow(const nb::capsule& stream, const ArrowOptions& options) {
  void* pointer = stream.data("arrow_array_stream");
  return without_gil([&] { return dataset_of(open_arrow(pointer, options)); });
}

Dataset from_values(const std::string& name, const nb::iterable& objects) {
  std::vector<Value> values;
  for (const nb::handle object : objects) values.push_back(to_value(object));
  return dataset_of(column_of_values(name, std::move(values)));
}

Computed to_computed(nb::handle result) {
  Computed computed;
  try {
    if (PyExceptionInstance_Check(result.ptr())) return {.failure = to_failure(result)};
    for (const nb::handle object : result) computed.values.push_back(to_value(object));
  } catch (const nb::python_error& error) {
    computed.failure = to_failure(error.value());
  }
  return computed;
}

// `compute(records, keys)` gives a list of values or an exception for each, and the share of its
// time that went into computing. It reads the columns `inputs` of `data`.
Dataset from_code(const std::string& location, std::int64_t records,
                  const std::vector<std::string>& columns, nb::handle compute,
                  const std::string& identity, const Dataset* data,
                  const std::vector<std::string>& inputs, bool serial) {
  const auto call = [held = hold(compute)](std::span<const SampleRef> samples) {
    const double start = seconds_now();
    std::vector<Computed> results;
    double share = 0;
    call_python([&] {
      nb::list numbers;
      nb::list keys;
      for (const SampleRef& sample : samples) {
        numbers.append(sample.record);
        keys.append(sample.key);
      }
      const nb::object answer = nb::handle(held.get())(numbers, keys);
      for (const nb::handle result : answer[0]) results.push_back(to_computed(result));
      share = nb::cast<double>(answer[1]);
    });
    results.at(0).compute_seconds = share * (seconds_now() - start);
    return results;
  };
  Computation computation{location, records, columns, call, identity, {}, serial};
  for (const std::string& name : inputs)
    computation.inputs.push_back(data->table().find_column(name, "Apply"));
  return dataset_of(computed_columns(std::move(computation)));
}

// `fill(descriptor)` writes about so many bytes of `data`, from BuiltOnce::kContent on.
std::unique_ptr<BuiltOnce> build_once(const std::string& name, const std::string& data,
                                      double bytes,
                                      const std::optional<std::filesystem::path>& folder,
                                      const nb::callable& fill) {
  const auto call = [&](const Descriptor& file) {
    check_room(file, bytes, data);
    run_with_gil([&] { fill(file.get()); });
  };
  return without_gil([&] {
    return std::make_unique<BuiltOnce>(name, BuiltOnce::Recipe{true, folder, call, check_signals});
  });
}

void bind_open_options(nb::module_& module) {
  bind_struct<CsvOptions>(module, "CsvOptions")
      .def_rw("delimiter", &CsvOptions::delimiter)
      .def_rw("header", &CsvOptions::header)
      .def_rw("names", &CsvOptions::names)
      .def_rw("skip_rows", &CsvOptions::skip_rows)
      .def_rw("quoting", &CsvOptions::quoting)
      .def_rw("decimal", &CsvOptions::decimal);
  bind_struct<OpenOptions>(module, "OpenOptions")
      .def("set_format",
           [](OpenOptions& options, std::string_view name) { options.format = format_named(name); })
      .def_rw("csv", &OpenOptions::csv)
      .def_rw("encoding", &OpenOptions::encoding)
      .def_rw("dtype", &OpenOptions::dtype)
      .def_rw("root", &OpenOptions::root)
      .def_rw("classes", &OpenOptions::classes)
      .def_rw("crowds", &OpenOptions::crowds)
      .def_rw("stage_dir", &OpenOptions::stage_dir)
      .def_rw("index_dir", &OpenOptions::index_dir)
      .def_rw("max_record_bytes", &OpenOptions::max_record_bytes)
      .def_rw("max_expansion", &OpenOptions::max_expansion);
  bind_struct<ArrowOptions, std::string, decltype(ArrowOptions::files),
              decltype(ArrowOptions::classes)>(module, "ArrowOptions");
}

}  // namespace

void bind_sources(nb::module_& module) {
  bind_open_options(module);
  module.def("open", open_paths);
  bind_files(module);
  module.def("from_arrow", from_arrow);
  module.def("from_values", from_values);
  module.def("from_array", [](const std::string& name, nb::handle array) {
    return dataset_of(column_of_tensor(name, view_of_array(array)));
  });
  module.def("from_code", from_code, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(),
             nb::arg("data").none() = nb::none(), nb::arg("inputs") = std::vector<std::string>(),
             nb::arg("serial") = false);
  module.def("build_once", build_once);
  module.attr("BUILT_ONCE_CONTENT") = BuiltOnce::kContent;
  nb::class_<BuiltOnce>(module, "BuiltOnce").def("descriptor", [](const BuiltOnce& built) {
    return built.file().get();
  });
}

}  // namespace infeed::python
