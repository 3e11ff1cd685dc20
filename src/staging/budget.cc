#include "staging/budget.h"

#include "infeed/host.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/clock.h"

namespace infeed {
namespace {

// A look reads a dozen files, in about the time that one photo takes to decode.
constexpr double kSecondsBetweenLooks = 0.05;

Registration with_area(Registration registration, const Area& area,
                       std::optional<std::int64_t> size) {
  registration.area = static_cast<std::int64_t>(area.identity());
  registration.budget = size.value_or(0);
  registration.bytes = area.used_bytes();
  return registration;
}

}  // namespace

Budget::Budget(const Area& area, std::optional<std::int64_t> size, std::int64_t reserved_bytes,
               Registration registration, HostLimits limits)
    : area_(area),
      size_(size),
      reserved_bytes_(reserved_bytes),
      limits_(std::move(limits)),
      registry_(with_area(registration, area, size)) {}

Budget::Totals Budget::totals() const {
  // Each area counts once, at the latest size that any of its users has seen.
  std::map<std::int64_t, Totals> areas;
  for (const Registration& registration : registry_.others()) {
    Totals& area = areas[registration.area];
    area.host = std::max(area.host, registration.bytes);
    if (registration.budget == size_) area.same_size = std::max(area.same_size, registration.bytes);
  }
  areas[static_cast<std::int64_t>(area_.identity())] = {own_bytes(), own_bytes()};
  Totals sums;
  for (const auto& [identity, area] : areas) {
    sums.host += area.host;
    sums.same_size += area.same_size;
  }
  return sums;
}

std::int64_t Budget::room() {
  if (const double now = seconds_now(); now >= next_look_) {
    next_look_ = now + kSecondsBetweenLooks;
    record_growth();
    registry_.refresh();
    without_staging_ = totals().host + limits_.available_memory() - reserved_bytes_;
  }
  const Totals staged = totals();
  // Even a size that was asked for stops short of having the job killed.
  const std::int64_t room =
      size_ ? std::min(*size_ - staged.same_size, without_staging_ / 8 * 7 - staged.host)
            : without_staging_ / 2 - staged.host;
  return std::clamp<std::int64_t>(room, 0, area_.free_bytes());
}

std::optional<std::int64_t> parse_stage_size(std::string_view text) {
  if (text == "auto") return std::nullopt;
  return text == "off" ? 0 : parse_size(text);
}

}  // namespace infeed
