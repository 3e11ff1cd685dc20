#include "dataset/shared_index.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/clock.h"
#include "base/fail.h"
#include "base/hash.h"
#include "base/host_rank.h"
#include "base/log.h"
#include "infeed/host.h"

namespace infeed {
namespace {

constexpr std::string_view kMagic = "infeed index 1\n";

// Hosts start at different times.
constexpr double kSecondsForLatecomers = 15;

std::string packed(const IndexDraft& draft, const std::string& name) {
  std::string content(kMagic);
  const auto add = [&](std::string_view part) {
    (content += as_text(bytes_of(std::uint64_t{part.size()}))) += part;
  };
  add({reinterpret_cast<const char*>(draft.starts.data()), draft.starts.size() * 8});
  add(draft.notes);
  add(draft.warning);
  std::ranges::for_each(draft.columns, add);
  return content += as_text(bytes_of(hash(content, hash(name))));
}

std::optional<IndexDraft> unpacked(std::string_view content, const std::string& name) {
  if (!content.starts_with(kMagic)) return std::nullopt;
  const std::string_view sum = content.substr(content.size() - 8);
  content.remove_suffix(8);
  if (content.size() < kMagic.size() ||
      load<std::uint64_t>(as_bytes(sum).data()) != hash(content, hash(name)))
    return std::nullopt;
  std::vector<std::string> parts;
  for (content.remove_prefix(kMagic.size()); content.size() >= 8;) {
    const std::string_view part = content.substr(8, load<std::uint64_t>(as_bytes(content).data()));
    content.remove_prefix(8 + parts.emplace_back(part).size());
  }
  if (parts.size() < 3 || parts[0].size() < 8) return std::nullopt;
  IndexDraft draft{std::vector<std::int64_t>(parts[0].size() / 8),
                   std::move(parts[1]),
                   {parts.begin() + 3, parts.end()},
                   parts[2]};
  std::memcpy(draft.starts.data(), parts[0].data(), draft.starts.size() * 8);
  return draft;
}

}  // namespace

SharedIndex::SharedIndex(const std::string& location, const StoredShards& shards,
                         const std::string& reading)
    : folder_(location) {
  for (const auto& shard : shards) {
    missing_.push_back(names_.size());
    const std::uint64_t identity = hash(shard->canonical_path() + "\n" + reading, shard->version());
    names_.push_back(fmt::format("{:016x}.index", identity));
  }
}

void SharedIndex::gather(const Tasks& tasks) {
  look_for(missing_.size(), tasks);
  // Its own come first, and then the next host's, so that hosts that take over do not all collide.
  const HostRank host = host_rank();
  const auto distance = [&](std::size_t shard) {
    return (shard + host.hosts - host.number) % host.hosts;
  };
  std::ranges::stable_sort(missing_, {}, distance);
  const double start = seconds_now();
  build_first(std::ranges::count(missing_, 0U, distance), tasks);

  const double own_seconds = seconds_now() - start;
  double last_news = seconds_now();
  for (double next_look = 0; !missing_.empty();) {
    const double quiet = seconds_now() - last_news;
    if (cannot_save_) {
      build_first(missing_.size(), tasks);
    } else if (quiet > kSecondsForLatecomers + own_seconds) {
      const auto count = std::min<std::size_t>(missing_.size(), usable_cores());
      if (!look_for(count, tasks)) build_first(count, tasks);
    } else if (seconds_now() < next_look) {
      tasks.on_wait();
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    } else if (look_for(1, tasks)) {
      look_for(missing_.size(), tasks);
      last_news = seconds_now();
    } else {
      next_look = seconds_now() + std::max(0.05, quiet / 8);
    }
  }
  if (cannot_save_) {
    log(LogLevel::kAttention,
        fmt::format("The index cannot be saved in {} ({}), so each host and job builds it again. "
                    "Give open() an index_dir that it may write.",
                    folder_.path(), trouble_));
  }
}

bool SharedIndex::look_for(std::size_t count, const Tasks& tasks) {
  constexpr std::size_t kMostAtOnce = 256;
  std::vector<std::size_t> still(missing_.begin() + static_cast<long>(count), missing_.end());
  std::vector<std::size_t> absent;
  for (std::size_t first = 0; first < count; first += kMostAtOnce) {
    const auto shards = std::span(missing_).subspan(first, std::min(kMostAtOnce, count - first));
    std::vector<std::string> names;
    for (const std::size_t shard : shards) names.push_back(names_[shard]);
    const auto contents = folder_.read(names);
    for (std::size_t i = 0; i < shards.size(); ++i) {
      const auto draft = unpacked(contents[i].value_or(""), names[i]);
      draft ? tasks.take(shards[i], *draft) : absent.push_back(shards[i]);
    }
  }
  still.insert(still.begin(), absent.begin(), absent.end());
  missing_ = std::move(still);
  return absent.size() < count;
}

void SharedIndex::build_first(std::size_t count, const Tasks& tasks) {
  tasks.build(std::span(missing_).first(count));
  missing_.erase(missing_.begin(), missing_.begin() + static_cast<long>(count));
}

void SharedIndex::save(std::size_t shard, const IndexDraft& draft) {
  if (cannot_save_) return;
  try {
    folder_.write(names_[shard], packed(draft, names_[shard]));
  } catch (const StorageError& error) {
    if (!cannot_save_.exchange(true)) trouble_ = error.what();
  }
}

}  // namespace infeed
