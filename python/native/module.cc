
#include "base/host_limits.h"
#include "base/python.h"
#include "bindings.h"
#include "gil.h"
#include "infeed/host.h"
#include "mailbox.h"
#include "staging/budget.h"

namespace infeed::python {

nb::str to_message(std::string_view text) {
  return nb::steal<nb::str>(
      PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace"));
}

}  // namespace infeed::python

NB_MODULE(_native, module) {
  using namespace infeed;
  nanobind::set_leak_warnings(false);  // A program may well end with loaders alive.
  python::hold_log_messages();
  if (std::filesystem::path path;
      nanobind::try_cast(nanobind::module_::import_("sys").attr("executable"), path))
    python_executable() = path;
  python::bind_errors();
  python::bind_dataset(module);
  python::bind_mailbox(module);
  python::bind_sources(module);
  python::bind_stream(module);
  python::bind_text(module);
  python::bind_command(module);
  python::bind_transforms(module);
  python::bind_audio(module);
  python::bind_fields(module);
  python::bind_loader(module);
  python::bind_adapters(module);
  python::bind_jpeg_encoder(module);
  module.def("version", version);
  module.def("simd_target", simd_target);
  module.def("usable_cores", usable_cores);
  module.def("available_memory", [] { return HostLimits().available_memory(); });
  module.def("parse_size", parse_size);
  module.def("parse_stage_size", parse_stage_size);
}
