// What both ends of a connection do with ZeroMQ. For this folder's sources only.
#pragma once

#include <chrono>
#include <vector>
#include <zmq.hpp>

#include "common/base/files.h"

namespace ksweep {

// The process's one context, for as long as somebody holds it.
std::shared_ptr<zmq::context_t> shared_context();

zmq::socket_t make_socket(zmq::context_t& context, zmq::socket_type type);
void set_key(zmq::socket_t& socket, int option, const Digest& key);

// A socket's path is limited to 107 bytes; through a descriptor, the folder's may be of any length.
std::string local_endpoint(const Fd& directory);

// Never blocks, and drops the message where the peer is gone or far behind: a send is not a delivery.
void send_frames(zmq::socket_t& socket, std::initializer_list<std::string_view> frames);
bool is_readable(zmq::socket_t& socket);
// The frames of the next message, or none.
std::vector<zmq::message_t> receive_frames(zmq::socket_t& socket, std::chrono::milliseconds patience = {});

}  // namespace ksweep
