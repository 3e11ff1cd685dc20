#include "dataset/arrays.h"

#include <algorithm>

#include "base/fail.h"
#include "base/words.h"

namespace infeed {
namespace {

// The format is that of numpy.lib.format: a magic, a version, a length, and a Python dict.
constexpr std::string_view kNpyMagic = "\x93NUMPY";

struct NpyHeader {
  DType dtype;
  bool big_endian;
  bool fortran_order;
  std::vector<std::int64_t> shape{};
};

[[noreturn]] void fail_npy() { fail<DataError>("its .npy array is truncated or corrupt"); }

std::string_view after_key(std::string_view header, std::string_view key) {
  const std::size_t at = header.find(key);
  if (at == std::string_view::npos) fail_npy();
  return trimmed(header.substr(at + key.size()));
}

DType npy_dtype(std::string_view descr) {
  for (int number = 0; number <= static_cast<int>(DType::kFloat64); ++number) {
    const auto dtype = static_cast<DType>(number);
    const std::string code = fmt::format("{}{}'", name_of(dtype)[0], size_of(dtype));
    if (dtype != DType::kBfloat16 && descr.size() > 2 && descr.substr(2).starts_with(code))
      return dtype;
  }
  fail<MisfitError>("its .npy array has the type {}, which is no plain number. Use an Apply field",
                    excerpt(descr.substr(0, descr.find(','))));
}

NpyHeader parse_npy_header(std::string_view header) {
  const std::string_view descr = after_key(header, "'descr':");
  NpyHeader parsed{npy_dtype(descr), descr.starts_with("'>"),
                   after_key(header, "'fortran_order':").starts_with("True")};
  const std::string_view shape = after_key(header, "'shape':");
  const std::optional<Value> sides = parse_number_list(shape.substr(0, shape.find(')') + 1));
  if (!sides) fail_npy();
  for (const Value& side : std::get<List>(*sides)) {
    const auto* length = std::get_if<std::int64_t>(&side);
    if (length == nullptr || *length < 0) fail_npy();
    parsed.shape.push_back(*length);
  }
  return parsed;
}

ByteBuffer in_native_order(Bytes data, const NpyHeader& header) {
  const std::size_t width = size_of(header.dtype);
  ByteBuffer ordered;
  std::uint8_t* out = ordered.resize(data.size());
  for (std::size_t i = 0; i < data.size() / width; ++i, out += width) {
    std::size_t from = header.fortran_order ? 0 : i;
    std::size_t rest = i;
    for (auto side = header.shape.rbegin(); header.fortran_order && side != header.shape.rend();
         ++side) {
      from = from * *side + rest % *side;
      rest /= *side;
    }
    std::copy_n(&data[from * width], width, out);
    if (header.big_endian) std::reverse(out, out + width);
  }
  return ordered;
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is limited.
std::optional<Value> take_list(std::string_view& text, int depth) {
  constexpr int kMostDimensions = 32;
  if (depth > kMostDimensions) return std::nullopt;
  const char end = text[0] == '[' ? ']' : ')';
  List items;
  for (text = trimmed(text.substr(1)); !text.starts_with(end);) {
    std::optional<Value> item;
    if (text.starts_with('[') || text.starts_with('(')) {
      item = take_list(text, depth + 1);
    } else {
      const std::string_view word = text.substr(0, text.find_first_of(" \t\r\n,])"));
      if (const std::optional<Number> number = parse_number(word))
        item = value_of_number(*number, word);
      text.remove_prefix(word.size());
    }
    if (!item) return std::nullopt;
    items.push_back(std::move(*item));
    text = trimmed(text);
    if (text.starts_with(',')) text = trimmed(text.substr(1));
  }
  text.remove_prefix(1);
  return items;
}

}  // namespace

bool is_npy(Bytes bytes) { return as_text(bytes).starts_with(kNpyMagic); }

void read_npy(Datum& value) {
  const Bytes file = value.bytes;
  if (file.size() < 12) fail_npy();
  const std::size_t start = file[6] == 1 ? 10 : 12;
  const std::size_t length =
      file[6] == 1 ? load<std::uint16_t>(&file[8]) : load<std::uint32_t>(&file[8]);
  if (length > file.size() - start) fail_npy();
  const NpyHeader header = parse_npy_header(as_text(file.subspan(start, length)));
  Bytes data = file.subspan(start + length);
  std::size_t bytes = size_of(header.dtype);
  for (const std::int64_t side : header.shape) {
    if (__builtin_mul_overflow(bytes, side, &bytes)) fail_npy();
  }
  if (bytes != data.size()) fail_npy();
  if (header.big_endian || header.fortran_order) {
    value.storage = in_native_order(data, header);
    data = value.storage.view();
  }
  const Version version = value.version;
  value.set_numbers(header.dtype, data);
  value.shape = header.shape;
  value.version = version;
}

std::optional<Value> parse_number_list(std::string_view text) {
  text = trimmed(text);
  if (!text.starts_with('[') && !text.starts_with('(')) return std::nullopt;
  // Accountants write a negative number as (1,234), where Python writes a tuple as (1, 234).
  const bool is_tuple =
      text.find(", ") != std::string_view::npos || text.ends_with(",)") || text == "()";
  if (text.starts_with('(') && !is_tuple) return std::nullopt;
  const std::optional<Value> list = take_list(text, 1);
  return text.empty() ? list : std::nullopt;
}

Value value_of_number(Number number, std::string_view written) {
  std::int64_t whole = 0;
  if (written.find_first_of(".,") == std::string_view::npos &&
      store_number(number, DType::kInt64, reinterpret_cast<std::uint8_t*>(&whole))) {
    return whole;
  }
  return static_cast<double>(number);
}

}  // namespace infeed
