// ArrayRecord: Riegeli chunks of records, then a footer that lists those, and a postscript. The
// columns are the features of tf.train.Example if the records are such, and otherwise "record".
//
// An index's starts are into its notes, which are a `Place` for each record. A stretch is decoded
// at once instead, and has no notes: each record is a `Tag`, and then its bytes or what is wrong.

#include <algorithm>
#include <array>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "base/utf8.h"
#include "base/words.h"
#include "dataset/formats/example.h"
#include "dataset/formats/formats.h"
#include "dataset/formats/protobuf.h"
#include "dataset/formats/riegeli.h"

namespace infeed {
namespace {

constexpr const char* kRawColumn = "record";

struct Place {
  ByteRange chunk;
  std::int64_t index;
};

enum class Tag : char { kValid, kCorrupt };

Place place_of(const Located& record) { return load<Place>(&record.notes[record.start]); }

// Whether a message begins with these numbers, as its fields from 1 on.
bool begins_with_numbers(protobuf::Reader message, std::initializer_list<std::uint64_t> numbers) {
  for (std::uint64_t field = 0; const std::uint64_t number : numbers) {
    if (message.varint() != ++field << 3 || message.varint() != number) return false;
  }
  return true;
}

// The footer begins with its version and its count of chunks. The postscript is three copies of a
// message that ends with a magic number.
bool is_footer_or_postscript(const std::vector<Bytes>& records) {
  constexpr std::uint64_t kMagic = 0x71930E704FDAE05E;
  try {
    protobuf::Reader first(records[0]);
    const std::uint64_t tag = first.varint();
    if (tag == (1 << 3 | 2)) {
      const protobuf::Reader metadata(first.length_delimited());
      return first.empty() && begins_with_numbers(metadata, {1, records.size() - 1});
    }
    return records.size() == 3 &&
           begins_with_numbers(protobuf::Reader(records[0]), {first.varint(), kMagic});
  } catch (const protobuf::Malformed&) {
    return false;
  }
}

// Of the first records.
class FeatureFinder {
 public:
  bool wants_more() const { return seen_ < kMostSeen; }

  void add(const std::vector<Bytes>& records) {
    for (std::size_t i = 0; i < records.size() && wants_more(); ++i, ++seen_) {
      try {
        example_.parse(records[i]);
        example_.add_names(names_);
      } catch (const DataError&) {
        ++others_;
      }
    }
  }

  std::vector<std::string> columns() const {
    std::vector<std::string> names = names_.names();
    if (seen_ == 0) return {};
    if (names.empty() || 2 * others_ >= seen_ || !std::ranges::all_of(names, is_utf8))
      return {kRawColumn};
    std::ranges::sort(names);
    return names;
  }

 private:
  static constexpr int kMostSeen = 64;

  Example example_;
  ColumnSet names_;
  int seen_ = 0;
  int others_ = 0;
};

class ArrayRecordReader final : public RecordReader {
 public:
  void load(const Located& record) override {
    bytes_ = record.notes.empty() ? tagged(record.bytes(stored_)) : from_chunk(record);
    is_raw_ = record.columns.size() == 1 && record.columns[0] == kRawColumn;
    if (!is_raw_) example_.parse(bytes_);
  }

  void get(const Located& record, const Wanted& wanted, Datum& out) override {
    is_raw_ ? out.set_bytes(bytes_) : example_.get(record.columns[wanted.column], out);
  }

 private:
  static Bytes tagged(Bytes bytes) {
    if (Tag(bytes[0]) == Tag::kCorrupt) fail<DataError>("{}", as_text(bytes.subspan(1)));
    return bytes.subspan(1);
  }

  Bytes from_chunk(const Located& record) {
    const auto [chunk, index] = place_of(record);
    if (const std::pair wanted(&record.shard, chunk.offset); wanted != decoded_) {
      decoded_ = {};
      decoder_.decode(record.shard.view(chunk.offset, chunk.size, stored_), chunk.offset);
      decoded_ = wanted;
    }
    if (index >= std::ssize(decoder_.records())) fail<DataError>("its chunk has changed");
    return decoder_.records()[index];
  }

