#include <ogg/ogg.h>

#include <algorithm>
#include <cstdio>

#include "audio/codecs.h"
#include "base/fail.h"
#include "base/handle.h"
#include "base/numbers.h"
#include "base/words.h"

namespace infeed::audio {
namespace {

void check_present(Number stated, std::int64_t present) {
  if (stated <= present) return;
  fail<DataError>("it is cut off: it has {} of the {:.0f} bytes of sound that its header tells of",
                  with_commas(std::max<std::int64_t>(present, 0)), static_cast<double>(stated));
}

// A line of SPHERE's header is such as "sample_count -i 8000".
Number sphere_number(std::string_view header, std::string_view name) {
  const std::size_t at = header.find(fmt::format("\n{} -", name));
  if (at == std::string_view::npos) return 0;
  const std::string_view line = trimmed(header.substr(at + 1, header.find('\n', at + 1) - at - 1));
  return parse_number(line.substr(line.rfind(' ') + 1)).value_or(0);
}

}  // namespace

void check_chunks(const Shard& file, std::int64_t start) {
  // A program that writes to a pipe cannot go back to fill a size in, and leaves a huge one.
  constexpr std::int64_t kLeastPlaceholder = 0x7F00'0000;
  Window window(file);
  const std::string_view top = window.from(start, 4);
  const bool is_big_endian = top.starts_with("FORM") || top.starts_with("RIFX");
  std::optional<std::int64_t> long_size;  // RF64's.
  for (std::int64_t at = start + 12; at + 8 <= file.size();) {
    const std::string_view chunk = window.from(at, 24);
    const std::uint8_t* written = as_bytes(chunk).data() + 4;
    const std::int64_t size =
        is_big_endian ? load_big_endian32(written) : load<std::uint32_t>(written);
    if (chunk.starts_with("ds64") && chunk.size() >= 24)
      long_size = load<std::int64_t>(as_bytes(chunk).data() + 16);
    if (chunk.starts_with("data") || chunk.starts_with("SSND"))
      return check_present(long_size.value_or(size < kLeastPlaceholder ? size : 0),
                           file.size() - at - 8);
    at += 8 + size + size % 2;
  }
}

// The size of the whole file follows a name of 16 bytes.
void check_wave64(const Shard& file, std::int64_t start) {
  Window window(file);
  const Bytes head = as_bytes(window.from(start, 24));
  const std::int64_t stated = head.size() >= 24 ? load<std::int64_t>(head.data() + 16) : 0;
  if (stated < INT64_MAX) check_present(stated, file.size() - start);
}

void check_sphere(const Shard& file, std::int64_t start) {
  constexpr std::int64_t kUsualHeader = 1024;
  Window window(file);
  std::string_view header = window.from(start, kUsualHeader).substr(0, kUsualHeader);
  header = header.substr(0, header.find("end_head"));
  if (header.find("embedded-") != std::string_view::npos)
    fail<AdvisedError>(
        "it is a SPHERE file that is compressed, as with Shorten. Unpack it with sph2pipe");
  check_present(sphere_number(header, "sample_count") * sphere_number(header, "channel_count") *
                    sphere_number(header, "sample_n_bytes"),
                file.size() - start - kUsualHeader);
}

// A page has "OggS", a version, flags, a position, the stream's number, its own number, a checksum,
// and the count and the sizes of its segments.
void check_ogg(const Shard& file, std::int64_t start) {
  constexpr std::size_t kPageHead = 27;
  constexpr std::int64_t kTail = 96 << 10;  // The longest page, and tags after it.
  Window window(file);
  const auto stream_of = [](std::string_view page) { return std::string(page.substr(14, 4)); };
  if (file.size() - start < std::int64_t{kPageHead}) fail<DataError>("it is cut off in its header");
  const std::string first = stream_of(window.from(start, kPageHead));
  const std::string_view tail = window.from(std::max(start, file.size() - kTail), kTail);
  for (std::size_t at = tail.size(); at > 0;) {
    at = tail.rfind(std::string_view("OggS\0", 5), at - 1);
    if (at == std::string_view::npos) break;
    const Bytes page = as_bytes(tail.substr(at));
    if (page.size() < kPageHead || page.size() < kPageHead + page[26]) continue;
    std::size_t size = kPageHead + page[26];
    for (const std::uint8_t segment : page.subspan(kPageHead, page[26])) size += segment;
    const bool ends_stream = (page[5] & 4) != 0;
    if (size > page.size() || (size < page.size() && !ends_stream)) continue;
    if (stream_of(as_text(page)) == first && (size == page.size() || page[size] != 'O')) return;
    fail<AdvisedError>("it is an Ogg file of several streams. Convert it to FLAC");
  }
  fail<DataError>("it is cut off within an Ogg page");
}

// libogg gives only the pages whose checksums hold, so a damaged one leaves a gap in their numbers.
void check_ogg_pages(FileCursor& cursor, std::int64_t begin, std::int64_t end) {
  constexpr std::int64_t kPiece = 64 << 10;
  ogg_sync_state sync;
  ogg_sync_init(&sync);
  const Handle<ogg_sync_state, ogg_sync_clear> owner(&sync);
  std::optional<long> next;
  cursor.seek(begin, SEEK_SET);
  for (std::int64_t count = 1; count > 0;) {
    char* buffer = ogg_sync_buffer(&sync, kPiece);
    if (buffer == nullptr) throw std::bad_alloc();
    count = cursor.read(buffer, std::min(kPiece, end - cursor.tell()));
    ogg_sync_wrote(&sync, count);
    ogg_page page;
    while (const long size = ogg_sync_pageseek(&sync, &page)) {
      if (size < 0) continue;
      const long number = ogg_page_pageno(&page);
      if (std::exchange(next, number + 1).value_or(number) != number)
        fail<DataError>("it is cut off or damaged before its Ogg page {}", number);
    }
  }
  cursor.rethrow();
}

}  // namespace infeed::audio
