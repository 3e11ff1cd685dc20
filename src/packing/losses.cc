#include "packing/losses.h"

#include <fmt/format.h>

#include <algorithm>

namespace infeed {
namespace {

// Naming a stream's record may take a pass over its chunk.
constexpr std::size_t kMostListedOfStream = 32;
constexpr std::size_t kMostListed = 1000;

}  // namespace

Skip::Skip(const Table& table, std::int64_t record, const std::string& cause, int given_part)
    : part(given_part), shown{record, table.path(record), cause} {
  if (!table.summary().streamed) return;
  location = table.location(record);
  const std::string place = location.substr(std::min(shown.path.size() + 2, location.size()));
  shown.record = table.rows().source->number_in_file(record);
  shown.cause = fmt::format("{}{}{}", place, place.empty() ? "" : ": ", worded_for_streams(cause));
}

void Losses::skip(const Table& table, std::int64_t record, const std::string& cause) {
  ++skipped_records;
  if (skipped.size() < (table.summary().streamed ? kMostListedOfStream : kMostListed))
    skipped.emplace_back(table, record, cause);
}

void Losses::add(const Losses& more) {
  for (const Skip& skip : more.skipped) {
    if (skipped.size() < kMostListed) skipped.push_back(skip);
  }
  skipped_records += more.skipped_records;
  truncated += more.truncated;
  cut_tokens += more.cut_tokens;
  if (first_truncation.empty()) first_truncation = more.first_truncation;
}

}  // namespace infeed
