// TFRecord files of tf.train.Example. A record is
//   u64 length, u32 checksum of the length, u8[length], u32 checksum of those bytes
// and the field numbers are those of TensorFlow's example.proto and feature.proto.

#include <isa-l/crc.h>

#include <algorithm>
#include <bit>

#include "base/fail.h"
#include "base/words.h"
#include "dataset/formats/column_set.h"
#include "dataset/formats/formats.h"
#include "dataset/formats/named_values.h"
#include "dataset/formats/protobuf.h"

namespace infeed {
namespace {

using protobuf::WireType;

constexpr std::int64_t kHeaderBytes = 12;
constexpr std::int64_t kFramingBytes = kHeaderBytes + 4;

// Of bytes that end with theirs.
bool checksum_holds(Bytes bytes) {
  return tfrecord_checksum(bytes.first(bytes.size() - 4)) ==
         load<std::uint32_t>(bytes.last(4).data());
}

// Calls `use(number, bytes)` for each field of a message that holds only messages and strings.
template <class Use>
void for_each_field(Bytes bytes, Use use) {
  for (protobuf::Reader message(bytes); !message.empty();) {
    const auto [number, type] = message.tag();
    if (type != WireType::kLengthDelimited) throw protobuf::Malformed();
    use(number, message.length_delimited());
  }
}

class SequenceExample : public DataError {
 public:
  SequenceExample()
      : DataError("it is a tf.train.SequenceExample, and infeed reads only tf.train.Example") {}
};

using Features = NamedValues<Bytes>;

// Reports what is no protocol buffer as bad data.
template <class Parse>
void parsing(Parse parse) {
  try {
    parse();
  } catch (const protobuf::Malformed&) {
    fail<DataError>("its bytes are not a tf.train.Example");
  }
}

// Of a record with its framing.
void list_features(Bytes record, Features& features) {
  if (!checksum_holds(record.first(kHeaderBytes)) ||
      !checksum_holds(record.subspan(kHeaderBytes))) {
    fail<DataError>("its checksum (CRC-32C) is wrong, so its bytes are corrupt");
  }
  features.clear();
  parsing([&] {
    for_each_field(record.subspan(kHeaderBytes, record.size() - kFramingBytes),
                   [&](unsigned number, Bytes map) {
                     if (number == 2) throw SequenceExample();
                     if (number != 1) return;
                     for_each_field(map, [&](unsigned /*always_1*/, Bytes entry) {
                       Features::Entry feature;
                       for_each_field(entry, [&](unsigned part, Bytes bytes) {
                         if (part == 1) feature.first = as_text(bytes);
                         if (part == 2) feature.second = bytes;
                       });
                       features.add(feature.first, feature.second);
                     });
                   });
  });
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

class ExampleReader final : public RecordReader {
 public:
  void load(const Located& record) override {
    record.shard.read(record.start, bytes_.reset(record.end - record.start));
    list_features(bytes_.view(), features_);
  }

  // A list of one value is that value.
  void get(const Located& record, const Wanted& wanted, Datum& out) override {
    out.set_null();
    const Bytes* const feature = features_.find(record.columns[wanted.column]);
    if (feature == nullptr) return;
    parsing([&] {
      for_each_field(*feature, [&](unsigned kind, Bytes list) {
        if (kind == 1) read_strings(list, out);
        if (kind == 2 || kind == 3)
          read_numbers(list, kind == 2 ? DType::kFloat32 : DType::kInt64, out);
      });
    });
  }

 private:
  ByteBuffer bytes_;
  Features features_;
};

class TfRecord final : public ShardFormat {
 public:
  using ShardFormat::ShardFormat;

  // The columns are the features of all small records, but of only the first few large ones.
  IndexDraft index(Window& window) const override {
    constexpr std::int64_t kSmallBytes = 16 << 10;
    int large_ones_left = 16;
    IndexDraft draft{.starts = {0}};
    ColumnSet columns;
    Features features;
    std::string first_fault;
    for (std::int64_t at = 0; at < window.size(); draft.starts.push_back(at)) {
      const std::int64_t number = std::ssize(draft.starts) - 1;
      const std::int64_t size = size_of_record(window, at, number);
      try {
        if (size <= kSmallBytes || large_ones_left-- > 0) {
          list_features(as_bytes(window.from(at, size).substr(0, size)), features);
          for (const auto& [name, value] : features.entries()) columns.add(name);
        }
      } catch (const SequenceExample& error) {
        fail<DataError>("record {}: {}. Write each sequence as lists in an Example", number,
                        error.what());
      } catch (const DataError& error) {
        if (first_fault.empty()) first_fault = fmt::format("record {}: {}", number, error.what());
      }
      check_column_count(columns.names().size());
      at += size;
    }
    draft.columns = columns.names();
    if (draft.columns.empty() && !first_fault.empty())
      fail<DataError>("{}. Write the file again", first_fault);
    std::ranges::sort(draft.columns);  // Writers give them in any order.
    return draft;
  }

  std::unique_ptr<RecordReader> make_reader() const override {
    return std::make_unique<ExampleReader>();
  }

  std::string location(const Located& record) const override {
    return fmt::format("its record {} at byte {}", record.number, with_commas(record.start));
  }

 private:
  // With its framing.
  std::int64_t size_of_record(Window& window, std::int64_t at, std::int64_t number) const {
    const std::string_view header = window.from(at, kHeaderBytes);
    const bool whole = header.size() >= kHeaderBytes;
    if (whole && !begins_tfrecord(header)) {
      fail<DataError>(
          "record {} at byte {} has a length whose checksum (CRC-32C) is wrong, so the file is "
          "corrupt or no TFRecord. Copy or download it again",
          number, with_commas(at));
    }
    const std::uint64_t length = whole ? load<std::uint64_t>(as_bytes(header).data()) : 0;
    if (std::cmp_greater(length, max_record_bytes_))
      fail_too_large(fmt::format("record {}", number));
    const std::int64_t size = static_cast<std::int64_t>(length) + kFramingBytes;
    if (size > window.size() - at) {
      fail<DataError>(
          "the file is truncated: it ends inside record {}, after {}. Copy or download it again",
          number, counted(window.size(), "byte"));
    }
    return size;
  }
};

}  // namespace

std::uint32_t tfrecord_checksum(Bytes bytes) {
  constexpr std::size_t kMostAtOnce = 1 << 30;
  std::uint32_t crc = ~0U;
  for (; !bytes.empty(); bytes = bytes.subspan(std::min(bytes.size(), kMostAtOnce))) {
    crc = crc32_iscsi(const_cast<std::uint8_t*>(bytes.data()),
                      static_cast<int>(std::min(bytes.size(), kMostAtOnce)), crc);
  }
  return std::rotr(~crc, 15) + 0xA282EAD8;
}

bool begins_tfrecord(std::string_view head) {
  return head.size() >= kHeaderBytes && checksum_holds(as_bytes(head.substr(0, kHeaderBytes)));
}

std::unique_ptr<ShardFormat> tfrecord_format(const OpenOptions& options) {
  return std::make_unique<TfRecord>(options);
}

}  // namespace infeed
