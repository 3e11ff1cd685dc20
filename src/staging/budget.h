#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/host_limits.h"
#include "staging/area.h"
#include "staging/host_registry.h"

namespace infeed {

// How far one area may still grow. One thread at a time.
//
// With no size given, all areas of the host together stop at half of the memory that would be
// available without them. With a size, the areas that were given that same size share it.
class Budget {
 public:
  // `reserved_bytes` is memory that the loader will need but may not have touched yet.
  Budget(const Area& area, std::optional<std::int64_t> size, std::int64_t reserved_bytes,
         Registration registration, HostLimits limits = HostLimits());

  std::int64_t room();

  // Tells the host that the area has grown.
  void record_growth() { registry_.set_bytes(own_bytes()); }

  // An entry that is being written counts already, here and for the host's other loaders.
  void begin_write(std::int64_t bytes) {
    being_written_ += bytes;
    record_growth();
  }
  void end_write(std::int64_t bytes) { begin_write(-bytes); }

 private:
  struct Totals {
    std::int64_t host = 0;
    std::int64_t same_size = 0;
  };

  Totals totals() const;
  std::int64_t own_bytes() const { return area_.used_bytes() + being_written_; }

  const Area& area_;
  std::optional<std::int64_t> size_;
  std::int64_t reserved_bytes_;
  HostLimits limits_;
  HostRegistry registry_;
  std::int64_t being_written_ = 0;
  double next_look_ = 0;
  std::int64_t without_staging_ = 0;  // The memory that would be available, at the last look.
};

// From "auto", "off" or a size, to LoaderOptions::stage_bytes. Throws ConfigError.
std::optional<std::int64_t> parse_stage_size(std::string_view text);

}  // namespace infeed
