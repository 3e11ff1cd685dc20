#include "dataset/datum.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <memory>
#include <new>

#include "base/hash.h"
#include "base/overloaded.h"
#include "base/random.h"
#include "base/words.h"
#include "dataset/arrays.h"

namespace infeed {
namespace {

// Gathers the numbers of nested lists.
struct Packer {
  std::vector<Number> numbers;
  bool whole = true;

  // Gives the shape, if the value has one.
  std::optional<std::vector<std::int64_t>> add(const Value& value) {  // NOLINT(misc-no-recursion)
    if (const List* items = std::get_if<List>(&value)) {
      std::optional<std::vector<std::int64_t>> shape;
      for (const Value& item : *items) {
        const auto inner = add(item);
        if (!inner || (shape && shape != inner)) return std::nullopt;
        shape = inner;
      }
      if (!shape) shape.emplace();
      shape->insert(shape->begin(), std::ssize(*items));
      return shape;
    }
    leaf_.view(value);
    if (leaf_.kind != Datum::Kind::kNumbers) return std::nullopt;
    whole = whole && !is_float(leaf_.dtype);
    for (std::size_t i = 0; i < leaf_.count(); ++i) numbers.push_back(leaf_.number(i));
    return leaf_.shape;
  }

 private:
  Datum leaf_;
};

std::uint64_t key_of_type(const Datum& numbers) {
  std::uint64_t key = make_key(numbers.dtype);
  for (const std::int64_t side : numbers.shape) key = make_key(key, side);
  return key;
}

}  // namespace

void Datum::view(const Value& value) {
  std::visit(
      Overloaded{[&](std::monostate) { set_null(); },
                 [&](const bool& flag) { set_numbers(DType::kBool, bytes_of(flag)); },
                 [&](const std::int64_t& number) { set_numbers(DType::kInt64, bytes_of(number)); },
                 [&](const double& number) { set_numbers(DType::kFloat64, bytes_of(number)); },
                 [&](const std::string& text) { set_text(text); },
                 [&](const Blob& blob) { set_bytes(blob); },
                 [&](const Tensor& tensor) {
                   set_numbers(tensor.dtype, bytes_in(tensor));
                   shape = tensor.shape;
                 },
                 [&](const auto& /*list_or_object*/) {
                   set(Kind::kNested, {});
                   nested = &value;
                 }},
      static_cast<const Value::variant&>(value));
}

void Datum::pack() {
  if (kind == Kind::kBytes && is_npy(bytes)) read_npy(*this);
  if (kind != Kind::kNested) return;
  Packer packer;
  const auto found = packer.add(*nested);
  if (!found) return;
  const DType packed = packer.whole ? DType::kInt64 : DType::kFloat64;
  std::uint8_t* out = storage.reset(packer.numbers.size() * 8).data();
  for (std::size_t i = 0; i < packer.numbers.size(); ++i) {
    if (!store_number(packer.numbers[i], packed, out + i * 8)) return;
  }
  const Version kept = version;
  set_numbers(packed, storage.view());
  shape = *found;
  version = kept;
}

Value Datum::to_value() const {
  switch (kind) {
    case Kind::kNull: return {};
    case Kind::kBytes: return Blob(bytes.begin(), bytes.end());
    case Kind::kText: return std::string(as_text(bytes));
    case Kind::kNested: return *nested;
    case Kind::kNumbers: break;
  }
  if (shape.empty()) {
    if (dtype == DType::kBool) return number(0) != 0;
    if (is_float(dtype)) return static_cast<double>(number(0));
    if (number(0) <= INT64_MAX) return static_cast<std::int64_t>(number(0));
  }
  return make_tensor(dtype, shape, bytes);
}

std::string Datum::describe() const {
  switch (kind) {
    case Kind::kNull: return "no value";
    case Kind::kBytes: return counted(std::ssize(bytes), "byte");
    case Kind::kText: return "the text " + excerpt(as_text(bytes));
    case Kind::kNested:
      return std::holds_alternative<List>(*nested) ? "a list with gaps, text or uneven parts"
                                                   : "an object";
    case Kind::kNumbers: break;
  }
  if (shape.empty()) return fmt::format("the number {}", static_cast<double>(number(0)));
  return fmt::format("{} numbers of shape {}", name_of(dtype), shape_text(shape));
}

Version Datum::version_or_hash() const {  // NOLINT(misc-no-recursion): values nest only so deep.
  if (version != 0) return version;
  if (kind == Kind::kNumbers) return hash(bytes, key_of_type(*this));
  if (kind != Kind::kNested) return hash(bytes, static_cast<std::uint64_t>(kind));
  Datum packed;
  packed.view(*nested);
  packed.pack();
  if (packed.kind != Kind::kNested) return hash(packed.bytes, key_of_type(packed));
  Version key = nested->index();
  if (const List* items = std::get_if<List>(nested)) {
    for (const Value& item : *items) {
      packed.view(item);
      key = make_key(key, packed.version_or_hash());
    }
  }
  if (const Object* members = std::get_if<Object>(nested)) {
    for (const auto& [name, value] : *members) {
      packed.view(value);
      key = make_key(hash(name, key), packed.version_or_hash());
    }
  }
  return key;
}

const Value* member_of(const Value* object, std::string_view name) {
  const Object* members = std::get_if<Object>(object);
  if (members == nullptr) return nullptr;
  const auto found = std::ranges::find(*members, name, &Member::name);
  return found != members->end() && found->value.index() != 0 ? &found->value : nullptr;
}

}  // namespace infeed
