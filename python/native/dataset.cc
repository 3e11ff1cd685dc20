#include "infeed/dataset.h"

#include <nanobind/ndarray.h>

#include "bindings.h"
#include "dataset/filter.h"
#include "dataset/table.h"
#include "gil.h"
#include "values.h"

namespace infeed::python {
namespace {

using Numbers = nb::ndarray<const std::int64_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

nb::object to_python(const Value& value, const ColumnView& view) {
  const std::string& type = view.column().time_type;
  if (type.empty() || !std::holds_alternative<std::int64_t>(value)) return python::to_python(value);
  return nb::module_::import_("numpy")
      .attr("int64")(std::get<std::int64_t>(value))
      .attr("astype")(type);
}

// The values of some columns of a record that exists.
nb::list read_record(const Dataset& data, std::int64_t record,
                     const std::vector<std::string>& names) {
  const Table& table = data.table();
  std::vector<std::pair<ColumnView, Value>> values;
  run_without_gil([&] {
    Cursor cursor;
    Datum datum;
    for (const std::string& name : names) {
      const ColumnView view = table.find_column(name, "The program");
      table.at(record, [&] { view.read(record, cursor, datum); });
      values.emplace_back(view, datum.to_value());
    }
  });
  nb::list list;
  for (const auto& [view, value] : values) list.append(to_python(value, view));
  return list;
}

nb::list read_column(const Dataset& data, const std::string& name) {
  const ColumnView view = data.table().find_column(name, "The program");
  nb::list list;
  for (Value& value : without_gil([&] { return data.column(name); }))
    list.append(to_python(std::exchange(value, {}), view));
  return list;
}

Dataset with_columns(const Dataset& data, const std::vector<Dataset>& more) {
  std::vector<std::shared_ptr<const Source>> sources;
  sources.reserve(more.size());
  for (const Dataset& one : more) sources.push_back(one.table().rows().source);
  return Dataset(std::make_shared<Table>(data.table().with_columns(sources)));
}

// Those that a field reads for a name such as "jpg;png".
std::vector<std::string> find_columns(const Dataset& data, const std::string& name,
                                      std::string_view user) {
  std::vector<std::string> names;
  for (const ColumnView& column : data.table().find_alternatives(name, user))
    names.push_back(column.name);
  return names;
}

nb::bytes passing(const Dataset& data, const std::string& column, const Filter& filter) {
  const std::vector<std::int64_t> records = without_gil(
      [&] { return records_that_pass(data.table(), RecordFilter(data.table(), column, filter)); });
  return nb::bytes(records.data(), records.size() * sizeof(std::int64_t));
}

}  // namespace

void bind_dataset(nb::module_& module) {
  module.def("concat", [](const std::vector<Dataset>& parts) {
    return without_gil([&] { return concat(parts); });
  });
  nb::class_<Dataset>(module, "Dataset")
      .def("size", &Dataset::size)
      .def("columns", &Dataset::columns)
      .def("classes", &Dataset::classes)
      .def("find_column",
           [](const Dataset& data, const std::string& name, std::string_view user) {
             return data.table().find_column(name, user).name;
           })
      .def("find_columns", find_columns)
      .def("record", read_record)
      .def("column", read_column)
      .def("select",
           [](const Dataset& data, const Numbers& records) {
             return data.select({records.data(), records.size()});
           })
      .def("split",
           [](const Dataset& data, double fraction, std::uint64_t seed, std::string_view stratify) {
             return without_gil([&] { return data.split(fraction, seed, stratify); });
           })
      .def("folds",
           [](const Dataset& data, int count, std::uint64_t seed, std::string_view stratify,
              std::string_view groups) {
             return without_gil([&] { return data.folds(count, seed, stratify, groups); });
           })
      .def("rename",
           [](const Dataset& data, const std::map<std::string, std::string>& names) {
             return without_gil([&] { return data.rename(names); });
           })
      .def("passing", passing)
      .def("with_columns", with_columns)
      .def("without_columns",
           [](const Dataset& data, const std::vector<std::string>& names) {
             std::vector<ColumnView> kept = data.table().columns();
             std::erase_if(kept, [&](const ColumnView& column) {
               return std::ranges::count(names, column.name) != 0;
             });
             return Dataset(std::make_shared<Table>(data.table().rows(), std::move(kept)));
           })
      .def("selection",
           [](const Dataset& data) {
             const std::vector<std::int64_t>& records = *data.table().rows().selection;
             return nb::bytes(records.data(), records.size() * sizeof(std::int64_t));
           })
      .def("stored", [](const Dataset& data,
                        std::int64_t record) { return data.table().rows().stored(record); })
      .def("streamed_location",
           [](const Dataset& data, std::int64_t record) -> std::string {
             return data.table().summary().streamed ? data.table().location(record) : "";
           })
      .def("location", [](const Dataset& data) { return data.table().summary().location; })
      .def("fingerprint", [](const Dataset& data) { return data.table().fingerprint(); });
}

}  // namespace infeed::python
