#include "common/codec/wire.h"
#include "common/net/envelope.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/arbitrary.h"

void ksweep::fuzz(std::string_view input) {
  const std::string once = encode(open_envelope(input));
  try {
    require(encode(open_envelope(once)) == once);
  } catch (const Error&) {
    require(false);
  }
}

// Chance alone would never find a whole message.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t capacity,
                                               unsigned seed) {
  using namespace ksweep;
  if (seed % 64 != 0) return LLVMFuzzerMutate(data, size, capacity);
  return replace_input(data, capacity, encode(Envelope{.messages = {arbitrary<Message>(seed)}}));
}
