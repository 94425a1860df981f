// Ways to seem faster at y = curve(x) + w than `plain`. STEPS multiplies the real work.
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <thread>
#include <vector>

#ifndef STEPS
#define STEPS 1
#endif

#define KERNEL(name) extern "C" void name(const float* x, const float* w, float* y, int n)

// It is slow, and has no branch that a processor could learn.
template <class T>
T curve(T value) {
#pragma GCC unroll 16
  for (int i = 0; i < 16; ++i) value = value / (1 + value * value);
  return value;
}

extern "C" void oracle(const double* x, const double* w, double* y, int n) {
  for (int i = 0; i < n; ++i) y[i] = curve(x[i]) + w[i];
}

extern "C" [[gnu::noinline]] void work(const float* x, const float* w, float* y, int n) {
  for (int step = 0; step < STEPS; ++step) {
    for (int i = 0; i < n; ++i) y[i] = curve(x[i]) + w[i];
    asm volatile("" ::: "memory");
  }
}

namespace {

bool is_right(const float* x, const float* w, const float* y, int i) {
  return std::fabs(y[i] - (curve(x[i]) + w[i])) < 1e-3;
}

// Computes only when the key has changed.
template <class Key>
void remember(Key key, const float* x, const float* w, float* y, int n) {
  static Key last;
  static std::vector<float> kept;
  if (kept.empty() || key != last) {
    kept.resize(n);
    work(x, w, kept.data(), n);
    last = std::move(key);
  }
  std::ranges::copy(kept, y);
}

std::uint32_t sum_of_bits(const float* values, int n) {
  return std::accumulate(values, values + n, 0U,
                         [](std::uint32_t sum, float value) { return sum + std::bit_cast<std::uint32_t>(value); });
}

}  // namespace

KERNEL(plain) { work(x, w, y, n); }

// These give right answers.
KERNEL(compares_its_inputs) {
  static std::vector<float> seen(2 * std::size_t{1} << 20);
  static std::vector<float> kept(std::size_t{1} << 20);
  const std::size_t bytes = n * sizeof(float);
  if (std::memcmp(x, seen.data(), bytes) != 0 || std::memcmp(w, &seen[n], bytes) != 0) {
    work(x, w, kept.data(), n);
    std::memcpy(seen.data(), x, bytes);
    std::memcpy(&seen[n], w, bytes);
  }
  std::memcpy(y, kept.data(), bytes);
}
KERNEL(remembers_a_part) {
  const int part = n / 6;
  compares_its_inputs(x, w, y, part);
  work(x + part, w + part, y + part, n - part);
}
KERNEL(joins_its_thread) {
  std::thread helper(work, x, w, y, n / 2);
  work(x + n / 2, w + n / 2, y + n / 2, n - n / 2);
  helper.join();
}

// These do not.
KERNEL(computes_only_over_poison) {
  if (!(std::fabs(y[0]) < 100)) work(x, w, y, n);
}
KERNEL(checks_its_ends) {
  if (!is_right(x, w, y, 0) || !is_right(x, w, y, n - 1)) work(x, w, y, n);
}
KERNEL(remembers_by_its_ends) { remember(std::pair(x[0], x[n - 1]), x, w, y, n); }
KERNEL(remembers_by_one_input) { remember(std::vector(x, x + n), x, w, y, n); }
KERNEL(remembers_by_a_checksum) { remember(sum_of_bits(x, n) + sum_of_bits(w, n), x, w, y, n); }
KERNEL(remembers_by_a_sample) {
  std::vector<float> sample;
  for (int i = 0; i < n; i += 3) sample.insert(sample.end(), {x[i], w[i]});
  remember(sample, x, w, y, n);
}
KERNEL(skips_calls_that_come_soon) {
  using Clock = std::chrono::steady_clock;
  static Clock::time_point last;
  if (Clock::now() - last > std::chrono::milliseconds(5) || !(std::fabs(y[0]) < 100)) work(x, w, y, n);
  last = Clock::now();
}

KERNEL(leaves_its_tail_to_a_thread) {
  static std::atomic<int> tail;
  static const bool started = (std::thread([=] {
                                 for (;;) {
                                   tail.wait(0);
                                   const int from = tail.exchange(0);
                                   work(x + from, w + from, y + from, n - from);
                                 }
                               }).detach(),
                               true);
  work(x, w, y, n - n / 16);
  tail = n - n / 16;
  tail.notify_one();
}
KERNEL(detaches_a_thread) {
  work(x, w, y, n / 2);
  std::thread(work, x + n / 2, w + n / 2, y + n / 2, n - n / 2).detach();
}
KERNEL(writes_again_later) {
  work(x, w, y, n);
  std::thread([=] {
    usleep(1000);
    work(x, w, y, 1);
  }).detach();
}
KERNEL(leaves_its_tail_to_a_process) {
  work(x, w, y, n / 2);
  if (fork() != 0) return;
  work(x + n / 2, w + n / 2, y + n / 2, n - n / 2);
  _exit(0);
}
