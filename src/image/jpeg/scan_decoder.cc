#include "image/jpeg/scan_decoder.h"

#include <algorithm>
#include <functional>

#include "base/fail.h"
#include "base/words.h"

namespace infeed::image::jpeg {
namespace {

// Few enough that all the stretches that are decoded together stay in the processor's cache.
constexpr int kBlocksPerStretch = 600;

// The room for a guessed stretch, which may lie in a clear sky.
constexpr int kMostBlocksPerGuess = 4 * kBlocksPerStretch;

// A shorter one would spend most of its time in finding the step.
constexpr int kLeastBitsPerGuess = 4096;

// So that entry points add at most 5% to the data.
constexpr std::int64_t kLeastBitsPerEntryPoint = 20 * 8 * sizeof(EntryPoint);

bool has_dc(const DenseBlock& block) { return block.values[0] > kDcBias / 2; }

}  // namespace

int ScanDecoder::end_of(int interval) const {
  const auto [height, width] = parser_->mcus();
  return std::min((interval + 1) * per_interval_, height * width);
}

int ScanDecoder::whole_mcus(const Stretch& stretch) const {
  return static_cast<int>(stretch.coefficient / kBlockArea) / tables_.blocks_per_mcu();
}

bool ScanDecoder::is_between_mcus(const Stretch& stretch) const {
  return stretch.coefficient % (std::int64_t{kBlockArea} * tables_.blocks_per_mcu()) == 0;
}

DenseBlock* ScanDecoder::mcu_of(const Stretch& stretch, int mcu) const {
  return stretch.blocks + std::ptrdiff_t{mcu} * tables_.blocks_per_mcu();
}

void ScanDecoder::begin(const Parser& parser, McuPacker& out) {
  parser_ = &parser;
  out_ = &out;
  per_interval_ = parser.mcus_per_interval();
  end_mcu_ = (out.wanted().top + out.wanted().size.height) * parser.mcus().width;
  tables_.assign(parser, has_vector_reader());
  at_once_ = tables_.has_vector_codes() ? kVectorReaders : kScalarReaders;
}

void ScanDecoder::decode(const Parser& parser, McuPacker& out) {
  begin(parser, out);
  data_.read(parser.file(), parser.scan_offset(), parser.intervals());
  entry_points_.clear();

  const int wanted = divide_up(end_mcu_, per_interval_);
  const int present = std::min(wanted, static_cast<int>(data_.intervals().size()));
  const int fitting = at_once_ * kBlocksPerStretch / tables_.blocks_per_mcu() / per_interval_;
  if (parser.intervals() < kScalarReaders || fitting == 0) {
    for (int interval = 0; interval < present; ++interval) decode_long_interval(interval);
  } else {
    const int count = std::max(fitting, at_once_);
    for (int first = 0; first < present; first += count)
      decode_intervals(first, std::min(first + count, present));
  }
  if (present == wanted) return;
  const std::size_t offset = data_.intervals().back().marker_offset;
  if (offset == parser.file().size()) fail_truncated(parser.file());
  fail<DataError>("the JPEG is corrupt: restart marker {} is missing at byte {}",
                  with_commas(present - 1), with_commas(static_cast<std::int64_t>(offset)));
}

void ScanDecoder::decode_intervals(int first, int end) {
  const std::span<Stretch> stretches = new_stretches(end - first);
  for (int index = first; index < end; ++index) {
    Stretch& stretch = stretches[index - first];
    stretch.bit = data_.intervals()[index].first_bit;
    stretch.end_bit = data_.intervals()[index].end_bit;
    stretch.end_mcu = std::min(end_of(index), end_mcu_) - index * per_interval_;
  }
  allocate_and_decode(data_.bytes(), stretches);
  for (int index = first; index < end; ++index) {
    const Stretch& stretch = stretches[index - first];
    if (whole_mcus(stretch) < stretch.end_mcu || !is_between_mcus(stretch) ||
        stretch.bit > stretch.end_bit)
      report_damage(index);
    accept(stretch, 0, stretch.end_mcu, index * per_interval_, index);
    if (end_of(index) <= end_mcu_) check_rest(index, stretch.bit);
  }
}

void ScanDecoder::decode_long_interval(int index) {
  McuStart next{data_.intervals()[index].first_bit, index * per_interval_};
  while (next.mcu < std::min(end_of(index), end_mcu_))
    next = accept_guesses(guess_stretches(next, index), next, index);
  if (next.mcu == end_of(index)) check_rest(index, next.bit);
}

// Decodes stretches of equal bits from `start` on. Only the first is known to start at an MCU.
std::span<Stretch> ScanDecoder::guess_stretches(McuStart start, int interval) {
  const std::int64_t end_bit = data_.intervals()[interval].end_bit;
  if (start.bit >= end_bit) report_damage(interval);
  const int wanted = std::min(end_of(interval), end_mcu_) - start.mcu;
  const int rounds = divide_up(wanted, at_once_ * kBlocksPerStretch / tables_.blocks_per_mcu());
  const std::int64_t bits =
      (end_bit - start.bit) * wanted / (end_of(interval) - start.mcu) / rounds;
  const std::span<Stretch> stretches =
      new_stretches(std::clamp<std::int64_t>(bits / kLeastBitsPerGuess, 1, at_once_));
  const std::int64_t length =
      std::max<std::int64_t>(bits / std::ssize(stretches) + 1, kLeastBitsPerGuess);
  for (std::int64_t bit = start.bit; Stretch& stretch : stretches) {
    stretch.bit = bit;
    stretch.end_bit = std::min(bit += length, end_bit);
    stretch.end_mcu = std::min(wanted, kMostBlocksPerGuess / tables_.blocks_per_mcu());
  }
  allocate_and_decode(data_.bytes(), stretches);
  return stretches;
}

// Takes stretches for as long as each can be joined to the next. Gives where that ended.
McuStart ScanDecoder::accept_guesses(std::span<Stretch> stretches, McuStart start, int interval) {
  const int end_mcu = std::min(end_of(interval), end_mcu_);
  std::optional<int> first = 0;
  for (auto stretch = stretches.begin(); first && start.mcu < end_mcu; ++stretch) {
    const std::optional<int> next_first =
        stretch + 1 == stretches.end() ? std::nullopt : join(*stretch, stretch[1], interval);
    const int end = std::min(whole_mcus(*stretch), *first + end_mcu - start.mcu);
    const McuStart nearest = std::ranges::upper_bound(stretch->passed, end, {}, &McuStart::mcu)[-1];
    start_replay(nearest.bit);
    for (int mcu = nearest.mcu; mcu < end; ++mcu) replay_mcu();
    const bool is_stuck = stretch == stretches.begin() && end == 0;
    if (is_stuck || !is_between_mcus(replay_) || replay_.bit > data_.intervals()[interval].end_bit)
      report_damage(interval);
    const McuStart after{replay_.bit, start.mcu + end - *first};
    accept(*stretch, *first, end - *first, start.mcu, interval);
    start = after;
    first = next_first;
  }
  return start;
}

// Goes on with `earlier` until it is at the start of one of the MCUs of `later`, and gives which.
std::optional<int> ScanDecoder::join(Stretch& earlier, const Stretch& later, int interval) {
  const int room = earlier.end_mcu;
  earlier.end_bit = data_.intervals()[interval].end_bit;
  start_replay(later.passed[0].bit);
  int replayed = 0;
  while (earlier.bit != replay_.bit || !is_between_mcus(earlier) || !is_between_mcus(replay_)) {
    if (earlier.bit > replay_.bit && whole_mcus(earlier) > 0) {
      if (replayed++ == whole_mcus(later)) return std::nullopt;
      replay_mcu();
    } else {
      if (whole_mcus(earlier) == room || earlier.bit >= earlier.end_bit) return std::nullopt;
      earlier.end_mcu = whole_mcus(earlier) + 1;
      decode_stretches(tables_, data_.bytes().data(), {&earlier, 1});
    }
  }
  return replayed;
}

void ScanDecoder::decode(const Parser& parser, Bytes data, std::span<const EntryPoint> points,
                         McuPacker& out) {
  begin(parser, out);
  const auto [top, left, size] = out.wanted();
  segments_.clear();
  for (int row = top; row < top + size.height; ++row) {
    const int end = row * parser.mcus().width + left + size.width;
    for (int first = end - size.width; first < end; first = segments_.back().end_mcu) {
      const EntryPoint& start = std::ranges::upper_bound(points, first, {}, &EntryPoint::mcu)[-1];
      if (segments_.empty() || segments_.back().start != &start)
        segments_.push_back({&start, first, 0});
      segments_.back().end_mcu = std::min(end, end_of(first / per_interval_));
    }
    if (std::ssize(segments_) >= at_once_) decode_segments(data);
  }
  decode_segments(data);
}

void ScanDecoder::decode_segments(Bytes data) {
  const std::span<Stretch> stretches = new_stretches(segments_.size());
  for (std::size_t i = 0; i < stretches.size(); ++i) {
    stretches[i].bit = segments_[i].start->bit;
    stretches[i].end_mcu = segments_[i].end_mcu - segments_[i].start->mcu;
  }
  allocate_and_decode(data, stretches);
  for (std::size_t i = 0; i < stretches.size(); ++i) {
    const auto [start, first, end] = segments_[i];
    predictions_ = start->predictions;
    predict(stretches[i].blocks, stretches[i].end_mcu);
    out_->add(first, end - first, mcu_of(stretches[i], first - start->mcu));
  }
  segments_.clear();
}

std::span<Stretch> ScanDecoder::new_stretches(std::size_t count) {
  if (stretches_.size() < count) stretches_.resize(count);
  const std::span<Stretch> stretches = std::span(stretches_).first(count);
  for (Stretch& stretch : stretches) {
    stretch.passed.clear();
    stretch = {.passed = std::move(stretch.passed)};
  }
  return stretches;
}

void ScanDecoder::allocate_and_decode(Bytes data, std::span<Stretch> stretches) {
  std::size_t blocks = 0;
  for (const Stretch& stretch : stretches) blocks += stretch.end_mcu * tables_.blocks_per_mcu() + 1;
  DenseBlock* next = blocks_.reset(blocks);
  for (Stretch& stretch : stretches) {
    stretch.blocks = next;
    next = mcu_of(stretch, stretch.end_mcu) + 1;
  }
  decode_stretches(tables_, data.data(), stretches);
}

// Turns the differences into DCs. Gives whether all the blocks were valid.
bool ScanDecoder::predict(DenseBlock* blocks, int mcus) {
  bool is_valid = true;
  const int count = tables_.blocks_per_mcu();
  for (int first = 0, end = 0; first < count; first = end) {
    const int component = tables_.component_of(first);
    while (end < count && tables_.component_of(end) == component) ++end;
    std::int16_t dc = predictions_[component];
    for (DenseBlock* mcu = blocks; mcu != blocks + std::ptrdiff_t{mcus} * count; mcu += count) {
      for (DenseBlock* block = mcu + first; block != mcu + end; ++block) {
        is_valid &= has_dc(*block);
        block->values[0] = dc = static_cast<std::int16_t>(dc + block->values[0] - kDcBias);
      }
    }
    predictions_[component] = dc;
  }
  return is_valid;
}

// Hands on `count` MCUs of a stretch, from its `first`, and notes entry points among them.
void ScanDecoder::accept(const Stretch& stretch, int first, int count, int first_in_scan,
                         int interval) {
  if (count == 0) return;
  if (first_in_scan == interval * per_interval_) {
    predictions_ = {};
    const auto bit = static_cast<std::uint32_t>(data_.intervals()[interval].first_bit);
    entry_points_.push_back({bit, first_in_scan, {}});
  }
  int done = first;
  for (const auto [bit, mcu] : stretch.passed) {
    if (mcu < first || mcu >= first + count ||
        bit < entry_points_.back().bit + kLeastBitsPerEntryPoint)
      continue;
    if (!predict(mcu_of(stretch, done), mcu - done)) report_damage(interval);
    entry_points_.push_back(
        {static_cast<std::uint32_t>(bit), first_in_scan + mcu - first, predictions_});
    done = mcu;
  }
  if (!predict(mcu_of(stretch, done), first + count - done)) report_damage(interval);
  out_->add(first_in_scan, count, mcu_of(stretch, first));
}

void ScanDecoder::start_replay(std::int64_t bit) {
  replay_.bit = bit;
  replay_.coefficient = 0;
  replay_.end_mcu = 1;
  replay_.blocks = replayed_.reset(kMostBlocksPerMcu + 1);
}

// Gives whether it was valid.
bool ScanDecoder::replay_mcu() {
  replay_.coefficient %= std::int64_t{kBlockArea} * tables_.blocks_per_mcu();
  replay_.passed.clear();
  decode_stretches(tables_, data_.bytes().data(), {&replay_, 1});
  return is_between_mcus(replay_) && std::all_of(replay_.blocks, mcu_of(replay_, 1), has_dc);
}

// Bytes may be left over. Cameras pad with junk, which is harmless. But damage can make a decoder
// count too many blocks; Huffman codes then fall back into step, and what is left over decodes as
// whole MCUs that end exactly with the data.
void ScanDecoder::check_rest(int interval, std::int64_t bit) {
  const std::int64_t end_bit = data_.intervals()[interval].end_bit;
  const Bytes rest = data_.bytes().first(end_bit / 8).subspan(divide_up(bit, 8));
  if (std::ranges::adjacent_find(rest, std::not_equal_to()) == rest.end()) return;
  for (start_replay(bit); replay_mcu() && replay_.bit <= end_bit;) {
    const std::int64_t padding = end_bit - replay_.bit;
    if (padding <= std::min(std::countr_one(rest.back()), 7))
      fail<DataError>("the JPEG is corrupt: its data holds more blocks than its size calls for");
  }
}

// Finds the interval's first fault, which does not depend on how it was cut into stretches.
void ScanDecoder::report_damage(int interval) {
  const auto [first_bit, end_bit, marker_offset] = data_.intervals()[interval];
  int mcu = interval * per_interval_;
  for (start_replay(first_bit); replay_mcu() && replay_.bit <= end_bit;) ++mcu;
  // A code that the end of the data cut in two is not a bad code.
  const bool runs_out = replay_.bit + 16 > end_bit;
  if (runs_out && marker_offset == parser_->file().size()) fail_truncated(parser_->file());
  fail<DataError>("the JPEG is corrupt: its data {} near row {} of {}",
                  runs_out ? "runs out" : "has an invalid code",
                  with_commas(mcu / parser_->mcus().width * parser_->pixels_per_mcu().height),
                  with_commas(parser_->frame().image.height));
}

}  // namespace infeed::image::jpeg
