#include "worker/backends/kernel_process.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/single_threaded.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <random>
#include <thread>

#include "common/base/descriptors.h"
#include "common/base/process.h"
#include "common/codec/stored_json.h"
#include "worker/backends/call_loop.h"
#include "worker/backends/mapping.h"
#include "worker/device/shared_buffer.h"
#include "worker/host/environment.h"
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

Mapping* mapping_of_process = nullptr;

void record_faults(Mapping& mapping) {
  mapping_of_process = &mapping;
  static std::array<char, 65536> handler_stack;
  const stack_t stack{.ss_sp = handler_stack.data(), .ss_flags = 0, .ss_size = handler_stack.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  action.sa_sigaction = [](int signal, siginfo_t* info, void* /*context*/) {
    const auto address = reinterpret_cast<std::uintptr_t>(info->si_addr);
    if (mapping_of_process->lets_write_through(address)) return;
    *mapping_of_process->arena().fault_address() = address;
    std::signal(signal, SIG_DFL);
    raise(signal);
  };
  sigaction(SIGSEGV, &action, nullptr);
}

// OpenMP reads its settings when the kernel's object brings it into the process.
void set_threads(const KernelProcessSetup& setup) {
  pin_to(setup.cores);
  // A thread that the kernel wakes must not take the core from it, or work left to that thread could end in time.
  const sched_param priority{};
  sched_setscheduler(0, SCHED_BATCH, &priority);
  setenv("OMP_NUM_THREADS", std::to_string(setup.threads).c_str(), 1);
  setenv("OMP_DYNAMIC", "false", 1);
  if (setup.cores.empty()) return;
  setenv("OMP_PROC_BIND", "close", 1);
  setenv("OMP_PLACES", fmt::format("{{{}}}", fmt::join(setup.cores, "},{")).c_str(), 1);
}

// A branch predictor can settle on a fast or a slow way through a loop, and stay with it for many visits. Linux clears
// it on leaving a thread that has asked for this protection, so a kernel process has it between its visits, each of
// which then starts afresh. A host without it refuses, and nothing changes.
void forget_branches_when_idle(bool forget) {
  prctl(PR_SET_SPECULATION_CTRL, PR_SPEC_INDIRECT_BRANCH, forget ? PR_SPEC_DISABLE : PR_SPEC_ENABLE, 0, 0);
}

// Forks would all load their code at one address, and replicas would share whatever that address costs.
void shift_later_mappings() {
  for (unsigned pages = std::random_device()() % 256; pages > 0; --pages)
    std::ignore = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

void* open_library(const fs::path& object) { return dlopen(object.c_str(), RTLD_NOW | RTLD_LOCAL); }

bool has_forked = false;

class LoadedVariant {
 public:
  LoadedVariant(const KernelProcessSetup& setup, Mapping& mapping)
      : setup_(setup), arena_(mapping.arena()), mapping_(mapping) {}

  // False if it failed, and dlerror() says why.
  bool load() {
    state_.at_start = FloatMode::current();
    void* loop = open_library(setup_.call_loop);
    if (loop == nullptr) return false;
    loop_ = reinterpret_cast<CallLoop>(dlsym(loop, kCallLoopSymbol));
    for (const auto& step : setup_.steps) {
      functions_.push_back(std::visit([this](const auto& kind) { return bind(kind); }, step));
      if (functions_.back() == nullptr) return false;
    }
    state_.after_loading = FloatMode::current();
    return true;
  }

  std::string answer(const Batches& batches, const LaterCalls& later) {
    std::optional<SharedBuffer> source;
    if (!later.calls.empty()) source.emplace(BufferSpec{.bytes = later.bytes}, take_descriptor(later.file));
    std::vector<std::int64_t> times(batches.samples);
    times.reserve(times.size() + later.calls.size());
    mapping_.set(Mapping::State::guarded);
    for (const auto start = Clock::now(); 1e3 * seconds_since(start) < batches.warmup_ms;)
      time_calls(batches.calls, batches.cache);
    for (std::int64_t& time : times) time = time_calls(batches.calls, batches.cache);
    for (const std::vector<Overwrite>& overwrites : later.calls)
      times.push_back(time_calls(1, batches.cache, overwrites, source->bytes()));
    if (has_forked || has_threads()) close_buffers(batches.linger_ms);
    mapping_.drop_own_pages();
    state_.after_calls = FloatMode::current();
    return std::string(reinterpret_cast<const char*>(&state_), sizeof state_)
        .append(reinterpret_cast<const char*>(times.data()), times.size() * sizeof times[0]);
  }

 private:
  // Both append the step's arguments to the slots, and return its function.
  void* bind(const CpuLaunch& launch) {
    void* library = open_library(launch.object);
    if (library == nullptr) return nullptr;
    state_.uses_openmp |= dlsym(library, "omp_get_max_threads") != nullptr;
    slots_.insert(slots_.end(), launch.slots.begin(), launch.slots.end());
    return dlsym(library, launch.symbol.c_str());
  }

  void* bind(const CpuTransfer& transfer) {
    slots_.push_back(reinterpret_cast<std::uintptr_t>(&transfer));
    return reinterpret_cast<void*>(+[](void* slot) {
      const auto& [bound, source, destination] = *static_cast<const CpuTransfer*>(slot);
      run_transfer(bound, source, destination);
    });
  }

  std::int64_t time_calls(std::uint64_t calls, Cache cache, std::span<const Overwrite> overwrites = {},
                          std::span<const std::byte> source = {}) const {
    for (const std::size_t buffer : setup_.buffers) arena_.restore(buffer);
    for (const Overwrite& part : overwrites) mapping_.overwrite(part, source.subspan(part.source, part.bytes));
    for (const std::size_t buffer : setup_.buffers) {
      if (cache != Cache::cold) break;
      for (const ByteRange& range : arena_.spec(buffer).ranges) evict(range.of(arena_.bytes(buffer)));
    }
    const auto start = Clock::now();
    loop_(functions_.data(), slots_.data(), calls);
    return std::chrono::nanoseconds(Clock::now() - start).count();
  }

  // If the runner has ever had threads, its forks count as having them, so Linux is asked: the folder of a process's
  // threads has a link for each, and two more.
  bool has_threads() const {
    if (!inherited_threads_flag_) return __libc_single_threaded == 0;
    struct stat folder{};
    return fstat(threads_folder_.get(), &folder) != 0 || folder.st_nlink != 3;
  }

  // The outputs must be checked as they were when the call returned. From here on another thread faults on the tensors,
  // and a child process is stopped.
  void close_buffers(double linger_ms) {
    if (getpid() != self_) _exit(0);
    if (has_forked) {
      std::signal(SIGTSTP, SIG_IGN);
      kill(0, SIGTSTP);
      std::signal(SIGTSTP, SIG_DFL);
    }
    mapping_.set(Mapping::State::closed);
    std::this_thread::sleep_for(std::chrono::duration<double, std::milli>(linger_ms));
  }

  const KernelProcessSetup& setup_;
  const CpuArena& arena_;
  Mapping& mapping_;
  pid_t self_ = getpid();
  bool inherited_threads_flag_ = __libc_single_threaded == 0;
  Fd threads_folder_{open("/proc/self/task", O_RDONLY | O_CLOEXEC)};
  CallLoop loop_ = nullptr;
  std::vector<void*> functions_;
  std::vector<std::uint64_t> slots_;
  KernelProcessState state_;
};

}  // namespace

void serve_kernel_process(const KernelProcessSetup& setup, const CpuArena& arena) {
  std::ofstream("/proc/self/oom_score_adj") << 1000;
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  Mapping mapping(arena, setup.buffers);
  record_faults(mapping);
  adopt_environment(setup.environment);
  set_threads(setup);
  pthread_atfork([] { has_forked = true; }, nullptr, nullptr);
  for (const std::size_t buffer : setup.buffers) {
    if (const auto saved = arena.saved(buffer); !saved.empty()) mprotect(saved.data(), saved.size(), PROT_READ);
    // A fork has none of the shared pages mapped, and a fault for each takes six times as long as this.
    if (arena.spec(buffer).is_uniform)
      madvise(arena.bytes(buffer).data(), arena.spec(buffer).bytes, MADV_POPULATE_READ);
  }
  shift_later_mappings();
  LoadedVariant variant(setup, mapping);
  if (!variant.load()) {
    const char* reason = dlerror();
    write_frame(kChannelFd, reason != nullptr ? reason : "the entry is null");
    return;
  }
  write_frame(kChannelFd, "");

  while (const auto request = read_frame(kChannelFd)) {
    forget_branches_when_idle(false);
    Batches batches;
    std::memcpy(&batches, request->data(), sizeof batches);
    const std::string_view later = std::string_view(*request).substr(sizeof batches);
    const std::string answer =
        variant.answer(batches, later.empty() ? LaterCalls() : from_json_text<LaterCalls>(later));
    std::fflush(nullptr);
    forget_branches_when_idle(true);
    write_frame(kChannelFd, answer);
  }
}

}  // namespace ksweep
