#include "common/net/envelope.h"

#include "common/codec/wire.h"

namespace ksweep {
namespace {

void check_version(std::uint32_t version) {
  if (version == kProtocolVersion) return;
  throw OtherVersion("protocol version {} met version {}; use the same release of ksweep on both sides", version,
                     kProtocolVersion);
}

}  // namespace

Envelope open_envelope(std::string_view bytes) {
  Envelope envelope;
  try {
    envelope = decode<Envelope>(bytes);
  } catch (const Error&) {
    check_version(decode<Preamble>(bytes).version);
    throw;
  }
  check_version(envelope.version);
  return envelope;
}

void OutgoingMessages::add(Message message, std::uint64_t request) {
  constexpr std::size_t kMostMessages = 32;
  const auto is_full = [&](const std::vector<Message>& messages) {
    return messages.size() == kMostMessages || std::holds_alternative<Chunk>(messages.back());
  };
  if (envelopes_.empty() || envelopes_.back().request != request || is_full(envelopes_.back().messages))
    envelopes_.push_back({.request = request});
  envelopes_.back().messages.push_back(std::move(message));
}

std::vector<std::string> OutgoingMessages::take() {
  std::vector<std::string> frames;
  for (const Envelope& envelope : std::exchange(envelopes_, {})) frames.push_back(encode(envelope));
  return frames;
}

}  // namespace ksweep
