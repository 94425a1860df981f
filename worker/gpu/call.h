// An executable's steps in a driver's terms.
#pragma once

#include "common/model/executable.h"

namespace ksweep {

// The arguments of cuTensorMapEncodeTiled, with the innermost axis first.
struct TensorMap {
  int element_type = 0;
  int swizzle = 0;
  bool pads_with_nan = false;
  std::vector<std::uint64_t> shape;
  std::vector<std::uint64_t> byte_strides;  // of all axes but the innermost
  std::vector<std::uint32_t> box;
};

struct Parameter {
  enum class Kind : std::uint8_t { value, tensor, tensor_map, scratch };

  std::string name;
  Kind kind = Kind::value;
  std::string bytes;       // as many as it takes; only a value's are filled in
  std::size_t tensor = 0;  // among the executable's
  std::size_t offset = 0;  // of a view, in bytes
  TensorMap map;
};

// One launch.
struct Call {
  std::string symbol;
  std::array<std::uint32_t, 3> grid{};
  std::array<std::uint32_t, 3> block{};
  std::uint32_t shared_bytes = 0;
  std::vector<Parameter> parameters;
  std::uint32_t cluster = 1;  // blocks along the grid's first axis
  bool is_cooperative = false;
  // The next two are Triton's.
  bool starts_early = false;  // a programmatic dependent launch
  std::uint64_t scratch_bytes = 0;

  std::string object;  // the code object's bytes

  bool is_empty() const { return grid[0] == 0 || grid[1] == 0 || grid[2] == 0; }
};

using GpuStep = std::variant<Call, Transfer>;

// `object_paths` has an entry for each step. Throws Error if a launch cannot be made, or does not fit the parameters
// that a cubin or hsaco declares. For a Triton kernel the latter is a KernelFailure that says `not_run`.
std::vector<GpuStep> gpu_steps(const Executable& executable, const std::vector<std::string>& object_paths);

}  // namespace ksweep
