#include "dataset/formats/mds_encoding.h"

#include <algorithm>
#include <array>

#include "base/environment.h"
#include "base/fail.h"
#include "base/words.h"
#include "dataset/arrays.h"
#include "dataset/formats/protobuf.h"

namespace infeed {
namespace {

using MdsBytes = protobuf::Reader;  // For its checks of length.

struct MdsType {
  std::uint8_t code;
  DType dtype;
};

constexpr std::array<MdsType, 11> kMdsTypes{{{8, DType::kUint8},
                                             {9, DType::kInt8},
                                             {16, DType::kUint16},
                                             {17, DType::kInt16},
                                             {18, DType::kFloat16},
                                             {32, DType::kUint32},
                                             {33, DType::kInt32},
                                             {34, DType::kFloat32},
                                             {64, DType::kUint64},
                                             {65, DType::kInt64},
                                             {66, DType::kFloat64}}};

template <class Test>
std::optional<DType> find_mds_type(Test test) {
  const auto* found = std::ranges::find_if(kMdsTypes, test);
  return found != kMdsTypes.end() ? std::optional(found->dtype) : std::nullopt;
}

std::int64_t take_unsigned(MdsBytes& bytes, std::size_t width = 4) {
  std::uint64_t number = 0;
  std::memcpy(&number, bytes.take(width).data(), width);
  if (number >> 62 != 0) throw protobuf::Malformed();
  return static_cast<std::int64_t>(number);
}

void set_array(DType dtype, const std::vector<std::int64_t>& shape, Bytes bytes, Datum& out) {
  auto size = static_cast<std::int64_t>(size_of(dtype));
  for (const std::int64_t side : shape) {
    if (side < 1 || __builtin_mul_overflow(size, side, &size)) throw protobuf::Malformed();
  }
  if (size != std::ssize(bytes)) throw protobuf::Malformed();
  out.set_numbers(dtype, bytes);
  out.shape = shape;
}

// A width, a height, the name of one of Pillow's modes, and the pixels.
void decode_pixels(Bytes bytes, Datum& out) {
  MdsBytes rest(bytes);
  const std::int64_t width = take_unsigned(rest);
  const std::int64_t height = take_unsigned(rest);
  const std::string_view mode = as_text(rest.take(take_unsigned(rest)));
  if (mode == "L") return set_array(DType::kUint8, {height, width}, rest.rest(), out);
  if (mode != "RGB" && mode != "RGBA" && mode != "LA") {
    fail<AdvisedError>("its image has the mode {}, which infeed does not read. Convert it to RGB",
                       excerpt(mode));
  }
  set_array(DType::kUint8, {height, width, std::ssize(mode)}, rest.rest(), out);
}

}  // namespace

MdsEncoding::MdsEncoding(std::string name) : name_(std::move(name)) {
  std::string_view rest = name_;
  const auto take_until = [&](char end) {
    const std::string_view part = rest.substr(0, rest.find(end));
    rest.remove_prefix(std::min(part.size() + 1, rest.size()));
    return part;
  };
  kind_ = take_until(':');
  const std::string_view type = kind_ == "ndarray" ? take_until(':') : kind_;
  dtype_ = find_mds_type([&](const MdsType& one) {
    return name_of(one.dtype) == (type == "int" ? std::string_view("int64") : type);
  });
  if (!rest.empty() || (dtype_ && kind_ != "ndarray")) shape_.emplace();
  while (shape_ && !rest.empty())
    shape_->push_back(whole_text_as<std::int64_t>(take_until(',')).value_or(0));
}

void MdsEncoding::decode(Bytes bytes, JsonParser& parser, Datum& out) const {
  const auto is = [&](auto... kinds) { return ((kind_ == kinds) || ...); };
  try {
    if (dtype_ || is("ndarray")) return decode_array(bytes, out);
    if (is("str")) return out.set_text(as_text(bytes));
    if (is("bytes", "jpeg", "png", "pkl")) return out.set_bytes(bytes);
    if (is("pil")) return decode_pixels(bytes, out);
    if (is("json")) return parser.read(parser.parse_unpadded(as_text(bytes)), out);
    if (is("list[pil]", "list[jpeg]", "list[png]", "jpeg_array", "jpegarray"))
      return decode_list(bytes, out);
    if (is("str_int", "str_float", "str_decimal")) {
      const std::optional<Number> number = parse_number(as_text(bytes));
      if (!number) throw protobuf::Malformed();
      return out.hold(value_of_number(*number, as_text(bytes)));
    }
  } catch (const protobuf::Malformed&) {
    fail<DataError>("its {} are no valid {}", counted(std::ssize(bytes), "byte"), excerpt(name_));
  }
  fail<MisfitError>("it has the encoding {}, which infeed does not read. Leave that column out",
                    excerpt(name_));
}

// What the name leaves open comes first: a byte for the type, and one for how the shape is stored.
void MdsEncoding::decode_array(Bytes bytes, Datum& out) const {
  MdsBytes rest(bytes);
  std::optional<DType> dtype = dtype_;
  if (!dtype) {
    const std::uint8_t code = rest.take(1)[0];
    dtype = find_mds_type([&](const MdsType& one) { return one.code == code; });
  }
  if (!dtype) throw protobuf::Malformed();
  if (shape_) return set_array(*dtype, *shape_, rest.rest(), out);
  const std::uint8_t sides = rest.take(1)[0];
  std::vector<std::int64_t> shape(sides >> 2);
  for (std::int64_t& side : shape) side = take_unsigned(rest, std::size_t{1} << (sides & 3));
  set_array(*dtype, shape, rest.rest(), out);
}

void MdsEncoding::decode_list(Bytes bytes, Datum& out) const {
  MdsBytes rest(bytes);
  if (kind_.starts_with("list")) rest.take(4);
  List items;
  for (MdsBytes sizes(rest.take(4 * take_unsigned(rest))); !sizes.empty();) {
    const Bytes item = rest.take(take_unsigned(sizes));
    kind_ == "list[pil]" ? decode_pixels(item, out) : out.set_bytes(item);
    items.push_back(out.to_value());
  }
  out.hold(std::move(items));
}

}  // namespace infeed
