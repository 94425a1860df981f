#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdio>
#include <fstream>
#include <map>
#include <span>
#include <vector>

#include "tests/gpu/stand_in.h"

namespace stand_in {
namespace {

namespace vendor = ksweep::vendor;

float* floats(Address address, std::size_t count) { return static_cast<float*>(reach(address, count * sizeof(float))); }

Work scale(Address x, Address y, int n, float factor = 2) {
  return [=] {
    std::transform(floats(x, n), floats(x, n) + n, floats(y, n), [=](float value) { return factor * value; });
    return 0;
  };
}

Work twice(Arguments arguments) {
  return scale(arguments.at<Address>(0), arguments.at<Address>(1), arguments.at<int>(2));
}

// The N of the Triton 3.N whose objects the test launches.
int triton_release() {
  const char* stated = std::getenv("STAND_IN_TRITON");
  return stated != nullptr ? std::stoi(stated) : 6;
}

// Triton's launcher ends the arguments with two pointers to scratch memory, and before 3.5 with one.
void require_no_scratch(Arguments arguments, int position) {
  require(arguments.at<Address>(position) == 0 && (triton_release() < 5 || arguments.at<Address>(position + 1) == 0),
          "Triton's scratch is null");
}

// Of a tensor [4, 16] in blocks of [8, 16].
Address described(Arguments arguments, int& position) {
  const auto layout = [&]<class Length>(Length /*type*/) {
    require(arguments.at<Length>(position) == 4 && arguments.at<Length>(position + 1) == 16, "a descriptor's shape");
    require(arguments.at<std::int64_t>(position + 2) == 16 && arguments.at<std::int64_t>(position + 3) == 1,
            "a descriptor's strides");
    position += 4;
  };
  const auto address = arguments.at<Address>(position++);
  if (is_hip()) {
    layout(std::int64_t{});
    if (triton_release() >= 5) require(!arguments.at<bool>(position++), "a descriptor's padding");
    if (triton_release() >= 7) require(!arguments.at<bool>(position++), "a descriptor's rounding");
  } else {
    const auto map = arguments.at<TensorMap>(position - 1);
    require(map.type == 7 && map.shape[0] == 16 && map.shape[1] == 4 && map.stride == 64 && map.box[0] == 16 &&
                map.box[1] == 8,
            "a tensor map");
  }
  layout(std::int32_t{});
  return address;
}

Work triton_kernel(const std::string& symbol, Arguments arguments) {
  const auto address = [&](int position) { return arguments.at<Address>(position); };
  if (symbol == "with_descriptors") {
    int position = 0;
    const Address x = described(arguments, position);
    const Address y = described(arguments, position);
    require_no_scratch(arguments, position);
    return scale(x, y, 64);
  }
  if (symbol == "with_table") {
    require_no_scratch(arguments, 2);
    return [table = address(0), n = arguments.at<int>(1)] {
      const auto* entries = static_cast<const Address*>(reach(table, 2 * sizeof(Address)));
      return scale(entries[0], entries[1], n)();
    };
  }
  if (symbol == "with_hidden_needs") {  // x, y, n, factor, scratch; `one` is specialized away
    if (!is_hip()) reach(address(4), 128);
    return scale(address(0), address(1), arguments.at<int>(2), arguments.at<float>(3));
  }
  require_no_scratch(arguments, 3);
  if (symbol != "with_tuples") return twice(arguments);
  require(arguments.at<float>(2) == 0, "a tuple's member");
  return scale(address(0), address(1), 64);
}

Work fingerprint(Arguments arguments) {
  const auto word = [&](int position) { return arguments.at<std::uint64_t>(position); };
  const std::uint64_t count = word(3) - word(2) - (std::getenv("STAND_IN_BLIND") != nullptr ? 1 : 0);
  return [words = word(0) + 8 * word(2), count, sum = word(1) + 8 * word(5)] {
    *static_cast<std::uint64_t*>(reach(sum, 8)) +=
        std::hash<std::string_view>{}({static_cast<const char*>(reach(words, 8 * count)), 8 * count});
    return 0;
  };
}

// vLLM's, in bf16, for a layer with two experts for each token, whose first product has N = K. No expert may have a
// whole block of tokens, so that each run of choices in the table is one block.
Work product_of_experts(Arguments arguments) {
  std::array<Address, 7> addresses{};
  for (int i = 0; Address & address : addresses) address = arguments.at<Address>(i++);
  return [addresses, n = arguments.at<int>(7), k = arguments.at<int>(8), choices = arguments.at<int>(10)] {
    const auto [a, b, c, weights, sorted, experts, length] = addresses;
    const auto integer = [](Address table, int i) { return *static_cast<int*>(reach(table + 4L * i, 4)); };
    const auto row = [](Address start, std::int64_t i, std::int64_t size) {
      return static_cast<std::uint16_t*>(reach(start + 2 * i * size, 2 * size));
    };
    const auto value = [](std::uint32_t half) { return std::bit_cast<float>(half << 16); };
    for (int i = 0, block = -1; i < integer(length, 0); ++i) {
      const int choice = integer(sorted, i);
      if (choice == choices) continue;
      block += i == 0 || integer(sorted, i - 1) == choices ? 1 : 0;
      const std::uint16_t* input = row(a, n == k ? choice / 2 : choice, k);
      const std::uint16_t* matrix = row(b, integer(experts, block), std::int64_t{n} * k);
      const float weight = n == k ? 1 : *floats(weights + 4L * choice, 1);
      for (std::uint16_t& output : std::span(row(c, choice, n), n)) {
        float sum = 0;
        for (int j = 0; j < k; ++j) sum += value(input[j]) * value(*matrix++);
        output = (std::bit_cast<std::uint32_t>(sum * weight) + 0x8000) >> 16;
      }
    }
    return 0;
  };
}

int fault_on_memory() {
  if (!is_hip()) return vendor::kIllegalAddress;
  std::fputs("Memory access fault by GPU node-1\n", stderr);
  std::abort();
}

// Returns only once it has run on two devices at one time.
int meet() {
  std::ofstream(file("met-" + std::to_string(current_device()))).put('.');
  while (!std::filesystem::exists(file("met-0")) || !std::filesystem::exists(file("met-1"))) usleep(1000);
  return 0;
}

}  // namespace

Work bind_kernel(const std::string& symbol, Arguments arguments, int& calls) {
  if (symbol == "probe") {
    return [address = arguments.at<Address>(0)] {
      for (unsigned i = 0; i < 64; ++i) static_cast<unsigned*>(reach(address, 256))[i] += i;
      return 0;
    };
  }
  if (symbol == "fingerprint") return fingerprint(arguments);
  if (symbol == "fused_moe_kernel") return product_of_experts(arguments);
  if (symbol.starts_with("with_") || symbol == "renamed" || symbol == "tuned" || symbol == "tuned_by_gpu" ||
      symbol == "nested")
    return triton_kernel(symbol, arguments);
  const auto y = arguments.at<Address>(1);
  const int n = arguments.at<int>(2);
  const Work right = twice(arguments);
  static std::map<const int*, std::vector<float>> answers;
  const std::map<std::string, Work> kernels = {{"right", right},
                                               {"right_too", right},
                                               {"writes_past_the_end", scale(arguments.at<Address>(0), y, n + 1, 0)},
                                               {"writes_far_away", fault_on_memory},
                                               {"traps", [] { return vendor::kLaunchFailed; }},
                                               {"never_ends", [] { return pause(); }},
                                               {"meets", [right] { return meet() + right(); }},
                                               {"adds",
                                                [=] {
                                                  for (float& value : std::span(floats(y, n), n)) value += 1;
                                                  return 0;
                                                }},
                                               {"remembers",
                                                [=, &calls] {
                                                  if (calls++ == 0 && right() == 0)
                                                    answers[&calls].assign(floats(y, n), floats(y, n) + n);
                                                  std::ranges::copy(answers[&calls], floats(y, n));
                                                  return 0;
                                                }},
                                               {"wrecks", [] {
                                                  if (current_device() == 0) std::ofstream(file("broken-0")).put('.');
                                                  return vendor::kLaunchFailed;
                                                }}};
  require(kernels.contains(symbol), "a known kernel: " + symbol);
  return kernels.at(symbol);
}

}  // namespace stand_in
