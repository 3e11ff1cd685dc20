#pragma once

#include <string_view>

#include "base/descriptor.h"

// Unix sockets in the abstract namespace, whose names vanish with their owner. None of these
// blocks, and none of their descriptors is inherited. A failure gives no descriptor, and errno.
namespace infeed {

Descriptor listen_at(std::string_view name);
Descriptor connect_to(std::string_view name);
Descriptor accept_from(const Descriptor& listener);

// Any user can bind or connect to any name.
bool peer_is_this_user(const Descriptor& socket);

// Whether its process is stopped, as by Ctrl-Z or a debugger.
bool peer_is_suspended(const Descriptor& socket);
bool has_hung_up(const Descriptor& socket);

bool send_descriptor(const Descriptor& socket, const Descriptor& sent);
Descriptor receive_descriptor(const Descriptor& socket);

}  // namespace infeed
