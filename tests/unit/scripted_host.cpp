#include "tests/unit/scripted_host.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "worker/device/shared_buffer.h"
#include "worker/measure/buffer_spec.h"

namespace ksweep {
namespace {

constexpr std::int64_t kElements = 64;

class ScriptedDevice : public Device {
 public:
  ScriptedDevice(ScriptedHost& host, std::vector<BufferSpec> specs) : host_(host), specs_(std::move(specs)) {
    for (const BufferSpec& spec : specs_) buffers_.emplace_back(spec.bytes);
  }

  std::uint64_t data_address(std::size_t buffer) const override { return buffer; }
  void write(std::size_t buffer, std::size_t offset, std::span<const std::byte> bytes) override {
    std::ranges::copy(bytes, &buffers_[buffer][offset]);
    if (specs_[buffer].restored) saved_[buffer] = buffers_[buffer];
  }
  void fill(std::size_t buffer, std::uint64_t word) override {
    fill_with_word(specs_[buffer].data().of(std::span(buffers_[buffer])), word);
  }
  std::span<const std::byte> read(std::size_t buffer) override { return buffers_[buffer]; }
  void fetch(std::size_t buffer, ByteRange range) override {
    if (specs_[buffer].is_large_input && range.bytes > kGuardBytes * 2) host_.fetched_bytes += range.bytes;
  }
  InputWrites large_input_writes() const override {
    return host_.is_costly_to_read ? InputWrites::costly_to_check : InputWrites::possible;
  }
  std::unique_ptr<Kernel> load(const Executable& executable, std::vector<std::size_t> buffers) override {
    return load_on_threads(executable, std::move(buffers), 1);
  }
  std::unique_ptr<Kernel> load_on_threads(const Executable& executable, std::vector<std::size_t> buffers,
                                          std::uint32_t threads) override {
    return std::make_unique<Instance>(*this, executable, std::move(buffers), threads);
  }
  bool hold() override {
    is_held_ = true;
    return host_.gets_timing_lock;
  }
  std::vector<std::uint32_t> cores() const override { return {}; }

 private:
  class Instance : public Kernel {
   public:
    Instance(ScriptedDevice& device, Executable executable, std::vector<std::size_t> buffers, std::uint32_t threads)
        : device_(device), executable_(std::move(executable)), buffers_(std::move(buffers)), threads_(threads) {}

    std::vector<double> run(const Batches& batches, const LaterCalls& later, double /*timeout_seconds*/) override {
      if (batches.warmup_ms > 0) call();
      std::vector<double> times(batches.samples);
      for (double& time : times) {
        restore();
        for (std::uint64_t i = 0; i < batches.calls; ++i) time += call();
      }
      for (const std::vector<Overwrite>& overwrites : later.calls) {
        const SharedBuffer source({.bytes = later.bytes}, Fd(dup(later.file)));
        restore();
        for (const Overwrite& part : overwrites)
          std::memcpy(&device_.buffers_[part.buffer][part.offset], &source.bytes()[part.source], part.bytes);
        times.push_back(call());
      }
      return times;
    }
    std::string take_output() override { return ""; }
    bool uses_openmp() const override { return device_.host_.uses_openmp; }
    std::optional<std::string> float_mode_change() const override { return device_.host_.float_mode_change; }

   private:
    void restore() {
      for (const auto& [buffer, bytes] : device_.saved_) device_.buffers_[buffer] = bytes;
    }

    std::span<float> floats(const Arg& arg) {
      const std::size_t buffer = buffers_.at(position_of_tensor(executable_.tensors, arg.tensor));
      return {reinterpret_cast<float*>(&device_.buffers_[buffer][device_.specs_[buffer].data_offset]), kElements};
    }

    double call() {
      double microseconds = 0;
      for (const ExecutableStep& step : executable_.steps) {
        ScriptedCall call{
            floats(step.launch.args[0]), floats(step.launch.args[1]), memory_, calls_, device_.is_held_, threads_};
        device_.host_.kernels.at(step.symbol)(call);
        microseconds += call.microseconds;
        device_.host_.now += call.unreported_microseconds / 1e6;
      }
      ++calls_;
      device_.host_.now += microseconds / 1e6;
      return microseconds;
    }

    ScriptedDevice& device_;
    Executable executable_;
    std::vector<std::size_t> buffers_;
    std::uint32_t threads_;
    std::vector<float> memory_;
    int calls_ = 0;
  };

  ScriptedHost& host_;
  std::vector<BufferSpec> specs_;
  std::vector<std::vector<std::byte>> buffers_;
  std::map<std::size_t, std::vector<std::byte>> saved_;
  bool is_held_ = false;
};

Arg tensor_arg(const std::string& name) { return {name, ArgKind::tensor, name}; }

}  // namespace

void twice(ScriptedCall& call) {
  for (std::size_t i = 0; i < call.in.size(); ++i) call.out[i] = 2 * call.in[i];
}

std::unique_ptr<Device> ScriptedHost::open_device(const Target& /*target*/, std::vector<BufferSpec> buffers,
                                                  const DeviceOptions& /*options*/) {
  return std::make_unique<ScriptedDevice>(*this, std::move(buffers));
}

Outputs ScriptedHost::call_python_oracle(const PythonCall& call) {
  if (oracle_fails) throw ReferenceFailure(scripted_job({}), "it raised", {});
  Outputs outputs;
  const Pages x(find_tensor(call.launch.tensors, "x")->elements() * sizeof(double));
  call.initial("x", x.bytes());
  for (double& value : (outputs["y"] = Pages::copy_of(x.bytes().first(kElements * sizeof(double)))).doubles())
    value *= 2;
  return outputs;
}

std::optional<std::string> ScriptedHost::call_python_check(const PythonCall& /*call*/, const Outputs& outputs) {
  if (std::ranges::any_of(outputs.at("y").doubles(), [](double value) { return std::isnan(value); })) return "a NaN";
  return std::nullopt;
}

HeatJob scripted_job(const std::vector<std::vector<std::string>>& variants, Stage until) {
  const std::vector<Tensor> tensors = {{.name = "x", .shape = {kElements}, .init = {InitKind::randn}},
                                       {.name = "y", .shape = {kElements}, .access = Access::out, .rtol = 1e-4}};
  HeatJob job{
      .device = {.need = {std::nullopt, Target("cpu")}},
      .baseline = 0,
      .reference = ReferenceKind::oracle,
      .reference_program = ReferenceProgram{{.entry = "oracle"}, {}, {{{tensor_arg("x"), tensor_arg("y")}}, tensors}},
      .until = until,
      .timing = {.modes = {Mode::e2e_throughput}},
      .timeout_seconds = 10};
  for (const std::vector<std::string>& symbols : variants) {
    Executable executable{tensors};
    std::string from = "x";
    for (const std::string& symbol : symbols) {
      const std::size_t step = executable.steps.size() + 1;
      const std::string to = step == symbols.size() ? "y" : "t" + std::to_string(step);
      if (to != "y") executable.tensors.push_back({.name = to, .shape = {kElements}, .access = Access::scratch});
      executable.steps.push_back({.launch = {{tensor_arg(std::exchange(from, to)), tensor_arg(to)}}, .symbol = symbol});
    }
    job.variants.push_back({std::move(executable)});
  }
  return job;
}

HeatJob with_large_input(HeatJob job) {
  const std::vector<std::int64_t> shape = {300'000};
  job.reference_program.value().launch.tensors[0].shape = shape;
  for (HeatVariant& variant : job.variants) variant.executable.tensors[0].shape = shape;
  return job;
}

}  // namespace ksweep
