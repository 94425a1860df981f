#include "worker/measure/oracle.h"

#include <algorithm>

#include "common/python_helper.h"
#include "common/text.h"
#include "worker/host/source_tree.h"
#include "worker/measure/traces.h"

namespace ksweep {
namespace {

bool has_python_judge(const HeatJob& job) { return job.judge && job.judge->program.language == Language::numpy; }

// How many of an integer tensor's elements may equal the poison by right: a few of many 32-bit ones, and of narrower
// ones all but the whole tensor.
std::size_t poison_by_chance(const Tensor& tensor) {
  const std::size_t size = size_of(tensor.dtype);
  if (size == 8 || tensor.dtype == DType::bool_) return 0;
  return size == 4 ? tensor.elements() >> 20 : std::max(tensor.elements(), 4 / size) - 1;
}

// One run of an oracle or a check. Its launch is the baseline's, in the baseline's types.
class JudgeRun {
 public:
  JudgeRun(Workbench& bench, const HeatJob& job, const Workspace& workspace, Draw draw, double timeout_seconds)
      : bench_(bench),
        job_(job),
        judge_(job.judge.value()),
        workspace_(workspace),
        draw_(draw),
        timeout_seconds_(timeout_seconds) {}

  Outputs oracle() {
    Outputs outputs = judge_.program.language == Language::cpp ? native_oracle() : python_oracle();
    for (const Tensor& tensor : judge_.launch.tensors) {
      if (tensor.is_output()) require_no_paint(tensor, outputs.at(tensor.name));
    }
    return outputs;
  }

  std::optional<std::string> check(Workspace& workspace) {
    const TempDir files(bench_.scratch());
    for (const std::size_t buffer : workspace.outputs()) {
      const Tensor& tensor = workspace.images()[buffer].tensor();
      save(files.path() / (tensor.name + ".got"), widen(tensor.dtype, workspace.read(buffer).bytes()));
    }
    const Json objection = call_python("check", files.path());
    return objection.is_null() ? std::nullopt : std::optional(one_line(objection.get<std::string>()));
  }

 private:
  [[noreturn]] void fail(std::string_view reason, std::string_view log) {
    throw JudgeFailure(fmt::format("the {} `{}` failed, so the kernel was not judged: {}", name_of(job_.reference),
                                   judge_.program.entry, reason),
                       bench_.store_log(log));
  }

  // Scalars reach the oracle as the kernel gets them: rounded to their dtype.
  Launch wide_launch() const {
    Launch launch = judge_.launch;
    for (Tensor& tensor : launch.tensors) tensor.dtype = widened(tensor.dtype);
    for (Arg& arg : launch.args) {
      if (arg.kind != ArgKind::scalar || !arg.dtype || !is_float(*arg.dtype)) continue;
      std::byte element[sizeof(double)];
      store_value(*arg.dtype, arg.value, element);
      arg.value = load_double(*arg.dtype, element);
      arg.dtype = DType::fp64;
    }
    return launch;
  }

  Pages wide_input(const Tensor& tensor) const {
    if (tensor.init.kind == InitKind::poison) {
      const DType dtype = widened(tensor.dtype);
      Pages poisoned(tensor.elements() * size_of(dtype));
      fill_elements(poisoned.bytes(), dtype, poison_element(dtype, Paint::nan));
      return poisoned;
    }
    if (const Image* image = workspace_.find(tensor)) return widen(tensor.dtype, image->elements().bytes());
    return widen(tensor.dtype, generate(tensor, job_.seed, draw_, bench_.blobs()).bytes());
  }

  Outputs native_oracle() {
    const Descriptor descriptor{.object = judge_.object, .symbol = judge_.program.entry, .launch = wide_launch()};
    BufferPlan plan;
    const std::vector<std::size_t> buffers = plan.add(descriptor.launch);
    Workspace wide(bench_, "cpu", plan, {.threads = job_.timing.threads});
    wide.fill([&](const Tensor& tensor) { return wide_input(*judge_.launch.find_tensor(tensor.name)); });
    wide.reset(buffers, Paint::nan);
    const auto kernel = wide.device().load(descriptor, buffers);
    try {
      kernel->run({}, {}, timeout_seconds_);
    } catch (const KernelFailure& failure) {
      fail(failure.what(), kernel->take_output());
    }
    if (const auto damage = wide.inspect(buffers).guards) fail(*damage, kernel->take_output());
    return wide.read_outputs();
  }

