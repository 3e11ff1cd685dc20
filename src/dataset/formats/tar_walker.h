#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "dataset/formats/formats.h"

// A tar archive: POSIX ustar, with GNU's and pax's extensions.
namespace infeed {

inline constexpr std::int64_t kTarBlock = 512;

struct TarMember {
  std::string name{};
  std::string link{};
  std::int64_t size = -1;
  std::int64_t offset = 0;  // Of its bytes,
  std::int64_t start = 0;   // and of its first header.
  char type = 0;
};

// Gives the members, each with what the extension headers before it say.
class TarWalker {
 public:
  TarWalker(Window& window, const Stretch& stretch, std::int64_t at = 0)
      : window_(window), stretch_(stretch), at_(at) {}

  // Nothing at the end, or at a member that the stretch has only a part of. Throws DataError.
  std::optional<TarMember> next();

  // Whether the stretch ended inside a member.
  bool stopped_short() const { return stopped_short_; }

 private:
  std::optional<std::string_view> next_header();
  void read_pax(std::string_view data, TarMember& member) const;
  std::nullopt_t stop_short();
  std::string whereabouts() const;
  [[noreturn]] void fail_corrupt() const;

  Window& window_;
  Stretch stretch_;
  std::int64_t at_;
  std::string last_name_;
  bool stopped_short_ = false;
};

}  // namespace infeed
