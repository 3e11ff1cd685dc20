#include "stream/shard_chunk.h"

#include <algorithm>
#include <atomic>

#include "base/fail.h"
#include "base/words.h"

namespace infeed {
namespace {

struct LoadedRecord {
  std::unique_ptr<RecordReader> reader;
  std::pair<std::uint64_t, std::int64_t> place;  // The chunk's serial, and the record.
};

std::uint64_t next_chunk_serial() {
  static std::atomic<std::uint64_t> serials = 0;
  return ++serials;
}

SharedBytes content_of(SharedBytes bytes, Split& split) {
  if (!split.decoded) return {bytes.bytes.first(split.bytes), std::move(bytes.owner)};
  const std::size_t size = split.decoded->size();
  const auto decoded =
      std::make_shared<std::string>(std::move(split.decoded->append(Window::kPadding, '\0')));
  return {as_bytes(*decoded).first(size), decoded};
}

}  // namespace

ShardChunk::ShardChunk(std::shared_ptr<const ShardKind> kind, std::string path,
                       const Stretch& stretch, SharedBytes bytes, Split split,
                       const std::vector<bool>& used)
    : Chunk(std::max<std::int64_t>(std::ssize(split.index.starts) - 1, 0),
            split.decoded ? std::ssize(*split.decoded) : split.bytes),
      kind_(std::move(kind)),
      path_(std::move(path)),
      stretch_(stretch),
      bytes_(content_of(std::move(bytes), split)),
      index_(std::move(split.index)),
      serial_(next_chunk_serial()) {
  match_columns(used);
}

void ShardChunk::match_columns(const std::vector<bool>& used) {
  const std::vector<std::string>& own = index_.columns;
  own_numbers_.clear();
  if (own.empty() || own == kind_->columns) return;
  const auto plain = [&](const std::string& name) {
    return kind_->is_table() ? lower_case(name) : name;
  };
  std::map<std::string, int> numbers;
  for (int number = 0; const std::string& name : own) numbers.emplace(plain(name), number++);
  for (const std::string& name : kind_->columns) {
    const auto found = numbers.find(plain(name));
    if (found == numbers.end() && kind_->is_table() && !used.empty() && used[own_numbers_.size()]) {
      fail<DataError>("it lacks the column '{}', and has only {}. Add it, or leave the file out",
                      name, quoted_list(own));
    }
    own_numbers_.push_back(found != numbers.end() ? found->second : -1);
  }
}

Located ShardChunk::locate(std::int64_t record) const {
  return {bytes_, as_bytes(index_.notes), index_.columns.empty() ? kind_->columns : index_.columns,
          record, index_.starts[record],  index_.starts[record + 1]};
}

void ShardChunk::read(const Wanted& wanted, Cursor& cursor, Datum& out) const {
  const Located located = locate(wanted.record);
  auto& [reader, loaded] = cursor.state<LoadedRecord>(kind_.get());
  if (!reader) reader = kind_->format->make_reader();
  if (const std::pair place(serial_, wanted.record); loaded != place) {
    loaded = {};
    reader->load(located);
    loaded = place;
  }
  const int column = own_numbers_.empty() ? wanted.column : own_numbers_[wanted.column];
  column < 0 ? out.set_null()
             : reader->get(located, {wanted.record, column, wanted.max_bytes}, out);
}

std::string ShardChunk::location(std::int64_t record) const {
  return fmt::format("{}, {}", path_, kind_->format->location_in(locate(record), stretch_));
}

std::int64_t ShardChunk::number_in_file(std::int64_t record) const {
  return stretch_.records_before == Stretch::kUncounted ? -1 : stretch_.records_before + record;
}

}  // namespace infeed