  ByteBuffer stored_;
  riegeli::ChunkDecoder decoder_;
  std::pair<const Shard*, std::int64_t> decoded_;
  Bytes bytes_;
  bool is_raw_ = true;
  Example example_;
};

class ArrayRecord final : public ShardFormat {
 public:
  explicit ArrayRecord(const OpenOptions& options)
      : ShardFormat(options), max_expansion_(options.max_expansion) {}

  // Only the chunks that tell the columns, or could be the last two, are decoded.
  IndexDraft index(Window& window) const override {
    constexpr std::int64_t kLargeGroupBytes = 1 << 20;
    IndexDraft draft{.starts = {0}};
    FeatureFinder finder;
    riegeli::ChunkDecoder decoder;
    std::int64_t chunks = 0;
    bool has_large_groups = false;
    for_each_chunk(window, {}, [&](const riegeli::ChunkHeader& header, std::int64_t at) {
      const bool may_end = header.records == ++chunks || at % riegeli::kBlockBytes == 0;
      if (may_end || finder.wants_more()) {
        const std::optional<std::string> fault = decode(window, {}, header, at, decoder);
        if (!fault && is_footer_or_postscript(decoder.records())) return true;
        if (fault && at + header.stored_bytes + 2 * riegeli::kBlockBytes > window.size() && may_end)
          fail<DataError>("{}. Copy or download it again", *fault);
        finder.add(decoder.records());
      }
      has_large_groups |= header.records > 1 && header.decoded_bytes > kLargeGroupBytes;
      for (std::int64_t index = 0; index < header.records; ++index) {
        draft.notes += as_text(bytes_of(Place{{at, header.stored_bytes}, index}));
        draft.starts.push_back(std::ssize(draft.notes));
      }
      return true;
    });
    draft.columns = finder.columns();
    if (has_large_groups) {
      draft.warn(
          "its records are stored in large groups, and a shuffle decodes a whole group for each. "
          "Write it with group_size:1, or use infeed.stream");
    }
    return draft;
  }

  Split split(Window& window, const Stretch& stretch, std::any& /*layout*/) const override {
    constexpr std::size_t kEnoughBytes = 8 << 20;
    IndexDraft draft{.starts = {0}};
    FeatureFinder finder;
    riegeli::ChunkDecoder decoder;
    std::string decoded;
    decoded.reserve(std::min<std::size_t>(window.size(), 2 * kEnoughBytes));
    const auto add = [&](const riegeli::ChunkHeader& header, std::int64_t at) {
      const std::optional<std::string> fault = decode(window, stretch, header, at, decoder);
      if (!fault && is_footer_or_postscript(decoder.records())) return true;
      if (stretch.finds_columns) finder.add(decoder.records());
      for (std::int64_t index = 0; index < header.records; ++index) {
        decoded += static_cast<char>(fault ? Tag::kCorrupt : Tag::kValid);
        decoded += fault ? *fault : as_text(decoder.records()[index]);
        draft.starts.push_back(std::ssize(decoded));
      }
      return decoded.size() < kEnoughBytes;
    };
    const std::int64_t end = for_each_chunk(window, stretch, add);
    draft.columns = finder.columns();
    return {.index = std::move(draft), .bytes = end, .decoded = std::move(decoded)};
  }

  bool can_enter(std::string_view /*head*/) const override { return true; }

  std::optional<std::int64_t> entry(Window& window, const Stretch& stretch) const override {
    for (std::int64_t at = round_up(stretch.offset, riegeli::kBlockBytes) - stretch.offset;
         at + riegeli::kBlockHeaderBytes <= window.size(); at += riegeli::kBlockBytes) {
      const auto distance =
          riegeli::distance_to_chunk(as_bytes(window.from(at, riegeli::kBlockHeaderBytes)));
      if (!distance) continue;
      if (at + *distance <= window.size()) return at + *distance;
      break;
    }
    return stretch.ends_file ? std::optional(window.size()) : std::nullopt;
  }

