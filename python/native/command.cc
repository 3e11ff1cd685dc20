#include <cstdio>

#include "bindings.h"
#include "cli/accelerator.h"
#include "cli/run.h"
#include "dataset/format_names.h"
#include "gil.h"
#include "mailbox.h"
#include "values.h"

namespace infeed::python {
namespace {

// Gives the exit status, or the name of a command that Python is to run.
std::variant<int, std::string> run_command(const std::vector<nb::bytes>& arguments,
                                           const nb::callable& read_columnar,
                                           const nb::callable& load_tokenizer,
                                           const nb::callable& make_chat,
                                           const nb::callable& find_frameworks) {
  std::vector<std::string> texts;
  texts.reserve(arguments.size());
  for (const nb::bytes& argument : arguments) texts.emplace_back(argument.c_str(), argument.size());
  std::string in_python;
  const auto read = [&](const std::vector<std::filesystem::path>& paths,
                        std::optional<Format> format, bool streamed) {
    std::optional<Blend::Part> data;
    call_python([&] {
      nb::list names;  // As text, since a Path would lose a slash of a URL.
      for (const auto& path : paths) names.append(path.string());
      const nb::object found =
          read_columnar(names, format ? nb::cast(name_of(*format)) : nb::none(), streamed);
      data = streamed ? Blend::Part(nb::cast<Stream>(found)) : nb::cast<Dataset>(found);
    });
    return data.value();
  };
  const cli::PythonParts parts{
      read,
      [&](const std::string& name, std::optional<bool> lowercase) {
        SharedTokenizer tokenizer;
        call_python(
            [&] { tokenizer = nb::cast<SharedTokenizer>(load_tokenizer(name, lowercase)); });
        return tokenizer.shared;
      },
      [&](const std::string& column, const std::string& tokenizer, const TokenRows& rows) {
        Chat chat;
        call_python([&] { chat = nb::cast<Chat>(make_chat(column, tokenizer)); });
        chat.rows = rows;
        return chat;
      },
      [&](bool has_tpu) {
        cli::Frameworks found;
        call_python([&] {
          const nb::object both = find_frameworks(has_tpu);
          found = {nb::cast<decltype(found.versions)>(both[0]),
                   nb::cast<decltype(found.problems)>(both[1])};
        });
        return std::optional(found);
      },
      [&](const std::string& name) {
        in_python = name;
        return 0;
      }};
  const int status = without_gil([&] { return cli::run(texts, parts); });
  std::fflush(stdout);
  if (!in_python.empty()) return in_python;
  return status;
}

}  // namespace

void bind_command(nb::module_& module) {
  using cli::Accelerator;
  module.def("run_command", run_command);
  module.def("accelerator_table", cli::accelerator_table);
  nb::class_<Accelerator>(module, "Accelerator")
      .def(nb::init<std::string_view>())
      .def_ro("name", &Accelerator::name)
      .def_ro("topology", &Accelerator::topology)
      .def_ro("hosts", &Accelerator::hosts)
      .def_ro("chips", &Accelerator::chips)
      .def_ro("gke_label", &Accelerator::gke_label);
}

}  // namespace infeed::python
