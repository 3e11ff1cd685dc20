#include "staging/local_socket.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <fstream>
#include <string>

#include "base/bytes.h"

namespace infeed {
namespace {

constexpr int kFlags = SOCK_CLOEXEC | SOCK_NONBLOCK;

// Makes a socket, and calls bind or connect on it.
template <class Attach>
Descriptor socket_at(std::string_view name, Attach attach) {
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  const std::size_t copied = name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
  const auto length = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + copied);
  Descriptor socket =
      Descriptor::uninherited([] { return ::socket(AF_UNIX, SOCK_STREAM | kFlags, 0); });
  if (socket && attach(socket.get(), reinterpret_cast<const sockaddr*>(&address), length) == 0) {
    return socket;
  }
  return {};
}

ucred peer_of(const Descriptor& socket) {
  ucred peer{.pid = 0, .uid = static_cast<uid_t>(-1), .gid = 0};
  socklen_t length = sizeof peer;
  ::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &length);
  return peer;
}

// One byte, with room for one descriptor.
class Envelope {
 public:
  Envelope() {
    message_.msg_iov = &body_;
    message_.msg_iovlen = 1;
    message_.msg_control = control_.data();
    message_.msg_controllen = control_.size();
  }
  Envelope(const Envelope&) = delete;
  Envelope& operator=(const Envelope&) = delete;
  ~Envelope() = default;

  msghdr* message() { return &message_; }

 private:
  char byte_ = 0;
  iovec body_{&byte_, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control_{};
  msghdr message_{};
};

}  // namespace

Descriptor listen_at(std::string_view name) {
  Descriptor socket = socket_at(name, ::bind);
  if (socket && ::listen(socket.get(), SOMAXCONN) == 0) return socket;
  return {};
}

Descriptor connect_to(std::string_view name) { return socket_at(name, ::connect); }

Descriptor accept_from(const Descriptor& listener) {
  return Descriptor::uninherited(
      [&] { return ::accept4(listener.get(), nullptr, nullptr, kFlags); });
}

bool peer_is_this_user(const Descriptor& socket) { return peer_of(socket).uid == ::geteuid(); }

bool peer_is_suspended(const Descriptor& socket) {
  std::string status;
  std::getline(std::ifstream("/proc/" + std::to_string(peer_of(socket).pid) + "/stat"), status,
               '\0');
  const std::size_t state = status.rfind(") ") + 2;  // After the program's name.
  return state < status.size() && (status[state] == 'T' || status[state] == 't');
}

bool has_hung_up(const Descriptor& socket) {
  pollfd watched{socket.get(), 0, 0};
  return ::poll(&watched, 1, 0) > 0;
}

bool send_descriptor(const Descriptor& socket, const Descriptor& sent) {
  Envelope envelope;
  cmsghdr* header = CMSG_FIRSTHDR(envelope.message());
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  header->cmsg_len = CMSG_LEN(sizeof(int));
  store(sent.get(), CMSG_DATA(header));
  return ::sendmsg(socket.get(), envelope.message(), MSG_NOSIGNAL) == 1;
}

Descriptor receive_descriptor(const Descriptor& socket) {
  return Descriptor::uninherited([&] {
    Envelope envelope;
    if (::recvmsg(socket.get(), envelope.message(), MSG_CMSG_CLOEXEC) != 1) return -1;
    const cmsghdr* header = CMSG_FIRSTHDR(envelope.message());
    return header != nullptr && header->cmsg_type == SCM_RIGHTS ? load<int>(CMSG_DATA(header)) : -1;
  });
}

}  // namespace infeed
