// What would serialize on a host of many cores: the time that a row spends under each lock, and in
// the consumer's thread. Usage: lock_benchmark FOLDER_OF_CLASS_FOLDERS

#include <fmt/format.h>
#include <infeed/infeed.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;

constexpr std::int64_t kBatch = 256;

// Only the holder of the mutex changes its times.
struct Held {
  std::atomic<const void*> mutex;
  Clock::time_point since;
  std::atomic<std::int64_t> nanoseconds;
};

std::array<Held, 1 << 16> all_held;

Held& held(const void* mutex) {
  for (std::size_t at = reinterpret_cast<std::uintptr_t>(mutex) / 8;; ++at) {
    Held& entry = all_held[at % all_held.size()];
    const void* owner = entry.mutex;
    if (owner == nullptr && entry.mutex.compare_exchange_strong(owner, mutex)) return entry;
    if (owner == mutex) return entry;
  }
}

int taken(const void* mutex, int result) {
  held(mutex).since = Clock::now();
  return result;
}

void releasing(const void* mutex) {
  Held& entry = held(mutex);
  entry.nanoseconds += (Clock::now() - entry.since).count();
}

double thread_seconds() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

// `items` is how many a row has.
void measure(const char* title, infeed::Steps& steps, std::int64_t count, std::int64_t items) {
  for (Held& entry : all_held) entry.nanoseconds = 0;
  const double start = thread_seconds();
  const auto rows = static_cast<double>(count * kBatch);
  for (std::int64_t step = 0; step < count; ++step) steps.next();
  const double consumer = 1e9 * (thread_seconds() - start) / rows;
  double busiest = 0;
  for (const Held& entry : all_held)
    busiest = std::max(busiest, static_cast<double>(entry.nanoseconds) / rows);
  fmt::print("| {} | {:.0f} | {:.0f} | {:.2f} |\n", title, busiest, consumer,
             1e3 * static_cast<double>(items) / std::max(busiest, consumer));
}

void measure_photos(const std::filesystem::path& folder) {
  namespace T = infeed::transforms;
  const std::vector<infeed::NamedField> fields{
      {"image", infeed::Image{.transforms = {T::RandomResizedCrop{{224, 224}}}}},
      {"label", infeed::Label{}}};
  infeed::LoaderOptions options{.batch_size = kBatch, .shuffle = true, .threads = 2};
  infeed::Loader staged(infeed::open(folder), fields, options);
  const std::int64_t epoch = staged.size();
  infeed::Steps steps = staged.repeat();
  measure("photos, first epoch", steps, epoch, 1);
  measure("photos, later epochs", steps, 4 * epoch, 1);
  staged.close();
  steps = infeed::Loader(infeed::stream(folder), fields, options).repeat();
  measure("photos, streamed", steps, epoch, 1);
}

void measure_tokens() {
  constexpr int kLength = 2048;
  const auto path = std::filesystem::temp_directory_path() / fmt::format("ids{}.bin", ::getpid());
  std::vector<std::uint16_t> ids(100'000'000);
  for (std::size_t i = 0; i < ids.size(); ++i) ids[i] = static_cast<std::uint16_t>(i % 50'000);
  std::ofstream(path, std::ios::binary)
      .write(reinterpret_cast<const char*>(ids.data()), 2 * std::ssize(ids));
  const infeed::OpenOptions format{.format = infeed::Format::kTokens,
                                   .dtype = infeed::DType::kUint16};
  const std::vector<infeed::NamedField> fields{
      {"", infeed::CausalLM{"tokens", nullptr, {.length = kLength}}}};
  const infeed::LoaderOptions options{.batch_size = kBatch, .shuffle = true, .threads = 2};
  infeed::Steps steps = infeed::Loader(infeed::open(path, format), fields, options).repeat();
  measure("rows of 2,048 tokens", steps, 1000, kLength);
  steps = infeed::Loader(infeed::stream(path, format), fields, options).repeat();
  measure("the same, streamed", steps, 1000, kLength);
  std::filesystem::remove(path);
}

}  // namespace

// The linker sends the library's calls here; see CMakeLists.txt.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {
int __real_pthread_mutex_lock(pthread_mutex_t*);
int __real_pthread_mutex_trylock(pthread_mutex_t*);
int __real_pthread_mutex_unlock(pthread_mutex_t*);
int __real_pthread_cond_clockwait(pthread_cond_t*, pthread_mutex_t*, clockid_t, const timespec*);
void __real__ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE(
    std::condition_variable*, std::unique_lock<std::mutex>&);

int __wrap_pthread_mutex_lock(pthread_mutex_t* mutex) {
  return taken(mutex, __real_pthread_mutex_lock(mutex));
}

int __wrap_pthread_mutex_trylock(pthread_mutex_t* mutex) {
  const int result = __real_pthread_mutex_trylock(mutex);
  return result == 0 ? taken(mutex, 0) : result;
}

int __wrap_pthread_mutex_unlock(pthread_mutex_t* mutex) {
  releasing(mutex);
  return __real_pthread_mutex_unlock(mutex);
}

int __wrap_pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                                  clockid_t clock, const timespec* deadline) {
  releasing(mutex);
  return taken(mutex, __real_pthread_cond_clockwait(condition, mutex, clock, deadline));
}

void __wrap__ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE(
    std::condition_variable* condition, std::unique_lock<std::mutex>& lock) {
  releasing(lock.mutex());
  __real__ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE(condition, lock);
  taken(lock.mutex(), 0);
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

int main(int argc, char** argv) try {
  if (argc != 2) {
    fmt::print(stderr, "Usage: lock_benchmark FOLDER_OF_CLASS_FOLDERS\n");
    return 2;
  }
  fmt::print(
      "| | ns a row under the busiest lock | in the consumer's thread | million photos or tokens a "
      "second that this allows |\n|---|--:|--:|--:|\n");
  measure_photos(argv[1]);
  measure_tokens();
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
