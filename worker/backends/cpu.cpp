#include "worker/backends/cpu.h"

#include <sched.h>

#include <algorithm>

#include "common/base/key.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/codec/stored_json.h"
#include "worker/backends/call_loop.h"
#include "worker/backends/kernel_process.h"
#include "worker/compile/host_cxx.h"
#include "worker/device/parallel.h"
#include "worker/host/environment.h"
#include "worker/host/machine.h"

namespace ksweep {
namespace {

// A kernel process runs only between a request and its answer. The rest of the time it is stopped, so that threads that
// it left spinning can neither disturb another kernel's time nor go on writing while its output is checked.
class CpuKernel : public Kernel {
 public:
  CpuKernel(KernelProcessSetup setup, const CpuArena& arena, const fs::path& directory, std::shared_ptr<JobContext> own)
      : arena_(arena), context_(std::move(own)) {
    context_->let_read({setup.call_loop});
    for (const auto& step : setup.steps) {
      if (const auto* launch = std::get_if<CpuLaunch>(&step)) context_->let_read({launch->object});
    }
    options_ =
        context_->for_users_code({.body = [setup = std::move(setup), &arena] { serve_kernel_process(setup, arena); },
                                  .directory = context_->is_confined() ? context_->scratch() : directory,
                                  .memory_limit = context_->settings().memory_limit,
                                  .takes_files = true});
  }

  std::vector<double> run(const Batches& batches, const LaterCalls& later, double timeout_seconds) override {
    *arena_.fault_address() = 0;
    *arena_.wrote_to_input() = 0;
    if (!process_) {
      arena_.let_forks_inherit(true);
      process_.emplace(options_);
      arena_.let_forks_inherit(false);
      const std::string problem = answer(*process_, timeout_seconds, " while loading");
      if (!problem.empty()) throw KernelFailure(Status::launch_error, "cannot load the kernel: " + one_line(problem));
    }
    Process& process = *process_;
    process.share(later.files());
    process.send(std::string(reinterpret_cast<const char*>(&batches), sizeof batches) +
                 (later.calls.empty() ? "" : json_text(later)));
    process.thaw();
    const std::string frame = answer(process, timeout_seconds, "");
    process.freeze();
    blame_late_access();
    std::vector<std::int64_t> nanoseconds(batches.samples + later.calls.size());
    if (frame.size() != sizeof state_ + nanoseconds.size() * sizeof nanoseconds[0]) {
      throw KernelFailure(Status::crashed, "the kernel wrote to a file descriptor that it did not open");
    }
    std::memcpy(&state_, frame.data(), sizeof state_);
    std::memcpy(nanoseconds.data(), &frame[sizeof state_], frame.size() - sizeof state_);
    std::vector<double> microseconds;
    microseconds.reserve(nanoseconds.size());
    for (const std::int64_t time : nanoseconds)
      microseconds.push_back(static_cast<double>(std::max<std::int64_t>(time, 1)) / 1e3);
    return microseconds;
  }

  std::string take_output() override { return process_ ? process_->take_output() : ""; }

  bool uses_openmp() const override { return state_.uses_openmp; }

  std::optional<std::string> float_mode_change() const override {
    if (state_.after_calls == state_.at_start) return std::nullopt;
    return fmt::format("{} the floating-point mode of its caller: {}",
                       state_.after_calls == state_.after_loading
                           ? "loading it, as with g++ 12 and -ffast-math, changes"
                           : "it changes",
                       describe_change(state_.at_start, state_.after_calls));
  }

 private:
  // A buffer's own addresses fault only after the last call has returned.
  void blame_late_access() const {
    if (const BufferSpec* buffer = arena_.owner_of(*arena_.fault_address())) {
      throw KernelFailure(
          Status::wrong_output,
          fmt::format("its work outlives the call: a thread touched `{}` after the call had returned", buffer->name));
    }
  }

  std::string answer(Process& process, double timeout_seconds, std::string_view when) {
    if (auto frame = process.receive(timeout_seconds)) return std::move(*frame);
    if (process.timed_out()) {
      throw KernelFailure(Status::timed_out, fmt::format("it did not return within {:.3g} s{}", timeout_seconds, when));
    }
    blame_late_access();
    if (const auto place = arena_.describe(*arena_.fault_address())) {
      throw KernelFailure(Status::out_of_bounds, "it touched memory " + *place);
    }
    throw KernelFailure(Status::crashed, fmt::format("it {}{}", process.ending(), when));
  }

  const CpuArena& arena_;
  std::shared_ptr<JobContext> context_;
  ProcessOptions options_;
  std::optional<Process> process_;
  KernelProcessState state_;
};

std::vector<std::uint32_t> last_cores(const JobContext& context, std::uint32_t threads) {
  const auto& cores = context.cores();
  return {cores.end() - std::min<std::ptrdiff_t>(threads, std::ssize(cores)), cores.end()};
}

// One thread stays where the scheduler has put the runner, which is an idle core if there is one. Otherwise they are
// the last cores, which compiles keep off.
std::vector<std::uint32_t> choose_cores(const JobContext& context, std::uint32_t threads) {
  if (threads == 1 && !context.settings().compile_while_timing) return {static_cast<std::uint32_t>(sched_getcpu())};
  return last_cores(context, threads);
}

class CpuDevice : public Device {
 public:
  // A kernel that is timed gets ordinary pages, as it would from malloc.
  CpuDevice(JobContext& context, std::vector<BufferSpec> buffers, const DeviceOptions& options)
      : context_(context),
        arena_(std::move(buffers), /*huge_pages=*/!options.timed),
        directory_(context.scratch()),
        threads_(options.threads) {
    if (options.timed) cores_ = choose_cores(context, threads_);
  }
  ~CpuDevice() override { pin_to(runner_cores_); }

