#include "storage/patterns.h"

#include <fnmatch.h>

#include <algorithm>
#include <filesystem>
#include <optional>

#include "base/environment.h"
#include "base/fail.h"
#include "base/words.h"
#include "storage/directory.h"

namespace infeed {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<std::string>;

constexpr std::size_t kMostPaths = 1'000'000;

bool exists(const std::string& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

void check_count(std::size_t count, const std::string& pattern) {
  if (count > kMostPaths)
    fail<ConfigError>("{} stands for over a million paths. Use a glob.", pattern);
}

// What the inside of a pair of braces stands for.
Paths choices_in(std::string_view inside, const std::string& pattern) {
  Paths choices;
  const std::size_t dots = std::min(inside.find(".."), inside.size());
  const auto first = whole_text_as<std::uint32_t>(inside.substr(0, dots));
  const auto last = whole_text_as<std::uint32_t>(inside.substr(std::min(dots + 2, inside.size())));
  if (first && last) {
    if (*last < *first)
      fail<ConfigError>("{} has a range that runs backwards. Turn it round.", pattern);
    check_count(*last - *first, pattern);
    for (std::uint64_t number = *first; number <= *last; ++number)
      choices.push_back(fmt::format("{:0{}}", number, inside.starts_with('0') ? dots : 0));
    return choices;
  }
  if (inside.find(',') == std::string_view::npos) return {fmt::format("{{{}}}", inside)};
  for (std::size_t at = 0; at <= inside.size();) {
    const std::size_t comma = std::min(inside.find(',', at), inside.size());
    choices.emplace_back(inside.substr(at, comma - at));
    at = comma + 1;
  }
  return choices;
}

// Adds what `part` leads to from `folder`. Like a shell's, `**` follows no link.
// NOLINTNEXTLINE(misc-no-recursion)
void follow(const fs::path& folder, const std::string& part, Paths& found) {
  if (exists(folder / part)) return found.push_back(folder / part);
  std::error_code ignored;
  const std::string listed = folder.empty() ? "." : folder.string();
  if (part.find_first_of("*?[") == std::string::npos || !fs::is_directory(listed, ignored)) return;
  const Listing listing = list_directory(listed);
  if (part == "**") {
    found.push_back(folder);
    for (const std::string& name : listing.folders) {
      if (!name.starts_with('.') && !fs::is_symlink(folder / name, ignored))
        follow(folder / name, part, found);
    }
    return;
  }
  for (const auto* names : {&listing.files, &listing.folders}) {
    for (const std::string& name : *names) {
      if (::fnmatch(part.c_str(), name.c_str(), FNM_PERIOD) == 0) found.push_back(folder / name);
    }
  }
}

// A last `**` stands for all that is in a folder, and so does the folder.
std::string_view without_last_stars(std::string_view pattern) {
  while (pattern.ends_with("**/") || pattern.ends_with("**")) {
    const std::string_view folder = pattern.substr(0, pattern.rfind("**"));
    if (!folder.empty() && !folder.ends_with('/')) break;
    pattern = folder;
  }
  return pattern;
}

Paths expand_glob(const fs::path& pattern) {
  Paths paths{""};
  for (const fs::path& part : pattern) {
    Paths further;
    for (const std::string& path : paths) follow(path, part, further);
    paths = std::move(further);
  }
  std::ranges::sort(paths);
  return paths;
}

}  // namespace

Paths expand_braces(const std::string& pattern) {
  Paths paths{""};
  for (std::string_view rest = without_last_stars(pattern); !rest.empty();) {
    const std::size_t open = rest.find('{');
    const std::size_t close = rest.find('}', open);
    const bool braces = close != std::string_view::npos;
    const Paths choices =
        braces ? choices_in(rest.substr(open + 1, close - open - 1), pattern) : Paths{""};
    check_count(paths.size() * choices.size(), pattern);
    Paths longer;
    for (const std::string& path : paths) {
      for (const std::string& choice : choices)
        longer.push_back(fmt::format("{}{}{}", path, braces ? rest.substr(0, open) : rest, choice));
    }
    paths = std::move(longer);
    rest = braces ? rest.substr(close + 1) : "";
  }
  return paths;
}

Paths expand_pattern(const std::string& pattern) {
  if (exists(pattern)) return {pattern};
  // It is not repeated, since it may hold a signature.
  if (pattern.find("://") != std::string::npos) {
    fail<ConfigError>(
        "A source has something before its URL, such as a space or \"pipe:\". Give the URL alone.");
  }
  for (const std::string scheme : {"gs:/", "s3:/", "http:/", "https:/"}) {
    if (!pattern.starts_with(scheme) && pattern.find("/" + scheme) == std::string::npos) continue;
    fail<ConfigError>("A {}/ URL has lost a slash, as it does in a Path. Give it as text.", scheme);
  }
  Paths paths;
  for (const std::string& part : expand_braces(pattern)) {
    const Paths matches = expand_glob(part.empty() ? "." : part);
    if (matches.empty())
      fail<StorageError>("{}: No such file or folder. Check the path and its permissions.", part);
    paths.insert(paths.end(), matches.begin(), matches.end());
  }
  return paths;
}

}  // namespace infeed
