#include "worker/gpu/fingerprinter.h"

#include "common/base/error.h"

namespace ksweep {
namespace {

constexpr std::size_t kWordBytes = sizeof(std::uint64_t);

// A kernel that misses a change would let wrong outputs pass for right ones.
void test_fingerprint_kernel(GpuContext& context) {
  constexpr std::size_t kWords = 600'001;  // more than the threads take in one turn
  const GpuContext::Memory memory = context.allocate((kWords + 2) * kWordBytes, 0);
  context.fill(memory, (kWords + 2) * kWordBytes, 0);
  Fingerprinter fingerprinter(context, /*key=*/1, /*most_parts=*/1);
  const std::array parts = {Fingerprinter::Part{memory, {kWordBytes, kWords * kWordBytes}}};
  std::uint64_t before = fingerprinter.take(parts)[0];
  for (const std::size_t word : {std::size_t{0}, std::size_t{1}, kWords / 2, kWords, kWords + 1}) {
    const std::uint64_t top_bit = std::uint64_t{1} << 63;
    context.upload(memory, word * kWordBytes, std::as_bytes(std::span(&top_bit, 1)));
    const std::uint64_t after = fingerprinter.take(parts)[0];
    if ((std::exchange(before, after) != after) != (word >= 1 && word <= kWords)) throw Error("it failed its test");
  }
}

}  // namespace

Fingerprinter::Fingerprinter(GpuContext& context, std::uint64_t key, std::size_t most_parts)
    : context_(context), key_(key), sums_(context.allocate(most_parts * kWordBytes, 0)) {}

std::vector<std::uint64_t> Fingerprinter::take(std::span<const Part> parts) {
  std::vector<std::uint64_t> sums(parts.size());
  if (parts.empty()) return sums;
  context_.fill(sums_, sums.size() * kWordBytes, 0);
  for (std::uint64_t slot = 0; const auto& [memory, range] : parts) {
    context_.add_fingerprint(memory, sums_,
                             {range.offset / kWordBytes, (range.end() + kWordBytes - 1) / kWordBytes, key_, slot++});
  }
  context_.download(sums_, 0, std::as_writable_bytes(std::span(sums)));
  return sums;
}

std::optional<std::string> prepare_fingerprints(GpuContext& context) {
  std::optional<std::string> cause;
  try {
    context.load_fingerprint_kernel();
    test_fingerprint_kernel(context);
  } catch (const std::runtime_error& error) {
    cause = error.what();
  }
  context.clear();
  return cause;
}

}  // namespace ksweep
