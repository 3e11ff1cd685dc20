#include "staging/shared_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "base/hash.h"
#include "base/parallel.h"
#include "base/thread.h"
#include "staging/local_socket.h"

namespace infeed {
namespace {

// An owner that takes longer is frozen, or is not one of ours.
constexpr double kAnswerSeconds = 3;

}  // namespace

SharedFile::SharedFile(std::string_view name)
    : address_(fmt::format("infeed-{}-{:016x}", ::geteuid(), hash(name))),
      stop_(Descriptor::uninherited([] { return ::eventfd(0, EFD_CLOEXEC); })) {}

std::unique_ptr<SharedFile> SharedFile::join(std::string_view name,
                                             const std::function<Descriptor()>& make) {
  std::unique_ptr<SharedFile> shared(new SharedFile(name));
  if (!shared->stop_) return nullptr;
  shared->find_others();
  if (!shared->file_) shared->file_ = make();
  if (!shared->file_) return nullptr;
  shared->keeper_ = start_thread("infeed-share", [self = shared.get()] { self->keep_name(); });
  return shared;
}

Descriptor SharedFile::reopen() const {
  const std::string path = fmt::format("/proc/self/fd/{}", file_.get());
  return Descriptor::uninherited([&] { return ::open(path.c_str(), O_RDWR | O_CLOEXEC); });
}

SharedFile::~SharedFile() {
  if (!keeper_.joinable()) return;
  ::eventfd_write(stop_.get(), 1);
  keeper_.join();
}

// Ends with the name bound, or with the owner's file, or with neither.
void SharedFile::find_others() {
  constexpr int kMillisecondsBetweenChecks = 50;
  const double deadline = seconds_now() + kAnswerSeconds;
  while (seconds_now() < deadline) {
    listener_ = listen_at(address_);
    if (listener_ || errno != EADDRINUSE) return;
    connection_ = connect_to(address_);
    if (connection_) {
      if (!peer_is_this_user(connection_)) return;
      pollfd answer{connection_.get(), POLLIN, 0};
      while (!peer_is_suspended(connection_) && seconds_now() < deadline &&
             ::poll(&answer, 1, kMillisecondsBetweenChecks) <= 0) {
        WhileWaiting::call();
      }
      file_ = receive_descriptor(connection_);
      if (file_) return;
      // The ranks of a new job then share a file of their own, under the next name.
      if (peer_is_suspended(connection_)) address_ += '+';
    }
    // The owner has just gone, or has not begun to listen.
    connection_ = {};
    wait_for({}, 1);
  }
}

void SharedFile::keep_name() {
  for (int pause = 1; !listener_; pause = std::min(pause * 2, 1000)) {
    if (connection_) {
      // Only its closing matters. What the owner sends is the same file, or a stranger's.
      std::array<char, 1> ignored{};
      do {
        if (!wait_for(connection_, -1)) return;
      } while (::read(connection_.get(), ignored.data(), ignored.size()) > 0);
      connection_ = {};
      pause = 1;
    } else if (!wait_for({}, pause)) {
      return;
    }
    listener_ = listen_at(address_);
    if (!listener_) connection_ = connect_to(address_);
  }
  serve();
}

void SharedFile::serve() {
  std::vector<Descriptor> holders;
  while (wait_for(listener_, -1)) {
    std::erase_if(holders, has_hung_up);
    Descriptor holder = accept_from(listener_);
    if (!holder && !wait_for({}, 10)) return;  // Out of descriptors, perhaps; do not spin.
    if (holder && peer_is_this_user(holder) && send_descriptor(holder, file_)) {
      holders.push_back(std::move(holder));
    }
  }
  listener_ = {};  // Before the holders hear of it, so that one of them can bind the name.
}

// Until `socket` has something to read or the time is up. False if this object is being destroyed.
bool SharedFile::wait_for(const Descriptor& socket, int milliseconds) const {
  std::array<pollfd, 2> watched{{{stop_.get(), POLLIN, 0}, {socket.get(), POLLIN, 0}}};
  while (::poll(watched.data(), watched.size(), milliseconds) < 0 && errno == EINTR) {
  }
  return watched[0].revents == 0;
}

}  // namespace infeed
