#include "values.h"

#include <nanobind/ndarray.h>

#include "base/fail.h"
#include "base/overloaded.h"
#include "dataset/datum.h"
#include "mailbox.h"

// NOLINTBEGIN(misc-no-recursion): values nest, up to a limit.
namespace infeed::python {
namespace {

constexpr int kMostNesting = 128;

// NumPy has no bfloat16 of its own, so that goes as uint16, for Python to view.
nb::dlpack::dtype dlpack_type(DType dtype) {
  using Code = nb::dlpack::dtype_code;
  Code code = dtype <= DType::kUint64 || dtype == DType::kBfloat16 ? Code::UInt : Code::Int;
  if (dtype == DType::kBool) code = Code::Bool;
  if (is_float(dtype) && dtype != DType::kBfloat16) code = Code::Float;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_of(dtype)), 1};
}

// Of an array that infeed._data.values has made plain.
DType dtype_of(nb::handle array) {
  const nb::object dtype = array.attr("dtype");
  const auto kind = nb::cast<char>(dtype.attr("kind"));
  const int width = std::countr_zero(nb::cast<unsigned>(dtype.attr("itemsize")));
  if (kind == 'u' || kind == 'i')
    return static_cast<DType>(static_cast<int>(kind == 'u' ? DType::kUint8 : DType::kInt8) + width);
  if (kind == 'f')
    return width == 1 ? DType::kFloat16 : width == 2 ? DType::kFloat32 : DType::kFloat64;
  return kind == 'b' ? DType::kBool : DType::kBfloat16;
}

Value convert(nb::handle object, int depth) {
  if (depth > kMostNesting)
    fail<ConfigError>("A value nests deeper than the limit of {}. Flatten it.", kMostNesting);
  if (object.is_none()) return {};
  if (nb::isinstance<nb::str>(object)) return nb::cast<std::string>(object);
  if (PyBool_Check(object.ptr())) return object.ptr() == Py_True;
  if (std::int64_t number = 0; PyLong_Check(object.ptr()) && nb::try_cast(object, number))
    return number;
  if (PyFloat_Check(object.ptr())) return PyFloat_AsDouble(object.ptr());
  if (nb::bytes bytes; nb::try_cast(object, bytes))
    return Blob(bytes.c_str(), bytes.c_str() + bytes.size());
  if (nb::isinstance<nb::list>(object) || nb::isinstance<nb::tuple>(object)) {
    List items;
    for (const nb::handle item : object) items.push_back(convert(item, depth + 1));
    return items;
  }
  if (nb::isinstance<nb::dict>(object)) {
    Object members;
    for (const auto [key, item] : nb::borrow<nb::dict>(object))
      members.push_back({nb::cast<std::string>(nb::str(key)), convert(item, depth + 1)});
    return members;
  }
  const nb::object plain = nb::module_::import_("infeed._data.values").attr("plain")(object);
  if (!nb::hasattr(plain, "dtype")) return convert(plain, depth + 1);
  // A copy, since its owner may fill it again.
  const Tensor view = view_of_array(plain);
  return make_tensor(view.dtype, view.shape, bytes_in(view));
}

}  // namespace

Value to_value(nb::handle object) { return convert(object, 0); }

Tensor view_of_array(nb::handle array) {
  Py_buffer buffer;
  if (PyObject_GetBuffer(array.ptr(), &buffer, PyBUF_ND) != 0) throw nb::python_error();
  auto* const data = static_cast<std::byte*>(buffer.buf);
  std::vector<std::int64_t> shape(buffer.shape, buffer.shape + buffer.ndim);
  PyBuffer_Release(&buffer);
  return {dtype_of(array), std::move(shape), {hold(array), data}};
}

nb::object to_array(const Tensor& tensor) {
  using Memory = std::shared_ptr<std::byte>;
  const nb::capsule owner(new Memory(tensor.memory),
                          [](void* held) noexcept { delete static_cast<Memory*>(held); });
  const std::vector<std::size_t> shape(tensor.shape.begin(), tensor.shape.end());
  nb::object array = nb::ndarray<nb::numpy>(tensor.memory.get(), shape.size(), shape.data(), owner,
                                            nullptr, dlpack_type(tensor.dtype))
                         .cast();
  if (tensor.dtype != DType::kBfloat16) return array;
  return array.attr("view")(nb::module_::import_("ml_dtypes").attr("bfloat16"));
}

nb::list to_arrays(const Batch& batch) {
  nb::list arrays;
  for (const Tensor& tensor : batch.tensors) arrays.append(to_array(tensor));
  return arrays;
}

nb::object to_python(const Value& value) {
  return std::visit(
      Overloaded{[](std::monostate) -> nb::object { return nb::none(); },
                 [](const std::string& text) -> nb::object { return nb::cast(text); },
                 [](const Blob& blob) -> nb::object { return nb::bytes(blob.data(), blob.size()); },
                 [](const Tensor& tensor) { return to_array(tensor); },
                 [](const List& items) -> nb::object {
                   nb::list list;
                   for (const Value& item : items) list.append(to_python(item));
                   return list;
                 },
                 [](const Object& members) -> nb::object {
                   nb::dict dict;
                   for (const auto& [name, item] : members) dict[nb::cast(name)] = to_python(item);
                   return dict;
                 },
                 [](const auto& number) { return nb::cast(number); }},
      static_cast<const Value::variant&>(value));
}

}  // namespace infeed::python
// NOLINTEND(misc-no-recursion)
