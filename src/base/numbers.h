#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "infeed/tensor.h"

namespace infeed {

// Holds every int64, uint64 and double exactly, on x86-64 and on aarch64.
using Number = long double;

constexpr bool is_float(DType dtype) { return dtype >= DType::kFloat16; }

Number load_number(DType dtype, const std::uint8_t* from);

// False if that would change it: by more than rounding for a float, or at all for an integer.
bool store_number(Number number, DType dtype, std::uint8_t* to);

// What stands before a fraction in numbers written as text.
enum class Decimal : std::uint8_t {
  kPoint,
  kComma,
  kEither,        // But for "1,234", which could also be a thousand.
  kEitherUnsure,  // The same, in a file that gives no sign of decimal commas.
};

// Of text such as " 12", "1.0", "-3e5" or "True".
std::optional<Number> parse_number(std::string_view text, Decimal decimal = Decimal::kPoint);

}  // namespace infeed
