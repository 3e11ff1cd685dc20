#include "bindings.h"
#include "infeed/error.h"
#include "mailbox.h"

namespace infeed::python {
namespace {

void set_error(const char* name, const Error& error) {
  const nb::object type = nb::module_::import_("infeed._core.errors").attr(name);
  PyErr_SetObject(type.ptr(), to_message(error.what()).ptr());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const PythonFailure& failure) {
    failure.raise();
  } catch (const NeedsPython& error) {
    set_error("NeedsPython", error);
  } catch (const ConfigError& error) {
    set_error("ConfigError", error);
  } catch (const DataError& error) {
    set_error("DataError", error);
  } catch (const StorageError& error) {
    set_error("StorageError", error);
  } catch (const Error& error) {
    set_error("Error", error);
  }
}

}  // namespace

void bind_errors() { nb::register_exception_translator(translate); }

}  // namespace infeed::python
