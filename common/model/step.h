// A call of a variant runs its steps in order. A step is a launch of a kernel, a fill or a copy.
#pragma once

#include "common/model/language.h"
#include "common/model/tensor.h"

namespace ksweep {

KSWEEP_ENUM(StepKind, launch, fill, copy)
KSWEEP_ENUM(ArgKind, tensor, scalar, constexpr_, tuple, function)

// A part of a tensor, or its memory in another shape.
struct View {
  std::int64_t offset = 0;  // in elements, from the tensor's first element
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> strides;  // empty if row-major
  bool operator==(const View&) const = default;
};

struct Arg {
  std::string name;
  ArgKind kind = ArgKind::scalar;
  std::string tensor;          // the name of the tensor that is passed, which may differ from `name`
  std::optional<DType> dtype;  // of a scalar, or of a view that takes the tensor's bytes for another dtype
  // Besides a number, it may be a function's name, a named tuple's fields with spaces between, or the padding of a
  // tensor descriptor.
  Value value;
  std::string parent;                     // the tuple that it is a member of, and that it follows in the list
  std::vector<std::int64_t> block_shape;  // of a tensor that is passed as a tensor descriptor
  std::optional<View> view;               // absent if the whole tensor is passed
  bool operator==(const Arg&) const = default;
};

// The arguments and the geometry of one step. A fill has a tensor and a scalar as its arguments, and a copy has its
// source and its destination.
struct Launch {
  std::vector<Arg> args;
  std::vector<std::int64_t> grid;
  std::vector<std::int64_t> block;
  std::int64_t shared_bytes = 0;
  std::optional<std::int64_t> num_warps;
  std::optional<std::int64_t> num_stages;
  bool is_cooperative = false;  // all blocks are resident at once, so that they can wait for each other
  bool operator==(const Launch&) const = default;
};

struct SourceFile {
  std::string path;  // relative to the folder of the main file; it may start with ".."
  Digest sha256;
};

// A main source file, which comes first, and the files that it may need. It is a blob, so that programs share it.
struct Manifest {
  std::vector<SourceFile> files;
};

struct Program {
  Language language{};
  Digest manifest;
  std::string entry;
  std::vector<std::string> flags;
  std::string toolchain;  // its name; empty for the worker's default
};

// The one flag of a Python function: a kernel of its own must have a part in its outputs.
constexpr std::string_view kOwnKernelFlag = "own_kernel";

struct Step {
  StepKind kind = StepKind::launch;
  Program program;  // only of a launch
  Launch launch;
  std::vector<Binding> params;  // those that have another value here than in the variant's `params`

  // Its object is then the function's source, which is not scanned.
  bool calls_python() const { return kind == StepKind::launch && traits_of(program.language).is_traced; }
};

// The tensor as the argument passes it: with the view's shape and strides, and the sum of both offsets.
Tensor as_passed(std::span<const Tensor> tensors, const Arg& arg);
// The distance in bytes from the tensor's first element to the address that the argument passes.
std::size_t offset_bytes(std::span<const Tensor> tensors, const Arg& arg);

// A launch that needs nothing beside it, as compilers and the interpreter take it.
struct LaunchWithTensors : Launch {
  std::vector<Tensor> tensors;
};

// It has only the tensors that the launch reaches. Each view has become a tensor of its own.
LaunchWithTensors with_its_tensors(const Launch& launch, std::span<const Tensor> tensors);

// A fill or a copy, as runs of adjacent bytes.
struct Transfer {
  // A device gets one command for each run.
  static constexpr std::size_t kMostRuns = 65'536;

  struct Run {
    std::size_t from = 0;  // both in bytes, from the first element of their tensor
    std::size_t to = 0;
  };

  std::optional<std::size_t> source;  // among the tensors; absent for a fill
  std::size_t destination = 0;
  std::uint64_t element = 0;  // that a fill writes, in the low bytes
  std::size_t element_bytes = 0;
  std::size_t run_bytes = 0;
  std::vector<Run> runs;
};

// Throws Error if the shapes of a copy do not fit each other, or if there are too many runs.
Transfer transfer_of(StepKind kind, const Launch& launch, std::span<const Tensor> tensors);

// Repeats the element, which is in the low bytes, through all of `bytes`.
void fill_elements(std::span<std::byte> bytes, std::size_t element_bytes, std::uint64_t element);

// Carries a transfer out in this process's memory. The pointers are to the first elements of the tensors.
void run_transfer(const Transfer& transfer, const std::byte* source, std::byte* destination);

// How messages name a step: "step 2 (`reduce`)", or "step 1 (a fill)". `position` counts from 0.
std::string name_of_step(std::size_t position, StepKind kind, std::string_view entry);

}  // namespace ksweep
