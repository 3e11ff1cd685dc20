#include "base/numbers.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <string>

#include "base/bytes.h"
#include "base/words.h"

namespace infeed {
namespace {

// Calls `use` with a zero of the C++ type of `dtype`, which is not a 16-bit float.
template <class Use>
auto with_type(DType dtype, Use use) {
  switch (dtype) {
    case DType::kUint16: return use(std::uint16_t{});
    case DType::kUint32: return use(std::uint32_t{});
    case DType::kUint64: return use(std::uint64_t{});
    case DType::kInt8: return use(std::int8_t{});
    case DType::kInt16: return use(std::int16_t{});
    case DType::kInt32: return use(std::int32_t{});
    case DType::kInt64: return use(std::int64_t{});
    case DType::kFloat32: return use(float{});
    case DType::kFloat64: return use(double{});
    default: return use(std::uint8_t{});
  }
}

// float16 or bfloat16.
class Half {
 public:
  explicit Half(DType dtype)
      : fraction_bits_(dtype == DType::kFloat16 ? 10 : 7),
        infinity_(0x7FFF >> fraction_bits_ << fraction_bits_),
        lowest_exponent_(2 - (1 << (14 - fraction_bits_))) {}

  static bool is(DType dtype) { return dtype == DType::kFloat16 || dtype == DType::kBfloat16; }

  double value_of(std::uint16_t bits) const {
    const int magnitude = bits & 0x7FFF;
    const int above_lowest = std::max((magnitude >> fraction_bits_) - 1, 0);
    double value = std::ldexp(magnitude - (above_lowest << fraction_bits_),
                              lowest_exponent_ + above_lowest - fraction_bits_);
    if (magnitude >= infinity_) value = magnitude == infinity_ ? HUGE_VAL : std::nan("");
    return bits == magnitude ? value : -value;
  }

  // Rounded to nearest even, or nothing if it overflows.
  std::optional<std::uint16_t> bits_of(double value) const {
    const int sign = std::signbit(value) ? 0x8000 : 0;
    if (!std::isfinite(value)) return std::isnan(value) ? 0x7FFF : sign | infinity_;
    const int exponent =
        value == 0 ? lowest_exponent_ : std::max(std::ilogb(value), lowest_exponent_);
    const auto magnitude = ((exponent - lowest_exponent_) << fraction_bits_) +
                           std::lrint(std::ldexp(std::abs(value), fraction_bits_ - exponent));
    if (magnitude >= infinity_) return std::nullopt;
    return sign | magnitude;
  }

 private:
  int fraction_bits_;
  int infinity_;
  int lowest_exponent_;
};

template <class T>
std::optional<Number> parse_as(std::string_view text) {
  T number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional<Number>(number) : std::nullopt;
}

bool could_group_thousands(std::string_view text, std::size_t comma) {
  const std::string_view whole = text.substr(0, comma).substr(text.starts_with('-') ? 1 : 0);
  return text.size() - comma == 4 && !whole.empty() && whole.size() <= 3 && whole[0] != '0';
}

}  // namespace

Number load_number(DType dtype, const std::uint8_t* from) {
  if (Half::is(dtype)) return Half(dtype).value_of(load<std::uint16_t>(from));
  return with_type(dtype, [&]<class T>(T) -> Number { return load<T>(from); });
}

bool store_number(Number number, DType dtype, std::uint8_t* to) {
  if (Half::is(dtype)) {
    const std::optional<std::uint16_t> bits = Half(dtype).bits_of(static_cast<double>(number));
    store(bits.value_or(0), to);
    return bits.has_value();
  }
  return with_type(dtype, [&]<class T>(T) {
    const Number highest = dtype == DType::kBool ? 1 : std::numeric_limits<T>::max();
    const bool in_range = number >= std::numeric_limits<T>::lowest() && number <= highest;
    if (!in_range && (std::is_integral_v<T> || std::isfinite(number))) return false;
    const auto narrowed = static_cast<T>(number);
    store(narrowed, to);
    return std::is_floating_point_v<T> || narrowed == number;
  });
}

std::optional<Number> parse_number(std::string_view text, Decimal decimal) {
  constexpr std::size_t kLongest = 400;
  if (const auto number = parse_as<std::int64_t>(text)) return number;
  text = trimmed(text);
  if (text.empty() || text.size() > kLongest) return std::nullopt;
  std::string plain = lower_case(text);
  if (plain == "true" || plain == "false") return plain == "true" ? 1 : 0;
  if (plain.starts_with('+') && !plain.starts_with("+-")) plain.erase(0, 1);
  if (decimal == Decimal::kComma && plain.find('.') != std::string::npos) return std::nullopt;
  if (const std::size_t comma = plain.find(',');
      comma != std::string::npos && decimal != Decimal::kPoint) {
    if (decimal != Decimal::kComma && could_group_thousands(plain, comma)) return std::nullopt;
    plain[comma] = '.';
  }
  if (const auto number = parse_as<std::int64_t>(plain)) return number;
  if (const auto number = parse_as<std::uint64_t>(plain)) return number;
  return parse_as<double>(plain);
}

}  // namespace infeed
