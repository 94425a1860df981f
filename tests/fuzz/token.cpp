#include "common/base/text.h"
#include "common/net/keys.h"
#include "tests/fuzz/fuzz.h"

void ksweep::fuzz(std::string_view input) {
  const Token token = parse_token(input);
  require(format_token(token) == trim(input) && is_printable(token.endpoint.address));
}

// Now and then the input becomes the address in a token whose checksum is right.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t capacity,
                                               unsigned seed) {
  using namespace ksweep;
  if (seed % 4 != 0) return LLVMFuzzerMutate(data, size, capacity);
  std::string address = seed % 8 == 0 ? "[fe80::1%eth0]:7420" : "node-7.example.org:7420";
  auto* bytes = reinterpret_cast<std::uint8_t*>(address.data());
  address.resize(LLVMFuzzerMutate(bytes, address.size(), address.size()));
  return replace_input(data, capacity, format_token({{address}, {}, static_cast<Role>(seed / 8 % 2)}));
}
