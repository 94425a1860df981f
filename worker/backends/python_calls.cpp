// worker/python/python_call.py is the other side.
#include "worker/backends/python_calls.h"

#include <cmath>
#include <csignal>

#include "common/base/text.h"
#include "common/codec/stored_json.h"
#include "worker/compile/python.h"
#include "worker/compile/python_compiler.h"
#include "worker/device/parallel.h"
#include "worker/device/shared_buffer.h"
#include "worker/host/environment.h"
#include "worker/host/torch_process.h"

namespace ksweep {
namespace {

// A process that has imported a source. On the host each instance is a fork of it. A GPU's context does not survive a
// fork, so there the instances share the process, and each imports the source's own files anew.
struct ImportedSource {
  ImportedSource(JobContext& shared, const Digest& manifest)
      : context(shared.apart()), files(manifest, context->blobs(), context->scratch()), process(*context) {}

  std::shared_ptr<JobContext> context;
  SourceTree files;
  TorchProcess process;
  std::set<std::uint64_t> instances;  // that the process itself holds
};

struct CallOutcome {
  std::optional<Failure> failure;
  std::vector<double> samples_us;
  bool changed_input = false;
};

// The function's own code could have written the reply.
CallOutcome outcome_of(const Helper::Reply& reply, std::size_t samples) {
  if (!reply.error.empty()) return {Failure{status_of(reply, Status::crashed), reply.error}};
  try {
    if (reply.value.contains("status")) return {from_json<Failure>(reply.value)};
    CallOutcome outcome{
        {}, from_json<std::vector<double>>(reply.value.at("samples_us")), reply.value.at("changed_input")};
    const auto is_time = [](double sample) { return sample > 0 && std::isfinite(sample); };
    if (outcome.samples_us.size() == samples && std::ranges::all_of(outcome.samples_us, is_time)) return outcome;
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it fails as below
  }
  return {Failure{Status::crashed, "it wrote to a file descriptor that it did not open, or changed ksweep's timer"}};
}

class WithPythonCalls : public Device {
 public:
  WithPythonCalls(JobContext& context, Target target, std::unique_ptr<Device> device, std::vector<BufferSpec> specs,
                  std::uint32_t threads)
      : context_(context),
        target_(std::move(target)),
        device_(std::move(device)),
        versions_(specs.size()),
        threads_(threads) {
    for (BufferSpec& spec : specs) copies_.emplace_back(std::move(spec), /*small_pages=*/true);
  }

  std::uint64_t data_address(std::size_t buffer) const override { return device_->data_address(buffer); }
  std::span<std::byte> image_memory(std::size_t buffer) override { return device_->image_memory(buffer); }

  void write(std::size_t buffer, std::size_t offset, std::span<const std::byte> bytes) override {
    device_->write(buffer, offset, bytes);
    copy_bytes(bytes, copies_.at(buffer).bytes().data() + offset);
    ++versions_[buffer];
  }

  void fill(std::size_t buffer, std::uint64_t word) override { fills_[buffer] = word; }

  // These five are about the side that has run last.
  std::span<const std::byte> read(std::size_t buffer) override {
    return python_ran_last_ ? copies_.at(buffer).bytes() : device_->read(buffer);
  }
  void fetch(std::size_t buffer, ByteRange range) override {
    if (!python_ran_last_) device_->fetch(buffer, range);
  }
  bool has_image(std::size_t buffer, ByteRange range) override {
    return !python_ran_last_ && device_->has_image(buffer, range);
  }
  std::optional<std::uint64_t> fingerprint(std::size_t buffer, ByteRange range) override {
    return python_ran_last_ ? std::nullopt : device_->fingerprint(buffer, range);
  }
  InputWrites large_input_writes() const override {
    return python_ran_last_ ? python_writes_ : device_->large_input_writes();
  }

  std::unique_ptr<Kernel> load(const Executable& executable, std::vector<std::size_t> buffers) override {
    if (executable.runs_in_python()) return std::make_unique<PythonKernel>(*this, executable, std::move(buffers));
    return std::make_unique<NativeKernel>(*this, device_->load(executable, std::move(buffers)));
  }

