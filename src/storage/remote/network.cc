#include "storage/remote/network.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <vector>

#include "base/clock.h"
#include "base/fail.h"
#include "base/per_process.h"
#include "base/thread.h"

namespace infeed {
namespace {

// At 50 ms each, that is 5,000 records a second. It is a quarter of the usual `ulimit -n`.
constexpr long kMostAtOnce = 256;
constexpr double kSecondsBetweenChecks = 0.1;

}  // namespace

// It is never destroyed, since workers may outlive main(). But its thread stops before the TLS
// library's own handler frees what it uses.
Network& Network::of_this_process() {
  static const auto& networks = *[] {
    curl_global_init(CURL_GLOBAL_DEFAULT);
    std::atexit([] { of_this_process().stop(); });
    return new PerProcess<Network>;
  }();
  return *networks.operator->();
}

void Network::submit(std::unique_ptr<Transfer> transfer) {
  const std::scoped_lock lock(mutex_);
  if (!thread_.joinable() && !stopped_) start();
  queued_.push_back(std::move(transfer));
  if (queued_.size() == 1) wake();
}

void Network::start() {
  events_ = Descriptor(::epoll_create1(EPOLL_CLOEXEC));
  wake_ = Descriptor(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (multi_ == nullptr) multi_ = curl_multi_init();
  if (!events_ || !wake_ || multi_ == nullptr)
    fail<Error>("The network cannot be used ({}). Raise `ulimit -n`.", last_error());
  watch_socket(nullptr, wake_.get(), CURL_POLL_IN, this, nullptr);
  curl_multi_setopt(multi_, CURLMOPT_MAXCONNECTS, kMostAtOnce);
  curl_multi_setopt(multi_, CURLMOPT_SOCKETFUNCTION, watch_socket);
  curl_multi_setopt(multi_, CURLMOPT_SOCKETDATA, this);
  curl_multi_setopt(multi_, CURLMOPT_TIMERFUNCTION, set_timer);
  curl_multi_setopt(multi_, CURLMOPT_TIMERDATA, this);
  thread_ = start_thread("infeed-network", [this] { run(); });
}

void Network::stop() {
  std::unique_lock lock(mutex_);
  stopped_ = true;
  std::thread thread = std::move(thread_);
  lock.unlock();
  if (!thread.joinable()) return;
  wake();
  thread.join();
}

void Network::wake() { ::eventfd_write(wake_.get(), 1); }

void Network::run() {
  while (begin_attempts()) {
    wait_and_act();
    int left = 0;
    while (const CURLMsg* ended = curl_multi_info_read(multi_, &left))
      end_attempt(ended->easy_handle, ended->data.result);
    end_stalled_attempts();
  }
}

bool Network::begin_attempts() {
  std::unique_lock lock(mutex_);
  while (!paused_.empty() && paused_.begin()->first <= seconds_now())
    queued_.push_front(std::move(paused_.extract(paused_.begin()).mapped()));
  // Those that pause keep their places, so a server that asks for less gets less.
  while (!queued_.empty() && std::ssize(active_) + std::ssize(paused_) < kMostAtOnce) {
    std::unique_ptr<Transfer> transfer = std::move(queued_.front());
    queued_.pop_front();
    if (!transfer->is_wanted()) continue;
    if (const std::optional<double> delay = transfer->delay()) {
      paused_.emplace(seconds_now() + *delay, std::move(transfer));
      continue;
    }
    lock.unlock();
    CURL* handle = transfer->begin_attempt();
    active_[handle] = std::move(transfer);
    if (curl_multi_add_handle(multi_, handle) != CURLM_OK) end_attempt(handle, CURLE_OUT_OF_MEMORY);
    lock.lock();
  }
  return !stopped_;
}

void Network::wait_and_act() {
  std::optional<double> until = timer_;
  if (!active_.empty()) until = std::min(until.value_or(next_check_), next_check_);
  if (!paused_.empty()) until = std::min(until.value_or(HUGE_VAL), paused_.begin()->first);
  const double milliseconds = until ? std::max(1000 * (*until - seconds_now()), 0.0) : -1;

  std::array<epoll_event, 64> events{};
  const int count = ::epoll_wait(events_.get(), events.data(), events.size(),
                                 static_cast<int>(std::ceil(milliseconds)));
  int running = 0;
  for (const epoll_event& event : std::span(events).first(std::max(count, 0))) {
    if (eventfd_t ignored = 0; event.data.fd == wake_.get()) {
      ::eventfd_read(wake_.get(), &ignored);
      continue;
    }
    const int readable = (event.events & ~EPOLLOUT) != 0 ? CURL_CSELECT_IN : 0;
    const int writable = (event.events & EPOLLOUT) != 0 ? CURL_CSELECT_OUT : 0;
    curl_multi_socket_action(multi_, event.data.fd, readable | writable, &running);
  }
  if (timer_ && *timer_ <= seconds_now()) {
    timer_.reset();
    curl_multi_socket_action(multi_, CURL_SOCKET_TIMEOUT, 0, &running);
  }
}

void Network::end_attempt(CURL* handle, CURLcode code) {
  curl_multi_remove_handle(multi_, handle);
  std::unique_ptr<Transfer> transfer = std::move(active_.extract(handle).mapped());
  if (const std::optional<double> pause = transfer->end_attempt(code))
    paused_.emplace(seconds_now() + *pause, std::move(transfer));
}

void Network::end_stalled_attempts() {
  const double now = seconds_now();
  if (now < next_check_) return;
  next_check_ = now + kSecondsBetweenChecks;
  std::vector<CURL*> ended;
  for (const auto& [handle, transfer] : active_) {
    if (transfer->has_stalled(now) || !transfer->is_wanted()) ended.push_back(handle);
  }
  for (CURL* handle : ended) end_attempt(handle, CURLE_OPERATION_TIMEDOUT);
  std::erase_if(paused_, [](const auto& paused) { return !paused.second->is_wanted(); });
}

int Network::watch_socket(CURL* /*handle*/, curl_socket_t socket, int what, void* self,
                          void* /*unused*/) {
  const int events = static_cast<Network*>(self)->events_.get();
  epoll_event event{.events = ((what & CURL_POLL_IN) != 0 ? EPOLLIN : 0U) |
                              ((what & CURL_POLL_OUT) != 0 ? EPOLLOUT : 0U),
                    .data = {.fd = socket}};
  if (what == CURL_POLL_REMOVE) {
    ::epoll_ctl(events, EPOLL_CTL_DEL, socket, nullptr);
  } else if (::epoll_ctl(events, EPOLL_CTL_ADD, socket, &event) != 0) {
    ::epoll_ctl(events, EPOLL_CTL_MOD, socket, &event);
  }
  return 0;
}

int Network::set_timer(CURLM* /*multi*/, long milliseconds, void* self) {
  std::optional<double>& timer = static_cast<Network*>(self)->timer_;
  timer = seconds_now() + static_cast<double>(milliseconds) / 1000;
  if (milliseconds < 0) timer.reset();
  return 0;
}

}  // namespace infeed
