// The field numbers are those of TensorFlow's example.proto and feature.proto.

#include "dataset/formats/example.h"

#include "base/fail.h"
#include "dataset/formats/protobuf.h"

namespace infeed {
namespace {

using protobuf::WireType;

// Calls `use(number, bytes)` for each field of a message that holds only messages and strings.
template <class Use>
void for_each_field(Bytes bytes, Use use) {
  for (protobuf::Reader message(bytes); !message.empty();) {
    const auto [number, type] = message.tag();
    if (type != WireType::kLengthDelimited) throw protobuf::Malformed();
    use(number, message.length_delimited());
  }
}

// Reports what is no protocol buffer as bad data.
template <class Parse>
void parsing(Parse parse) {
  try {
    parse();
  } catch (const protobuf::Malformed&) {
    fail<DataError>("its bytes are not a tf.train.Example");
  }
}

void read_strings(Bytes list, Datum& out) {
  Bytes only;
  int count = 0;
  for_each_field(list, [&](unsigned /*always_1*/, Bytes bytes) {
    only = bytes;
    ++count;
  });
  if (count == 1) return out.set_bytes(only);
  List items;
  for_each_field(list, [&](unsigned /*always_1*/, Bytes bytes) {
    items.emplace_back(Blob(bytes.begin(), bytes.end()));
  });
  out.hold(std::move(items));
}

// They may be packed or not.
void read_numbers(Bytes list, DType dtype, Datum& out) {
  out.storage.clear();
  const bool floats = dtype == DType::kFloat32;
  for (protobuf::Reader message(list); !message.empty();) {
    const WireType type = message.tag().type;
    if (floats && type == WireType::kLengthDelimited) {
      out.storage.append(message.length_delimited());
    } else if (floats && type == WireType::kFixed32) {
      out.storage.append(message.take(4));
    } else if (type == WireType::kLengthDelimited) {
      for (protobuf::Reader packed(message.length_delimited()); !packed.empty();)
        out.storage.append(bytes_of(packed.varint()));
    } else if (!floats && type == WireType::kVarint) {
      out.storage.append(bytes_of(message.varint()));
    } else {
      throw protobuf::Malformed();
    }
  }
  if (out.storage.size() % size_of(dtype) != 0) throw protobuf::Malformed();
  out.set_numbers(dtype, out.storage.view());
  if (out.count() != 1) out.shape.push_back(static_cast<std::int64_t>(out.count()));
}

}  // namespace

void Example::parse(Bytes message) {
  features_.clear();
  const auto add = [&](unsigned /*always_1*/, Bytes entry) {
    NamedValues<Bytes>::Entry feature;
    for_each_field(entry, [&](unsigned part, Bytes bytes) {
      if (part == 1) feature.first = as_text(bytes);
      if (part == 2) feature.second = bytes;
    });
    features_.add(feature.first, feature.second);
  };
  parsing([&] {
    for_each_field(message, [&](unsigned number, Bytes map) {
      if (number == 2) throw SequenceExample();
      if (number == 1) for_each_field(map, add);
    });
  });
}

void Example::add_names(ColumnSet& columns) const {
  for (const auto& [name, value] : features_.entries()) columns.add(name);
}

void Example::get(std::string_view name, Datum& out) {
  out.set_null();
  const Bytes* const feature = features_.find(name);
  if (feature == nullptr) return;
  parsing([&] {
    for_each_field(*feature, [&](unsigned kind, Bytes list) {
      if (kind == 1) read_strings(list, out);
      if (kind == 2 || kind == 3)
        read_numbers(list, kind == 2 ? DType::kFloat32 : DType::kInt64, out);
    });
  });
}

}  // namespace infeed
