// A variant after compiling: all that a worker needs to run it, today or beside a later version of it.
#pragma once

#include "common/model/step.h"

namespace ksweep {

// One parameter of a compiled Triton kernel. Constexprs are none, and a tuple's members are one each.
struct TritonParameter {
  std::string name;
  std::string type;  // as Triton spells it: `*fp32`, `i32`
  Value value;       // None, unless it comes from a default or a heuristic and not from the launch
  bool operator==(const TritonParameter&) const = default;
};

// How a compiled Triton kernel expects one of its tensor descriptors.
struct TensorMapInfo {
  bool is_tensor_map = false;  // otherwise it takes a pointer and a layout
  bool is_supported = false;
  std::int32_t swizzle = 0;
  std::int32_t element_type = 0;
  std::int32_t element_bytes = 0;
  std::vector<std::uint32_t> block_shape;
  bool is_padded_fp4 = false;
  bool operator==(const TensorMapInfo&) const = default;
};

struct TritonInfo {
  std::vector<std::string> argument_names;  // of the Python function, sorted
  std::vector<TritonParameter> parameters;
  std::uint32_t num_warps = 0;
  std::uint32_t num_stages = 0;
  std::uint32_t num_ctas = 0;
  std::uint32_t warp_size = 0;
  std::uint32_t shared_bytes = 0;
  std::uint32_t tensor_memory_columns = 0;
  bool is_cooperative = false;
  bool starts_early = false;        // a programmatic dependent launch
  std::uint64_t scratch_bytes = 0;  // for each block
  bool needs_profiler = false;
  std::vector<TensorMapInfo> tensor_maps;
  // How the object's parameters differ from those that Triton 3.6 would give it.
  bool lacks_profiler_scratch = false;
  std::int32_t more_descriptor_flags = 0;  // of a descriptor that is no tensor map; -1 if it has not even the padding
  bool operator==(const TritonInfo&) const = default;
};

KSWEEP_ENUM(ParameterKind, number, pointer)

// What a compiler says about launching its object, where the object does not say it.
struct LaunchInfo {
  std::optional<TritonInfo> triton;
  std::vector<ParameterKind> parameter_kinds;  // of an OpenCL kernel
  std::vector<std::string> flags;              // of a kernel for the interpreter
  bool is_python_call = false;                 // the object is a Python function, with its files
  bool operator==(const LaunchInfo&) const = default;
};

struct ExecutableStep {
  StepKind kind = StepKind::launch;
  // It has no constexprs, unless it is interpreted. The scratch that the compiler asked for follows its arguments.
  Launch launch;
  // The rest is only for a launch.
  Digest object;
  std::string symbol;
  LaunchInfo info;
  std::string instruction_set;
  Digest sources;         // the manifest that the interpreter runs
  std::string toolchain;  // only if the step needs that toolchain's Python to run
  bool operator==(const ExecutableStep&) const = default;
};

// Variants with equal executables are `identical`, and are measured once.
struct Executable {
  std::vector<Tensor> tensors;
  std::vector<ExecutableStep> steps;
  bool operator==(const Executable&) const = default;

  // If so, only its first step is run. The other steps are the launches that the function is known to make.
  bool runs_in_python() const { return !steps.empty() && steps[0].info.is_python_call; }
  // Null if it has only fills and copies.
  const ExecutableStep* first_launch() const {
    for (const ExecutableStep& step : steps) {
      if (step.kind == StepKind::launch) return &step;
    }
    return nullptr;
  }
  // As in "step 2 (`reduce`)".
  std::string name_of_step(std::size_t position) const;
};

// A symbol as its source names it: `ns::scale<float, 4>`, without the result, the parameters and unnamed namespaces.
std::string source_name(const std::string& symbol);

}  // namespace ksweep