  std::unique_ptr<RecordReader> make_reader() const override {
    return std::make_unique<ArrayRecordReader>();
  }

  ByteRange range_of(const Located& record, int /*column*/) const override {
    return place_of(record).chunk;
  }

  std::string location_in(const Located& record, const Stretch& stretch) const override {
    if (stretch.records_before != Stretch::kUncounted)
      return fmt::format("its record {}", stretch.records_before + record.number);
    return fmt::format("its record {} after byte {}", record.number, with_commas(stretch.offset));
  }

 private:
  // Calls `use(header, start)` for each whole chunk that has records, until it gives false. Gives
  // where it stopped.
  template <class Use>
  std::int64_t for_each_chunk(Window& window, const Stretch& stretch, const Use& use) const {
    const std::int64_t end = stretch.offset + window.size();
    if (stretch.offset == 0 && !begins_array_record(window.from(0, riegeli::kMostHeaderBytes)))
      fail<DataError>(
          "it does not begin as an ArrayRecord file does. Check the file and its format");
    std::int64_t at = 0;
    for (bool goes_on = true; goes_on && at < window.size();) {
      const std::optional<riegeli::ChunkHeader> header = header_at(window, stretch, at);
      if (!header || header->stored_bytes > window.size() - at) {
        if (stretch.ends_record) fail_truncated(end);
        break;
      }
      if (header->records > 0) goes_on = use(*header, at);
      at += header->stored_bytes;
    }
    if (stretch.ends_file && at == window.size() && end % riegeli::kBlockBytes != 0)
      fail_truncated(end);
    return at;
  }

  std::optional<riegeli::ChunkHeader> header_at(Window& window, const Stretch& stretch,
                                                std::int64_t at) const {
    constexpr std::int64_t kHarmlessBytes = 256 << 20;
    const auto where = [&] { return "the chunk at byte " + with_commas(stretch.offset + at); };
    std::optional<riegeli::ChunkHeader> header;
    try {
      header = riegeli::ChunkHeader::at(as_bytes(window.from(at, riegeli::kMostHeaderBytes)),
                                        stretch.offset + at);
    } catch (const DataError&) {
      fail<DataError>(
          "{} has a header whose checksum is wrong, so the file is corrupt. Copy or download it "
          "again",
          where());
    }
    if (!header || header->records == 0) return header;
    if (header->decoded_bytes > max_record_bytes_) fail_too_large(where());
    if (header->decoded_bytes > kHarmlessBytes &&
        static_cast<double>(header->decoded_bytes) >
            max_expansion_ * static_cast<double>(header->data_bytes)) {
      fail<DataError>(
          "{} inflates to more than the limit of {:g} times. If that is right, raise "
          "open(max_expansion=...)",
          where(), max_expansion_);
    }
    return header;
  }

  // Gives what is wrong with a chunk whose records are lost, and which can be skipped.
  static std::optional<std::string> decode(Window& window, const Stretch& stretch,
                                           const riegeli::ChunkHeader& header, std::int64_t at,
                                           riegeli::ChunkDecoder& decoder) {
    try {
      decoder.decode(as_bytes(window.from(at, header.stored_bytes)), stretch.offset + at);
      return std::nullopt;
    } catch (const MisfitError&) {
      throw;
    } catch (const DataError& error) {
      return error.what();
    }
  }

  [[noreturn]] static void fail_truncated(std::int64_t size) {
    fail<DataError>(
        "the file is truncated: it ends after {}, without its footer. Copy or download it again",
        counted(size, "byte"));
  }

  double max_expansion_;
};

}  // namespace

bool begins_array_record(std::string_view head) {
  return head.starts_with("\x83\xAF\x70\xD1\x0D\x88\x4A\x3F");
}

std::unique_ptr<ShardFormat> array_record_format(const OpenOptions& options) {
  return std::make_unique<ArrayRecord>(options);
}

}  // namespace infeed