  std::unique_ptr<Kernel> load_on_threads(const Executable& executable, std::vector<std::size_t> buffers,
                                          std::uint32_t threads) override {
    return std::make_unique<NativeKernel>(*this, device_->load_on_threads(executable, std::move(buffers), threads));
  }

  bool hold() override { return device_->hold(); }
  std::vector<std::uint32_t> cores() const override { return device_->cores(); }
  void identify(HeatEvidence& evidence) const override { device_->identify(evidence); }

  void note_stray_writes() override {
    if (!python_ran_last_) return device_->note_stray_writes();
    for (auto& [key, source] : sources_) {
      if (is_gpu()) source.process.stop();
    }
  }

  std::optional<Conditions> conditions() const override {
    std::optional<Conditions> found = python_ran_last_ ? std::nullopt : device_->conditions();
    for (const auto& [key, source] : sources_) {
      if (found && found->foreign_processes > 0 && source.process.is_running()) --found->foreign_processes;
    }
    return found;
  }

 private:
  class NativeKernel : public Kernel {
   public:
    NativeKernel(WithPythonCalls& owner, std::unique_ptr<Kernel> kernel) : owner_(owner), kernel_(std::move(kernel)) {}

    std::vector<double> run(const Batches& batches, const LaterCalls& later, double timeout_seconds) override {
      owner_.begin_run(/*in_python=*/false);
      return kernel_->run(batches, later, timeout_seconds);
    }

    std::string take_output() override { return kernel_->take_output(); }
    bool was_reset() const override { return kernel_->was_reset(); }
    std::optional<std::string> float_mode_change() const override { return kernel_->float_mode_change(); }
    bool uses_openmp() const override { return kernel_->uses_openmp(); }

   private:
    WithPythonCalls& owner_;
    std::unique_ptr<Kernel> kernel_;
  };

  class PythonKernel : public Kernel {
   public:
    PythonKernel(WithPythonCalls& owner, const Executable& executable, std::vector<std::size_t> buffers)
        : owner_(owner),
          buffers_(std::move(buffers)),
          instance_(++owner.instances_),
          request_(owner.request_for(executable, buffers_)),
          source_(owner.source_for(request_, executable.steps[0].toolchain)),
          fork_(*source_.context, &source_.process) {}

    // On the host, large inputs are read-only, so that they need not be compared after each run. A function that faults
    // gets another try on writable ones, which shows whether a write to them was the cause.
    std::vector<double> run(const Batches& batches, const LaterCalls& later, double timeout_seconds) override {
      owner_.begin_run(/*in_python=*/true);
      const auto is_large = [&](std::size_t buffer) { return owner_.copies_[buffer].spec().is_large_input; };
      const bool may_retry = !owner_.is_gpu() && !is_writable_ && std::ranges::any_of(buffers_, is_large);
      SavedData saved;
      for (const std::size_t buffer : buffers_) {
        if (may_retry) saved.add(owner_.copies_[buffer]);
      }
      Helper::Reply reply = attempt(batches, later, timeout_seconds);
      if (may_retry && reply.signal == SIGSEGV) {
        saved.restore();
        is_writable_ = true;
        reply = attempt(batches, later, timeout_seconds);
      }
      if (reply.timed_out)
        throw KernelFailure(Status::timed_out, fmt::format("it did not return within {:.3g} s", timeout_seconds));
      CallOutcome outcome = outcome_of(reply, batches.samples + later.calls.size());
      if (outcome.failure) {
        if (owner_.is_gpu()) source_.process.stop();
        throw KernelFailure(outcome.failure->status, one_line(outcome.failure->reason));
      }
      // Confined code is not taken at its word.
      const bool may_have_written = is_writable_ || outcome.changed_input || source_.context->is_confined();
      owner_.python_writes_ = may_have_written ? InputWrites::possible : InputWrites::none;
      return std::move(outcome.samples_us);
    }

    std::string take_output() override { return std::exchange(output_, {}); }
    bool was_reset() const override {
      return owner_.is_gpu() && !(source_.process.is_running() && source_.instances.contains(instance_));
    }

   private:
    Helper::Reply call(TorchProcess& process, const std::string& function, const Json& arguments,
                       double timeout_seconds, std::span<const int> files = {}) {
      Helper::Reply reply = process.call("python_call." + function, arguments, timeout_seconds, /*freeze=*/true, files);
      if (output_.size() < Process::kOutputLimit) output_ += reply.log;
      return reply;
    }