  std::uint64_t data_address(std::size_t buffer) const override {
    return reinterpret_cast<std::uintptr_t>(arena_.data(buffer).data());
  }

  std::span<std::byte> image_memory(std::size_t buffer) override { return arena_.image(buffer); }

  void write(std::size_t buffer, std::size_t offset, std::span<const std::byte> bytes) override {
    if (arena_.spec(buffer).is_large_input) return;
    copy_bytes(bytes, arena_.bytes(buffer).data() + offset);
    if (arena_.spec(buffer).restored) copy_bytes(bytes, arena_.saved(buffer).data() + offset);
  }

  void fill(std::size_t buffer, std::uint64_t word) override { fill_with_word(arena_.data(buffer), word); }

  InputWrites large_input_writes() const override {
    return *arena_.wrote_to_input() != 0 ? InputWrites::possible : InputWrites::none;
  }

  std::span<const std::byte> read(std::size_t buffer) override {
    const bool is_copied = arena_.spec(buffer).is_large_input && *arena_.wrote_to_input() != 0;
    return is_copied ? arena_.written_copy(buffer) : arena_.bytes(buffer);
  }

  std::unique_ptr<Kernel> load(const Executable& executable, std::vector<std::size_t> buffers) override {
    return load_on(executable, std::move(buffers), threads_, cores_);
  }

  std::unique_ptr<Kernel> load_on_threads(const Executable& executable, std::vector<std::size_t> buffers,
                                          std::uint32_t threads) override {
    return load_on(executable, std::move(buffers), threads, last_cores(context_, threads));
  }

  // The runner moves to the kernels' core, so that handing over costs no wake-up and leaves the data in its caches.
  bool hold() override {
    if (!context_.settings().compile_while_timing)
      context_.add_waiting(timing_lock_.emplace(TimingLock::For::timing).waited_seconds());
    runner_cores_ = allowed_cores();
    pin_to(std::span(cores_).first(1));
    return !timing_lock_ || timing_lock_->is_held();
  }

  std::vector<std::uint32_t> cores() const override { return cores_; }

 private:
  std::vector<std::uint64_t> slots_of(const Launch& launch, std::span<const Tensor> tensors,
                                      const std::vector<std::size_t>& buffers) const {
    std::vector<std::uint64_t> slots;
    for (const Arg& arg : launch.args) {
      if (arg.kind == ArgKind::constexpr_) continue;
      std::uint64_t& slot = slots.emplace_back(0);
      if (arg.kind == ArgKind::tensor) {
        slot = data_address(buffers.at(position_of_tensor(tensors, arg.tensor))) + offset_bytes(tensors, arg);
      } else if (arg.dtype) {
        store_value(*arg.dtype, arg.value, reinterpret_cast<std::byte*>(&slot));
      }
    }
    return slots;
  }

  std::unique_ptr<Kernel> load_on(const Executable& executable, std::vector<std::size_t> buffers, std::uint32_t threads,
                                  std::vector<std::uint32_t> cores) {
    KernelProcessSetup setup{.call_loop = call_loop_object(context_, executable),
                             .buffers = std::move(buffers),
                             .threads = threads,
                             .cores = std::move(cores),
                             .environment = user_environment()};
    for (const ExecutableStep& step : executable.steps) {
      if (step.kind == StepKind::launch) {
        setup.steps.emplace_back(CpuLaunch{context_.blobs().path(step.object), step.symbol,
                                           slots_of(step.launch, executable.tensors, setup.buffers)});
        continue;
      }
      Transfer transfer = transfer_of(step.kind, step.launch, executable.tensors);
      const std::byte* source = transfer.source ? arena_.data(setup.buffers.at(*transfer.source)).data() : nullptr;
      std::byte* destination = arena_.data(setup.buffers.at(transfer.destination)).data();
      setup.steps.emplace_back(CpuTransfer{std::move(transfer), source, destination});
    }
    return std::make_unique<CpuKernel>(std::move(setup), arena_, directory_.path(), context_.apart());
  }

  JobContext& context_;
  CpuArena arena_;
  TempDir directory_;
  std::uint32_t threads_;
  std::vector<std::uint32_t> cores_;
  std::vector<std::uint32_t> runner_cores_;
  std::optional<TimingLock> timing_lock_;
};

}  // namespace

Capability probe_cpu(JobContext& context) {
  const Toolchain for_call_loops = probe_cxx(context);
  return {.identity = key_of("cpu 1", cpu_model(), for_call_loops.instruction_set),
          .description = cpu_model(),
          .instruction_set = for_call_loops.instruction_set};
}

std::unique_ptr<Device> open_cpu(JobContext& context, std::vector<BufferSpec> buffers, const DeviceOptions& options) {
  return std::make_unique<CpuDevice>(context, std::move(buffers), options);
}

}  // namespace ksweep
