#include "worker/jobs/worker_heat_host.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/codec/stored_json.h"
#include "common/helper/helper.h"
#include "worker/backends/devices.h"
#include "worker/device/parallel.h"
#include "worker/device/shared_buffer.h"
#include "worker/host/source_tree.h"
#include "worker/host/torch_process.h"
#include "worker/jobs/init_function.h"
#include "worker/measure/wide_input.h"
#include "worker/sanitize/sanitizers.h"

namespace ksweep {
namespace {

void save_pages(const fs::path& path, const Pages& pages) {
  write_file(path, {reinterpret_cast<const char*>(pages.data()), pages.bytes().size()});
}

class WorkerHeatHost : public HeatHost {
 public:
  WorkerHeatHost(JobContext& context, const HeatJob& job)
      : context_(context),
        job_(job),
        of_reference_(context.apart()),
        torch_(*of_reference_),
        inputs_(context, job.reference_timeout_seconds) {
    if (has_python_reference()) of_reference_->expect_forks_of(has_torch_reference() ? "python" : tool());
  }
  WorkerHeatHost(const WorkerHeatHost&) = delete;
  ~WorkerHeatHost() override {
    if (has_python_reference() && !has_torch_reference()) python().stop();
  }

  std::unique_ptr<Device> open_device(const Target& target, std::vector<BufferSpec> buffers,
                                      const DeviceOptions& options) override {
    JobContext& own = *of_devices_.emplace_back(context_.apart());
    for (const HeatVariant& variant : job_.variants) {
      for (const ExecutableStep& step : variant.executable.steps) {
        if (step.object) own.let_read({context_.blobs().path(step.object)});
      }
    }
    return ksweep::open_device(own, target, std::move(buffers), options);
  }

  SanitizerResult sanitize(const SanitizerCall& call) override { return run_sanitizers(context_, job_, call); }

  double seconds() const override { return seconds_since(start_); }
  std::uint32_t cores() const override { return context_.cores().size(); }
  std::uint64_t memory_limit() const override { return context_.settings().memory_limit; }
  const BlobStore& blobs() const override { return context_.blobs(); }
  void generate_input(const Tensor& tensor, std::uint64_t seed, Draw draw, std::span<std::byte> dense) override {
    inputs_.make(tensor, seed, draw, dense);
  }
  void compute_input(const Tensor& tensor, const WriteElements& write, std::span<std::byte> dense) override {
    inputs_.compute(tensor, write, dense);
  }
  Digest store_log(std::string_view log) override { return context_.store_log(log); }

  Outputs call_python_oracle(const PythonCall& call) override {
    const TempDir files(of_reference_->scratch());
    call_python("oracle", call, files.path());
    Outputs outputs;
    for (const Tensor& tensor : call.launch.tensors) {
      if (!tensor.is_output()) continue;
      if (const auto shared = large_outputs_.find(tensor.name); shared != large_outputs_.end()) {
        outputs[tensor.name] = Pages(shared->second, shared->second->bytes());
        continue;
      }
      // Not by way of the heap, which kernel processes inherit.
      const std::size_t bytes = tensor.elements() * size_of(tensor.dtype);
      const Pages& values = outputs[tensor.name] = Pages(bytes);
      const Fd file = open_file(files.path() / tensor.name, O_RDONLY | O_CLOEXEC);
      if (fs::file_size(files.path() / tensor.name) != bytes ||
          std::cmp_not_equal(read(file.get(), values.data(), bytes), bytes))
        throw ReferenceFailure(job_, fmt::format("it changed the size of `{}`", tensor.name), {});
    }
    return outputs;
  }

  std::optional<std::string> call_python_check(const PythonCall& call, const Outputs& outputs) override {
    const TempDir files(of_reference_->scratch());
    for (const auto& [name, values] : outputs) save_pages(files.path() / (name + ".got"), values);
    const Json refusal = call_python("check", call, files.path());
    return refusal.is_null() ? std::nullopt : std::optional(one_line(from_json<std::string>(refusal)));
  }