    Helper::Reply attempt(const Batches& batches, const LaterCalls& later, double timeout_seconds) {
      if (!source_.process.is_running()) {
        source_.instances.clear();
        if (Helper::Reply reply = call(source_.process, "prepare", request_, timeout_seconds); !reply.error.empty()) {
          source_.process.stop();
          return reply;
        }
      }
      Json run = {{"instance", instance_},
                  {"batches", to_json(batches)},
                  {"later", to_json(later)},
                  {"versions", owner_.versions_},
                  {"is_writable", is_writable_}};
      std::vector<int> files = later.files();
      if (owner_.is_gpu() ? source_.instances.insert(instance_).second : !fork_.is_running()) {
        run["load"] = request_;
        for (const std::size_t buffer : buffers_) files.push_back(owner_.copies_[buffer].file());
      }
      return call(owner_.is_gpu() ? source_.process : fork_, "run", run, timeout_seconds, files);
    }

    WithPythonCalls& owner_;
    std::vector<std::size_t> buffers_;
    std::uint64_t instance_;
    Json request_;
    ImportedSource& source_;
    TorchProcess fork_;
    bool is_writable_ = false;
    std::string output_;
  };

  bool is_gpu() const { return !target_.is_cpu() && !target_.is_interpreter(); }

  void begin_run(bool in_python) {
    python_ran_last_ = in_python;
    python_writes_ = InputWrites::possible;
    for (const auto& [buffer, word] : std::exchange(fills_, {})) {
      in_python ? fill_with_word(copies_[buffer].spec().data().of(copies_[buffer].bytes()), word)
                : device_->fill(buffer, word);
    }
  }

  Json request_for(const Executable& executable, const std::vector<std::size_t>& buffers) {
    const PythonObject object = unpack_python_object(executable.steps[0].object, context_.blobs());
    Json listed = Json::array();
    for (const std::size_t buffer : buffers) {
      Json& item = listed.emplace_back(to_json(copies_[buffer].spec()));
      item.update({{"number", buffer}, {"file", copies_[buffer].file()}});
    }
    return {{"manifest", to_json(object.manifest)},
            {"entry", object.entry},
            {"settings", parse_json_text(object.settings)},
            {"launch", to_json(LaunchWithTensors{executable.steps[0].launch, executable.tensors})},
            {"buffers", std::move(listed)},
            {"target", target_.architecture()},
            {"threads", threads_},
            {"cores", cores().empty() ? context_.cores() : cores()},
            {"ordinal", device_->ordinal()},
            {"environment", is_gpu() ? gpu_environment() : Environment()}};
  }

  // Also tells the request where the source's files are.
  ImportedSource& source_for(Json& request, const std::string& toolchain) {
    const auto manifest = from_json<Digest>(request.at("manifest"));
    const Json& settings = request.at("settings");
    ImportedSource& source =
        sources_
            .try_emplace({manifest, dump(settings.at("gpu")) + dump(settings.value("needs_gpu", Json())) + toolchain},
                         context_.with_toolchain(toolchain), manifest)
            .first->second;
    request.update({{"directory", source.files.directory().native()}, {"file", source.files.main_file()}});
    return source;
  }

  JobContext& context_;
  Target target_;
  std::unique_ptr<Device> device_;
  std::vector<SharedBuffer> copies_;
  std::vector<std::uint64_t> versions_;  // of the copies; a GPU gets a large input again only if this has changed
  std::map<std::size_t, std::uint64_t> fills_;                        // for the next run
  std::map<std::pair<Digest, std::string>, ImportedSource> sources_;  // by manifest, stand-in GPU and toolchain
  std::uint32_t threads_;
  std::uint64_t instances_ = 0;
  bool python_ran_last_ = false;
  InputWrites python_writes_ = InputWrites::possible;
};

}  // namespace

std::unique_ptr<Device> with_python_calls(JobContext& context, const Target& target, std::unique_ptr<Device> device,
                                          std::vector<BufferSpec> buffers, std::uint32_t threads) {
  return std::make_unique<WithPythonCalls>(context, target, std::move(device), std::move(buffers), threads);
}

}  // namespace ksweep
