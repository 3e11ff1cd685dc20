#include "infeed/stats.h"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "base/words.h"

namespace infeed {

std::string_view name_of(Bottleneck bottleneck) {
  constexpr std::array kNames{"storage", "cpu", "transfer", "consumer"};
  return kNames.at(static_cast<std::size_t>(bottleneck));
}

std::string to_string(const Stats& stats) {
  std::string text = fmt::format(
      "{} samples/s on {}, after {}; the consumer waits {:.0f}% of its time\n",
      with_commas(std::llround(stats.samples_per_second)), counted(stats.threads, "thread"),
      counted(stats.steps, "step"), stats.wait_fraction * 100);
  if (stats.tokens > 0) {
    text += fmt::format("tokens: {}/s, {} so far; {:.1f}% of the rows is padding\n",
                        with_commas(std::llround(stats.tokens_per_second)),
                        with_commas(stats.tokens), 100 * stats.padding_fraction);
  }
  if (stats.audio_seconds > 0) {
    text += fmt::format("audio: {:.3g} hours so far; {:.1f}% of the rows is padding\n",
                        stats.audio_seconds / 3600, 100 * stats.audio_padding_fraction);
  }
  if (stats.overstated_durations > 0)
    text += fmt::format("shorter than the manifest says: {}\n",
                        counted(stats.overstated_durations, "clip"));
  if (stats.records > 0 || stats.parts.empty()) {
    text += fmt::format("staged: {} of {}, in {}\n", with_commas(stats.staged_records),
                        counted(stats.records, "record"),
                        in_binary_units(static_cast<double>(stats.staged_bytes)));
  }
  for (std::size_t part = 0; part < stats.parts.size(); ++part) {
    text += fmt::format("{}: {}, {:.3g} passes\n",
                        stats.parts.size() > 1 ? fmt::format("part {}", part) : "read",
                        counted(stats.parts[part].rows, "row"), stats.parts[part].passes);
  }
  if (!stats.skipped.empty()) {
    text +=
        fmt::format("skipped: {}, such as {} ({})\n",
                    counted(std::max(stats.skipped_records, std::ssize(stats.skipped)), "record"),
                    stats.skipped.front().path, stats.skipped.front().cause);
  }
  if (stats.truncated > 0)
    text += fmt::format("truncated: {}\n", counted(stats.truncated, "record"));
  if (stats.cut_tokens > 0) text += fmt::format("cut: {}\n", counted(stats.cut_tokens, "token"));
  if (stats.rows_without_loss > 0)
    text += fmt::format("without loss: {}\n", counted(stats.rows_without_loss, "row"));
  if (stats.clamped_boxes + stats.empty_boxes + stats.excess_boxes > 0) {
    text += fmt::format("boxes: {} clamped, {} without area, {} past max_boxes\n",
                        with_commas(stats.clamped_boxes), with_commas(stats.empty_boxes),
                        with_commas(stats.excess_boxes));
  }
  if (stats.dropped_rows > 0)
    text += fmt::format("dropped: the last {} of each pass\n", counted(stats.dropped_rows, "row"));
  return text + fmt::format("bottleneck: {}. {}", name_of(stats.bottleneck), stats.advice);
}

}  // namespace infeed
