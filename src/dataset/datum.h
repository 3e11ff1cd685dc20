#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "audio/decoder.h"
#include "base/buffer.h"
#include "base/bytes.h"
#include "base/numbers.h"
#include "base/tensors.h"
#include "infeed/value.h"
#include "storage/local_file.h"

namespace infeed {

// What an annotation tells beside its boxes.
struct BoxFrame {
  int width = 0;  // Of the photo, or zero.
  int height = 0;
  bool scales = false;  // Whether the boxes hold for a photo of any size, in proportion.
  std::int32_t clamped = 0;
  std::int32_t dropped = 0;
};

// One column of one record, copied only where it must be. It lasts until it is read into again, or
// its cursor moves to another record. Reusing one allocates nothing.
struct Datum {
  enum class Kind { kNull, kBytes, kText, kNumbers, kNested };

  void set_null() { set(Kind::kNull, {}); }
  void set_bytes(Bytes given) { set(Kind::kBytes, given); }
  void set_text(std::string_view text, Decimal given = Decimal::kPoint) {
    set(Kind::kText, as_bytes(text));
    decimal = given;
  }
  // With no shape as yet, which is that of one number.
  void set_numbers(DType given_dtype, Bytes given) {
    set(Kind::kNumbers, given);
    dtype = given_dtype;
  }
  template <class T>
  void set_number(DType given_dtype, T number) {
    store(number, storage.reset(sizeof number).data());
    set_numbers(given_dtype, storage.view());
  }
  // The first refers to the value, and the second keeps it.
  void view(const Value& value);
  void hold(Value value) { view(held = std::move(value)); }

  // Turns a .npy file, or lists of numbers that have a shape, into numbers. Throws DataError.
  void pack();

  std::size_t count() const { return bytes.size() / size_of(dtype); }
  Number number(std::size_t index) const {
    return load_number(dtype, &bytes[index * size_of(dtype)]);
  }
  Value to_value() const;

  // "the text 'abc'", "no value"
  std::string describe() const;

  // Changes whenever the value may have: what its source set, or else a hash of it.
  Version version_or_hash() const;

  Kind kind = Kind::kNull;
  Bytes bytes;  // Unless it is null or nested. Text need not be valid UTF-8.
  DType dtype = DType::kUint8;
  std::vector<std::int64_t> shape;
  Decimal decimal = Decimal::kPoint;
  const Value* nested = nullptr;
  Version version = 0;
  BoxFrame frame;
  audio::Misstated duration{};  // Of a clip.

  ByteBuffer storage;
  Value held;

 private:
  void set(Kind given_kind, Bytes given) {
    kind = given_kind;
    bytes = given;
    shape.clear();
    decimal = Decimal::kPoint;
    version = 0;
    frame = {};
    duration = {};
  }
};

// Null unless it is an object, and has a value under that name.
const Value* member_of(const Value* object, std::string_view name);

}  // namespace infeed
