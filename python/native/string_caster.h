#pragma once

#include <nanobind/nanobind.h>

#include <string>

// In place of nanobind's own. Names of files, columns and classes need not be UTF-8, so other bytes
// become lone surrogates and back, as they do in Python's paths.
template <>
struct nanobind::detail::type_caster<std::string> {
  NB_TYPE_CASTER(std::string, const_name("str"))

  bool from_python(handle text, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    if (!isinstance<str>(text)) return false;
    for (const char* handler : {"surrogateescape", "surrogatepass"}) {
      if (const auto encoded =
              steal<bytes>(PyUnicode_AsEncodedString(text.ptr(), "utf-8", handler));
          encoded.is_valid()) {
        value.assign(encoded.c_str(), encoded.size());
        return true;
      }
      PyErr_Clear();
    }
    return false;
  }

  static handle from_cpp(const std::string& text, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    return PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape");
  }
};
