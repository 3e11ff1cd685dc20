#include "dataset/annotation_files.h"

#include <algorithm>
#include <set>

#include "base/decode_text.h"
#include "base/fail.h"
#include "base/parallel.h"
#include "base/words.h"
#include "dataset/formats/encoding.h"

namespace infeed {

std::string read_annotation_file(const Tree& tree, const std::string& path,
                                 const std::optional<std::string>& given_encoding) {
  constexpr std::int64_t kMostBytes = UINT32_MAX;  // As simdjson takes.
  ByteBuffer bytes;
  try {
    tree.read(path, kMostBytes, bytes);
  } catch (const AdvisedError&) {
    fail<DataError>("{} has more than the limit of 4 GiB. Split it, and concat() the parts.", path);
  } catch (...) {
    rethrow_with_prefix(path + ": ");
  }
  WhileWaiting::call();
  const std::string_view stored = as_text(bytes.view());
  std::string text;
  if (const auto encoding = encoding_to_convert(stored.substr(0, 512), given_encoding)) {
    if (TextDecoder(*encoding).decode(stored, text) < stored.size())
      fail<DataError>("{} is not valid as {}. Save it as UTF-8.", path, *encoding);
  } else {
    text.reserve(stored.size() + 64);  // simdjson reads past the end.
    text = stored;
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return text;
}

std::vector<std::string> files_under(const Tree& tree, const std::string& folder) {
  const auto is_hidden = [](const std::string& name) {
    return name.starts_with('.') || name == "__MACOSX";
  };
  std::vector<std::string> files;
  std::set<decltype(Listing::identity)> seen;
  for (std::vector<std::string> waiting{""}; !waiting.empty();) {
    const std::string within = std::move(waiting.back());
    waiting.pop_back();
    const Listing listing =
        tree.list(within.empty() ? folder : folder + '/' + within.substr(0, within.size() - 1));
    if (!tree.is_remote() && !seen.insert(listing.identity).second) continue;  // A loop of links.
    for (const std::string& name : listing.files) {
      if (!is_hidden(name)) files.push_back(within + name);
    }
    for (const std::string& name : listing.folders) {
      if (!is_hidden(name)) waiting.push_back(within + name + '/');
    }
  }
  std::ranges::sort(files);
  return files;
}

std::string first_folder(const Tree& tree, const std::string& top,
                         std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (std::string folder = fmt::format("{}/{}", top, name); tree.is_folder(folder)) return folder;
  }
  return top;
}

std::string folder_of(std::string_view path) {
  return std::string(path.substr(0, std::clamp<std::size_t>(path.rfind('/'), 1, path.size())));
}

std::string without_extension(std::string_view path) {
  return std::string(path.substr(0, path.rfind('.')));
}

std::vector<std::string_view> parts_between(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  for (std::size_t at = 0; at <= text.size(); at += parts.back().size() + 1)
    parts.push_back(text.substr(at, text.find_first_of(separators, at) - at));
  return parts;
}

std::vector<std::string_view> lines_in(std::string_view text) {
  return parts_between(text, text.find('\n') != std::string_view::npos ? "\n" : "\r");
}

}  // namespace infeed
