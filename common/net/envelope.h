#pragma once

#include "common/model/protocol.h"

namespace ksweep {

// The other side speaks another version of the protocol.
class OtherVersion : public Error {
 public:
  using Error::Error;
};

// Throws OtherVersion, or Error if the bytes are damaged.
Envelope open_envelope(std::string_view bytes);

// Collects messages for one peer, so that encryption and system calls are paid for once for many.
class OutgoingMessages {
 public:
  void add(Message message, std::uint64_t request = 0);
  // Removes all messages, and returns them as encoded envelopes.
  std::vector<std::string> take();

 private:
  std::vector<Envelope> envelopes_;
};

}  // namespace ksweep
