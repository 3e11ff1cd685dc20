#include "stream/copied_chunk.h"

#include "infeed/error.h"

namespace infeed {
namespace {

class CopiedChunk final : public Chunk {
 public:
  CopiedChunk(const KeptRecords& kept, std::size_t columns) : Chunk(std::ssize(kept.records), 0) {
    Cursor cursor;
    Datum datum;
    for (const std::uint32_t record : kept.records) {
      Copy& copy = copies_.emplace_back(
          Copy{kept.chunk->path(record), kept.chunk->location(record), std::vector<Cell>(columns)});
      for (int column = 0; Cell& cell : copy.cells) {
        try {
          if (kept.faults.contains(record)) std::rethrow_exception(kept.faults.at(record));
          kept.chunk->read({record, column++}, cursor, datum);
          cell = {datum.to_value(), datum.decimal, nullptr};
        } catch (const DataError&) {
          cell.fault = std::current_exception();
        }
      }
    }
  }

  void read(const Wanted& wanted, Cursor& /*cursor*/, Datum& out) const override {
    const Cell& cell = copies_[wanted.record].cells[wanted.column];
    if (cell.fault) std::rethrow_exception(cell.fault);
    out.view(cell.value);
    out.decimal = cell.decimal;
  }
  std::string path(std::int64_t record) const override { return copies_[record].path; }
  std::string location(std::int64_t record) const override { return copies_[record].location; }

 private:
  struct Cell {
    Value value;
    Decimal decimal = Decimal::kPoint;
    std::exception_ptr fault;
  };

  struct Copy {
    std::string path;
    std::string location;
    std::vector<Cell> cells;
  };

  std::vector<Copy> copies_;
};

}  // namespace

std::shared_ptr<const KeptRecords> copied_out(const KeptRecords& kept, std::size_t columns) {
  return std::make_shared<KeptRecords>(std::make_shared<CopiedChunk>(kept, columns));
}

}  // namespace infeed