  static void save(const fs::path& path, const Pages& pages) {
    write_file(path, {reinterpret_cast<const char*>(pages.data()), pages.bytes().size()});
  }

  Json call_python(const std::string& function, const fs::path& files) {
    for (const Tensor& tensor : judge_.launch.tensors) {
      if (tensor.init.kind != InitKind::pointers) save(files / tensor.name, wide_input(tensor));
    }
    const SourceTree sources(judge_.program.manifest, bench_.blobs(), bench_.scratch());
    const auto reply = bench_.python("numpy").call(function,
                                                   {{"directory", sources.directory().native()},
                                                    {"file", sources.main_file()},
                                                    {"entry", judge_.program.entry},
                                                    {"launch", to_json(wide_launch())},
                                                    {"arrays", files.native()}},
                                                   timeout_seconds_);
    if (!reply.error.empty()) fail(reply.error, reply.log);
    return reply.value;
  }

  Outputs python_oracle() {
    const TempDir files(bench_.scratch());
    call_python("oracle", files.path());
    Outputs outputs;
    for (const Tensor& tensor : judge_.launch.tensors) {
      if (!tensor.is_output()) continue;
      const std::string bytes = read_file(files.path() / tensor.name);
      Pages& values = outputs[tensor.name] = Pages(tensor.elements() * size_of(widened(tensor.dtype)));
      if (bytes.size() != values.bytes().size()) fail(fmt::format("it changed the size of `{}`", tensor.name), "");
      std::memcpy(values.data(), bytes.data(), bytes.size());
    }
    return outputs;
  }

  void require_no_paint(const Tensor& tensor, const Pages& values) {
    const DType dtype = widened(tensor.dtype);
    if (!is_float(dtype) && tensor.access != Access::out) return;
    const std::vector<Origin> origins = origins_of(dtype, Paint::nan, values.bytes());
    const std::size_t unwritten = std::ranges::count(origins, Origin::unwritten);
    if (!is_float(dtype) && unwritten <= poison_by_chance(tensor)) return;
    if (const auto traces = describe_traces(tensor, origins))
      fail(*traces + (unwritten > 0 ? "; an oracle writes its outputs in place" : ""), "");
  }

  Workbench& bench_;
  const HeatJob& job_;
  const Judge& judge_;
  const Workspace& workspace_;
  Draw draw_;
  double timeout_seconds_;
};

}  // namespace

Outputs run_oracle(Workbench& bench, const HeatJob& job, const Workspace& workspace, Draw draw,
                   double timeout_seconds) {
  return JudgeRun(bench, job, workspace, draw, timeout_seconds).oracle();
}

std::optional<std::string> run_check(Workbench& bench, const HeatJob& job, Workspace& workspace, Draw draw) {
  return JudgeRun(bench, job, workspace, draw, job.timeout_seconds).check(workspace);
}

JudgeProcess::JudgeProcess(Workbench& bench, const HeatJob& job) : bench_(bench), job_(job) {}

JudgeProcess::~JudgeProcess() {
  if (has_python_judge(job_)) bench_.python("numpy").end_fork();
}

void JudgeProcess::record_uses(HeatEvidence& evidence) const {
  if (!has_python_judge(job_)) return;
  const Json found = bench_.python("numpy").call("uses", {}, job_.timeout_seconds).value;
  // What a process that died has used is unknown, and a hash that nothing has stands for that.
  evidence.judge_uses_sha256 = found.is_null() ? random_digest() : from_json<Digest>(found.at("sha256"));
  if (!found.is_null()) evidence.judge_uses = found.at("uses");
}

}  // namespace ksweep
