#include "loader/tally.h"

#include <fmt/format.h>

#include "base/log.h"

namespace infeed {

void emit(const LoaderConfig& config, const Messages& messages) {
  for (auto [level, text, record, part] : messages) {
    if (record) text.replace(text.find("{}"), 2, config.table(part).location(*record));
    log(level, text);
  }
}

Tally::Tally(const LoaderConfig& config, Messages& messages) : config_(config) {
  for (int number = 0; const LoaderPart& part : config.parts) {
    if (part.rows) add_losses(*part.rows->losses(), number, messages);
    ++number;
  }
}

void Tally::add(const Outcome& outcome, Messages& messages) {
  // The first is the one to warn of, however the threads ran.
  const auto first = std::ranges::min_element(outcome.skipped, {}, [](const Skip& skip) {
    return std::tie(skip.part, skip.shown.record, skip.location);
  });
  if (first != outcome.skipped.end()) add_skip(*first, first->part, messages);
  for (const Skip& skip : outcome.skipped) add_skip(skip, skip.part, messages);
  for (const auto& [part, losses] : outcome.losses) add_losses(*losses, part, messages);
  for (const RecordNotice& notice : outcome.notices) add_notice(notice, messages);
  rows_ += outcome.rows;
  tokens_.add(outcome.tokens.real, outcome.tokens.places);
  audio_.add(outcome.audio.real, outcome.audio.places);
}

void Tally::add_skip(const Skip& skip, int part, Messages& messages) {
  constexpr const char* kNoMore = "Any more are listed in stats(), without a warning.";
  const SkippedRecord& shown = skip.shown;
  if (skipped_.empty() && skip.location.empty()) {
    messages.push_back({LogLevel::kAttention,
                        fmt::format("Skipped {{}}: {}. {}", shown.cause, kNoMore), shown.record,
                        part});
  } else if (skipped_.empty()) {
    messages.push_back({LogLevel::kAttention,
                        fmt::format("Skipped {}, {}. {}", shown.path, shown.cause, kNoMore)});
  }
  skipped_.emplace(std::tuple(part, shown.record, skip.location), shown);
}

void Tally::add_losses(const Losses& losses, int part, Messages& messages) {
  constexpr std::size_t kMostListed =
      10'000;  // An endless stream may have empty records without end.
  unlisted_ += losses.skipped_records;
  for (const Skip& skip : losses.skipped) {
    if (skipped_.size() >= kMostListed) break;
    add_skip(skip, part, messages);
    --unlisted_;
  }
  counts_[Notice::kTruncated] += losses.truncated;
  cut_tokens_ += losses.cut_tokens;
  if (losses.truncated == 0 || std::exchange(told_of_overlong_, true)) return;
  messages.push_back({LogLevel::kAttention,
                      fmt::format("{}, so it is cut. stats() counts such records and their tokens.",
                                  losses.first_truncation)});
}

void Tally::add_notice(const RecordNotice& given, Messages& messages) {
  const auto& [notice, record, count, part] = given;
  const Table& table = config_.table(part);
  const bool is_of_record = notice == Notice::kTruncated || notice == Notice::kClampedBoxes ||
                            notice == Notice::kEmptyBoxes || notice == Notice::kClipTruncated ||
                            notice == Notice::kOverstatedDuration ||
                            notice == Notice::kUnderstatedDuration;
  if (is_of_record && !table.summary().streamed) {
    std::vector<bool>& is_counted = is_counted_[{notice, part}];
    is_counted.resize(table.size());
    if (is_counted[record]) return;
    is_counted[record] = true;
  }
  counts_[notice] += count;
  if (!told_of_.insert(notice).second) return;
  messages.push_back(
      config_.parts[part].is_packed()
          ? Message{LogLevel::kAttention,
                    fmt::format("A row of {}: {}.", table.summary().location, describe(notice))}
          : Message{LogLevel::kAttention, fmt::format("{{}}: {}.", describe(notice)), record,
                    part});
}

void Tally::fill(Stats& stats) const {
  const auto share = [](std::int64_t part, std::int64_t whole) {
    return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
  };
  stats.records = config_.records();
  for (const auto& [record, skipped] : skipped_) stats.skipped.push_back(skipped);
  stats.skipped_records = std::ssize(skipped_) + unlisted_;
  const auto count_of = [&](Notice notice) {
    return counts_.contains(notice) ? counts_.at(notice) : 0;
  };
  stats.truncated = count_of(Notice::kTruncated) + count_of(Notice::kClipTruncated) +
                    count_of(Notice::kUnderstatedDuration);
  stats.overstated_durations = count_of(Notice::kOverstatedDuration);
  stats.audio_seconds = static_cast<double>(audio_.real) / 1e6;
  stats.audio_padding_fraction = share(audio_.places - audio_.real, audio_.places);
  stats.clamped_boxes = count_of(Notice::kClampedBoxes);
  stats.empty_boxes = count_of(Notice::kEmptyBoxes);
  stats.excess_boxes = count_of(Notice::kExcessBoxes);
  stats.cut_tokens = cut_tokens_;
  stats.rows_without_loss = count_of(Notice::kNoLoss);
  stats.dropped_rows = config_.sampler->dropped_rows();
  stats.tokens = tokens_.real;
  stats.tokens_per_second = stats.samples_per_second * share(tokens_.real, rows_);
  stats.padding_fraction = share(tokens_.places - tokens_.real, tokens_.places);
  for (const LoaderPart& part : config_.parts) {
    if (!part.rows || part.rows->bytes() == 0) continue;
    stats.staged_records = std::min(stats.staged_records + part.data.size(), stats.records);
    stats.staged_bytes += part.rows->bytes();
  }
}

}  // namespace infeed
