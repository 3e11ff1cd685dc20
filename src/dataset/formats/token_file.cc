#include "dataset/formats/token_file.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/fail.h"
#include "base/numbers.h"
#include "base/words.h"

namespace infeed {
namespace {

// Then come the version, the type's code, and the numbers of sequences and of the documents'
// bounds. After that header are the sequences' lengths, their offsets, and those bounds.
constexpr std::string_view kMegatronMagic("MMIDIDX\0\0", 9);
constexpr std::int64_t kMegatronHeaderBytes = 34;

// Their codes start at 1.
constexpr std::array kMegatronTypes{DType::kUint8,   DType::kInt8,  DType::kInt16,
                                    DType::kInt32,   DType::kInt64, DType::kFloat64,
                                    DType::kFloat32, DType::kUint16};

// llm.c's header is 256 int32s: one of these, its version, and the number of tokens.
constexpr std::array<std::int32_t, 2> kLlmcUint16{20240520, 1};
constexpr std::array<std::int32_t, 2> kLlmcUint32{20240801, 7};

std::optional<DType> llmc_type(std::string_view head) {
  if (head.size() < 12) return std::nullopt;
  const auto magic = load<std::array<std::int32_t, 2>>(as_bytes(head).data());
  if (magic == kLlmcUint16) return DType::kUint16;
  return magic == kLlmcUint32 ? std::optional(DType::kUint32) : std::nullopt;
}

template <class T>
std::vector<T> read_numbers(const Shard& shard, std::int64_t start, std::int64_t first,
                            std::int64_t end) {
  std::vector<T> numbers(end - first);
  if (numbers.empty()) return numbers;
  shard.read(start + first * std::int64_t{sizeof(T)},
             {reinterpret_cast<std::uint8_t*>(numbers.data()), numbers.size() * sizeof(T)});
  return numbers;
}

}  // namespace

bool begins_token_file(std::string_view head) {
  return head.starts_with(kMegatronMagic) || llmc_type(head);
}

std::string megatron_index(DType dtype, std::span<const std::int32_t> lengths) {
  std::string index(kMegatronMagic);
  const auto add = [&](auto number) { index += as_text(bytes_of(number)); };
  add(std::uint64_t{1});
  add(static_cast<std::uint8_t>(std::ranges::find(kMegatronTypes, dtype) - kMegatronTypes.begin() +
                                1));
  add(std::uint64_t{lengths.size()});
  add(std::uint64_t{lengths.size() + 1});
  std::ranges::for_each(lengths, add);
  for (std::uint64_t offset = 0; const std::int32_t length : lengths)
    add(std::exchange(offset, offset + length * size_of(dtype)));
  for (std::uint64_t bound = 0; bound <= lengths.size(); ++bound) add(bound);
  return index;
}

TokenLayout::TokenLayout(const Shard& tokens, const Shard* index, std::optional<DType> dtype)
    : index_(index) {
  if (index != nullptr) read_index_header();
  const std::int64_t stated = index != nullptr ? 0 : read_header(tokens);
  if (index == nullptr && header_bytes_ == 0) {
    if (!dtype) {
      fail<DataError>(
          "nothing in it tells the type of its ids. Pass dtype='uint16' or 'uint32' as it was "
          "written, or open its .idx");
    }
    dtype_ = *dtype;
  }
  if (dtype.value_or(dtype_) != dtype_)
    fail<DataError>("it says that its ids are {}. Leave dtype out", name_of(dtype_));
  if (is_float(dtype_) || dtype_ == DType::kBool)
    fail<DataError>("ids are whole numbers, not {}. Write them as uint16 or int32",
                    name_of(dtype_));
  const auto [count, rest] =
      std::div(tokens.size() - header_bytes_, static_cast<std::int64_t>(size_of(dtype_)));
  if (rest != 0) {
    fail<DataError>("its {} are no whole number of {} ids. Check the dtype, or copy it again",
                    counted(tokens.size(), "byte"), name_of(dtype_));
  }
  tokens_ = count;
  if (header_bytes_ > 0 && (stated != count || count < 0)) {
    fail<DataError>("its header tells of {}, but it has {}. Copy it again",
                    counted(stated, "token"), with_commas(std::max<std::int64_t>(count, 0)));
  }
  if (index != nullptr && documents_ == 0 && count > 0) fail_to_agree("lists no document");
}

// Gives the tokens that it tells of.
std::int64_t TokenLayout::read_header(const Shard& tokens) {
  const std::string head = tokens.head(12);
  if (head.starts_with(kMegatronMagic))
    fail<DataError>("it is Megatron's index. End its name with .idx, and put its .bin beside it");
  const std::optional<DType> dtype = llmc_type(head);
  if (!dtype) return 0;
  dtype_ = *dtype;
  header_bytes_ = 1024;
  return load<std::int32_t>(&as_bytes(head)[8]);
}

void TokenLayout::read_index_header() {
  const std::string text = index_->head(kMegatronHeaderBytes);
  const Bytes head = as_bytes(text);
  if (std::ssize(head) < kMegatronHeaderBytes || !text.starts_with(kMegatronMagic) ||
      load<std::uint64_t>(&head[9]) != 1 || head[17] < 1 || head[17] > kMegatronTypes.size())
    fail<DataError>("its .idx is no index of Megatron's, in version 1. Write both files again");
  dtype_ = kMegatronTypes[head[17] - 1];
  const auto sequences = load<std::uint64_t>(&head[18]);
  const auto bounds = load<std::uint64_t>(&head[26]);
  const auto room = static_cast<std::uint64_t>(index_->size() - kMegatronHeaderBytes);
  if (sequences > room || bounds > room || 12 * sequences + 8 * bounds > room)
    fail<DataError>("its .idx is cut off. Copy it again");
  sequences_ = static_cast<std::int64_t>(sequences);
  groups_sequences_ = bounds > 1;
  documents_ = groups_sequences_ ? static_cast<std::int64_t>(bounds) - 1 : sequences_;
}

void TokenLayout::fail_to_agree(std::string_view how) const {
  fail<DataError>("it has {}, but its .idx {}. Copy both files again", counted(tokens_, "token"),
                  how);
}

std::vector<std::int64_t> TokenLayout::first_sequences(std::int64_t first, std::int64_t end) const {
  std::vector<std::int64_t> bounds(end + 1 - first);
  std::iota(bounds.begin(), bounds.end(), first);
  if (groups_sequences_)
    bounds =
        read_numbers<std::int64_t>(*index_, kMegatronHeaderBytes + 12 * sequences_, first, end + 1);
  if (!std::ranges::is_sorted(bounds) || bounds.front() < 0 || bounds.back() > sequences_ ||
      (first == 0 && bounds.front() != 0) || (end == documents_ && bounds.back() != sequences_))
    fail_to_agree(fmt::format("has documents out of order, from number {} on", first));
  return bounds;
}

std::vector<std::int64_t> TokenLayout::starts(std::int64_t first, std::int64_t end) const {
  if (index_ == nullptr) return {0, tokens_};
  std::vector<std::int64_t> bounds = first_sequences(first, end);
  const std::int64_t low = bounds.front();
  const std::int64_t high = std::min(bounds.back() + 1, sequences_);
  const auto lengths = read_numbers<std::int32_t>(*index_, kMegatronHeaderBytes, low, high);
  auto places =
      read_numbers<std::int64_t>(*index_, kMegatronHeaderBytes + 4 * sequences_, low, high);
  const auto size = static_cast<std::int64_t>(size_of(dtype_));
  std::int64_t token = low == 0         ? 0
                       : places.empty() ? tokens_
                                        : std::clamp<std::int64_t>(places[0] / size, 0, tokens_);
  for (std::size_t i = 0; i < places.size(); token += lengths[i++]) {
    if (std::exchange(places[i], token) != token * size || lengths[i] < 0)
      fail_to_agree(fmt::format("has sequence {} elsewhere than after the one before it", low + i));
    if (token + lengths[i] > tokens_)
      fail_to_agree(
          fmt::format("has sequence {} end at token {}", low + i, with_commas(token + lengths[i])));
  }
  if (high == sequences_ && token != tokens_) fail_to_agree("tells of " + with_commas(token));
  places.push_back(token);
  for (std::int64_t& bound : bounds) bound = places[bound - low];
  return bounds;
}

}  // namespace infeed