  void record_reference_uses(HeatEvidence& evidence) override {
    if (!has_python_reference()) return;
    const Json found = call_reference("uses", {}, job_.reference_timeout_seconds).value;
    // What a process that died has used is unknown, and a hash that nothing has stands for that.
    evidence.reference_uses_sha256 = found.is_null() ? random_digest() : from_json<Digest>(found.at("sha256"));
    if (!found.is_null()) evidence.reference_uses = from_json<std::vector<std::string>>(found.at("uses"));
  }

 private:
  bool has_python_reference() const { return job_.reference_program && !job_.reference_program->object; }
  std::string tool() const { return std::string(name_of(job_.reference_program->program.language)); }
  Helper& python() { return of_reference_->python(tool()); }

  bool has_torch_reference() const { return traits_of(job_.reference_program->program.language).runs_in_own_dtypes; }

  Helper::Reply call_reference(const std::string& function, const Json& arguments, double timeout_seconds,
                               std::span<const int> files = {}) {
    return has_torch_reference()
               ? torch_.call("torch_oracle." + function, arguments, timeout_seconds, /*freeze=*/true, files)
               : python().call(function, arguments, timeout_seconds, files);
  }

  // The tensors come and go as files in that folder, except the large ones, which are shared.
  Json call_python(const std::string& function, const PythonCall& call, const fs::path& files) {
    Json shared_names = Json::object();
    std::vector<int> shared_files;
    for (const Tensor& tensor : call.launch.tensors) {
      const std::size_t bytes = tensor.elements() * size_of(tensor.dtype);
      if (const auto large = call.large_inputs.find(tensor.name); large != call.large_inputs.end()) {
        auto& [file, wide] = wide_inputs_[tensor.name];
        if (!file) file.emplace(BufferSpec{.bytes = bytes});
        wide.update(*large->second, file->bytes());
        shared_names[tensor.name] = shared_files.emplace_back(file->file());
      } else if (function == "oracle" && tensor.is_output() && bytes > kPieceBytes) {
        std::shared_ptr<SharedBuffer>& shared = large_outputs_[tensor.name];
        if (shared.use_count() != 1) shared = std::make_shared<SharedBuffer>(BufferSpec{.bytes = bytes});
        call.initial(tensor.name, shared->bytes());
        shared_names[tensor.name] = shared_files.emplace_back(shared->file());
      } else if (tensor.init.kind != InitKind::pointers) {
        const Pages wide(bytes);
        call.initial(tensor.name, wide.bytes());
        save_pages(files / tensor.name, wide);
      }
    }
    const Program& program = job_.reference_program.value().program;
    const SourceTree sources(program.manifest, context_.blobs(), of_reference_->scratch());
    const auto reply =
        call_reference(function,
                       {{"directory", sources.directory().native()},
                        {"file", sources.main_file()},
                        {"entry", program.entry},
                        {"launch", to_json(call.launch)},
                        {"own_dtypes", call.in_own_dtypes ? to_json(job_.reference_program->launch.tensors) : Json()},
                        {"arrays", files.native()},
                        {"shared", shared_names}},
                       call.timeout_seconds, shared_files);
    if (!reply.error.empty()) throw ReferenceFailure(job_, reply.error, store_log(reply.log));
    return reply.value;
  }

  JobContext& context_;
  const HeatJob& job_;
  std::shared_ptr<JobContext> of_reference_;
  std::vector<std::shared_ptr<JobContext>> of_devices_;
  TorchProcess torch_;
  InputMaker inputs_;
  std::map<std::string, std::pair<std::optional<SharedBuffer>, WideInput>> wide_inputs_;
  // The oracle writes these in place. Each serves the next call too, unless its values are still in use.
  std::map<std::string, std::shared_ptr<SharedBuffer>> large_outputs_;
  Clock::time_point start_ = Clock::now();
};

}  // namespace

std::unique_ptr<HeatHost> worker_heat_host(JobContext& context, const HeatJob& job) {
  return std::make_unique<WorkerHeatHost>(context, job);
}

}  // namespace ksweep
