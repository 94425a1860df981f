#include "worker/measure/reference.h"

#include <algorithm>

#include "worker/measure/poison_leaks.h"

namespace ksweep {
namespace {

// How many of an integer tensor's elements may equal the poison by right: a few of many 32-bit ones, and of narrower
// ones all but the whole tensor.
std::size_t poison_by_chance(const Tensor& tensor) {
  const std::size_t size = size_of(tensor.dtype);
  if (size == 8 || tensor.dtype == DType::bool_) return 0;
  return size == 4 ? tensor.elements() >> 20 : std::max(tensor.elements(), 4 / size) - 1;
}

// One run of an oracle or a check. Its launch has the case's tensors in their own dtypes.
class ReferenceRun {
 public:
  ReferenceRun(HeatHost& host, const HeatJob& job, const Workspace& workspace, Draw draw, double timeout_seconds)
      : host_(host),
        job_(job),
        program_(job.reference_program.value()),
        workspace_(workspace),
        draw_(draw),
        timeout_seconds_(timeout_seconds) {}

  Outputs oracle(NativeOracle& native) {
    const auto elements = [this](const Tensor& tensor) { return initial(tensor); };
    return program_.object ? native.call(wide_launch(), workspace_, elements, timeout_seconds_)
                           : host_.call_python_oracle(python_call());
  }

  Outputs oracle_in_own_dtypes() {
    PythonCall call = python_call();
    call.in_own_dtypes = true;
    return host_.call_python_oracle(call);
  }

  std::optional<std::string> check(Workspace& workspace) {
    return host_.call_python_check(python_call(), workspace.read_outputs());
  }

 private:
  // Scalars reach the oracle as the kernel gets them: rounded to their dtype.
  LaunchWithTensors wide_launch() const {
    LaunchWithTensors launch = program_.launch;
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

  Dense initial(const Tensor& tensor) const {
    const BufferImage* image = workspace_.find(tensor);
    if (image != nullptr) return image->elements();
    Pages dense(tensor.elements() * size_of(tensor.dtype));
    host_.generate_input(tensor, job_.seed, draw_, dense.bytes());
    return Dense(std::move(dense));
  }

  void write_wide(const std::string& name, std::span<std::byte> wide) const {
    const Tensor& tensor = *find_tensor(program_.launch.tensors, name);
    if (tensor.init.kind == InitKind::poison) return fill_with_poison(widened(tensor.dtype), FillPattern::nan, wide);
    widen(tensor.dtype, initial(tensor).bytes(), wide);
  }

  PythonCall python_call() const {
    const auto input = [this](const std::string& name, std::span<std::byte> wide) { write_wide(name, wide); };
    PythonCall call{wide_launch(), input, timeout_seconds_};
    for (const Tensor& tensor : program_.launch.tensors) {
      const BufferImage* image = workspace_.find(tensor);
      if (image != nullptr && image->spec().is_large_input && tensor.elements() > 1)
        call.large_inputs[tensor.name] = image;
    }
    return call;
  }

  HeatHost& host_;
  const HeatJob& job_;
  const ReferenceProgram& program_;
  const Workspace& workspace_;
  Draw draw_;
  double timeout_seconds_;
};

}  // namespace

Outputs run_oracle(HeatHost& host, const HeatJob& job, const Workspace& workspace, NativeOracle& native, Draw draw,
                   double timeout_seconds) {
  return ReferenceRun(host, job, workspace, draw, timeout_seconds).oracle(native);
}

void require_no_poison(const HeatJob& job, const Expected& output) {
  const Tensor& tensor = output.tensor();
  const DType dtype = widened(tensor.dtype);
  if (is_float(dtype) ? output.is_finite() || !extent_of(output.values()).has_nan : tensor.access != Access::out)
    return;
  const std::vector<Origin> origins = origins_of(dtype, FillPattern::nan, output.bytes());
  const std::size_t unwritten = std::ranges::count(origins, Origin::unwritten);
  if (!is_float(dtype) && unwritten <= poison_by_chance(tensor)) return;
  if (const auto leaks = describe_leaks(tensor, origins))
    throw ReferenceFailure(job, *leaks + (unwritten > 0 ? "; an oracle writes its outputs in place" : ""), {});
}

std::optional<Outputs> run_oracle_in_own_dtypes(HeatHost& host, const HeatJob& job, const Workspace& workspace,
                                                Draw draw, double timeout_seconds) {
  if (!traits_of(job.reference_program.value().program.language).runs_in_own_dtypes) return std::nullopt;
  try {
    return ReferenceRun(host, job, workspace, draw, timeout_seconds).oracle_in_own_dtypes();
  } catch (const ReferenceFailure&) {
    return std::nullopt;
  }
}

std::optional<std::string> run_check(HeatHost& host, const HeatJob& job, Workspace& workspace, Draw draw) {
  return ReferenceRun(host, job, workspace, draw, job.reference_timeout_seconds).check(workspace);
}

}  // namespace ksweep
