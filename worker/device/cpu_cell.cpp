#include "worker/device/cpu_cell.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <fstream>
#include <random>

#include "common/process.h"
#include "worker/device/call_loop.h"
#include "worker/host/machine.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace ksweep {
namespace {

constexpr std::size_t kCacheLine = 64;

#if defined(__x86_64__)
[[gnu::target("clflushopt")]] void evict(std::span<std::byte> bytes) {
  for (std::size_t i = 0; i < bytes.size(); i += kCacheLine) _mm_clflushopt(&bytes[i]);
  _mm_mfence();
}
#elif defined(__aarch64__)
void evict(std::span<std::byte> bytes) {
  for (std::size_t i = 0; i < bytes.size(); i += kCacheLine) asm volatile("dc civac, %0" ::"r"(&bytes[i]) : "memory");
  asm volatile("dsb ish" ::: "memory");
}
#endif

volatile std::uintptr_t* fault_address = nullptr;

void record_faults(const CpuArena& arena) {
  fault_address = arena.fault_address();
  static std::array<char, 65536> handler_stack;
  const stack_t stack{.ss_sp = handler_stack.data(), .ss_flags = 0, .ss_size = handler_stack.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESETHAND;
  action.sa_sigaction = [](int signal, siginfo_t* info, void* /*context*/) {
    *fault_address = reinterpret_cast<std::uintptr_t>(info->si_addr);
    raise(signal);
  };
  sigaction(SIGSEGV, &action, nullptr);
}

// OpenMP reads its settings when the kernel's object brings it into the process.
void set_threads(const CellSetup& setup) {
  pin_to(setup.cores);
  setenv("OMP_NUM_THREADS", std::to_string(setup.threads).c_str(), 1);
  setenv("OMP_DYNAMIC", "false", 1);
  if (setup.cores.empty()) return;
  setenv("OMP_PROC_BIND", "close", 1);
  setenv("OMP_PLACES", fmt::format("{{{}}}", fmt::join(setup.cores, "},{")).c_str(), 1);
}

// A branch predictor can settle on a fast or a slow way through a loop, and stay with it for many visits. Linux clears
// it on leaving a thread that has asked for this protection, so a cell has it between its visits, each of which then
// starts afresh. A host without it refuses, and nothing changes.
void forget_branches_when_idle(bool forget) {
  prctl(PR_SET_SPECULATION_CTRL, PR_SPEC_INDIRECT_BRANCH, forget ? PR_SPEC_DISABLE : PR_SPEC_ENABLE, 0, 0);
}

// Forks would all load their code at one address, and twins would share whatever that address costs.
void shift_later_mappings() {
  for (unsigned pages = std::random_device()() % 256; pages > 0; --pages)
    std::ignore = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

void* find_function(const fs::path& object, const char* symbol) {
  void* library = dlopen(object.c_str(), RTLD_NOW | RTLD_LOCAL);
  return library != nullptr ? dlsym(library, symbol) : nullptr;
}

}  // namespace

void serve_cell(const CellSetup& setup, const CpuArena& arena) {
  const pid_t self = getpid();
  std::ofstream("/proc/self/oom_score_adj") << 1000;
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  record_faults(arena);
  set_threads(setup);
  for (const std::size_t buffer : setup.buffers) {
    if (const auto saved = arena.saved(buffer); !saved.empty()) mprotect(saved.data(), saved.size(), PROT_READ);
  }
  shift_later_mappings();
  const auto loop = reinterpret_cast<CallLoop>(find_function(setup.call_loop, kCallLoopSymbol));
  void* kernel = loop != nullptr ? find_function(setup.object, setup.symbol.c_str()) : nullptr;
  if (kernel == nullptr) {
    const char* reason = dlerror();
    write_frame(kChannelFd, reason != nullptr ? reason : "the entry is null");
    return;
  }
  write_frame(kChannelFd, "");

  while (const auto request = read_frame(kChannelFd)) {
    forget_branches_when_idle(false);
    Batches batches;
    std::memcpy(&batches, request->data(), sizeof batches);
    const auto time_batch = [&] {
      for (const std::size_t buffer : setup.buffers) {
        std::ranges::copy(arena.saved(buffer), arena.data(buffer).begin());
        if (batches.cache == Cache::cold) evict(arena.data(buffer));
      }
      const auto start = Clock::now();
      loop(kernel, setup.slots.data(), batches.calls);
      return std::chrono::nanoseconds(Clock::now() - start).count();
    };
    std::vector<std::int64_t> samples(batches.samples);
    for (const auto start = Clock::now(); 1e3 * seconds_since(start) < batches.warmup_ms;) time_batch();
    for (std::int64_t& sample : samples) sample = time_batch();
    if (getpid() != self) return;  // the kernel forked
    std::fflush(nullptr);
    forget_branches_when_idle(true);
    write_frame(kChannelFd, {reinterpret_cast<const char*>(samples.data()), samples.size() * sizeof samples[0]});
  }
}

}  // namespace ksweep
