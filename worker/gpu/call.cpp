#include "worker/gpu/call.h"

#include <algorithm>
#include <map>

#include "common/base/error.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "worker/device/device.h"
#include "worker/objects/gpu_object.h"

namespace ksweep {
namespace {

constexpr std::size_t kTensorMapBytes = 128;

std::uint32_t narrowed(std::int64_t value, std::string_view what) {
  if (value < 0 || value > UINT32_MAX) throw Error("`{}` is {}, which is more than a device takes", what, value);
  return value;
}

std::array<std::uint32_t, 3> axes_of(const std::vector<std::int64_t>& sizes, std::string_view what) {
  if (sizes.empty()) throw Error("the launch has no `{}`", what);
  std::array<std::uint32_t, 3> axes = {1, 1, 1};
  for (std::size_t i = 0; i < sizes.size(); ++i) axes.at(i) = narrowed(sizes[i], what);
  return axes;
}

Parameter scalar(const std::string& name, DType dtype, const Value& value) {
  Parameter parameter{.name = name, .bytes = std::string(size_of(dtype), '\0')};
  if (value == Value{}) throw Error("the scalar `{}` is null; drop its `dtype` to pass a null pointer", name);
  store_value(dtype, value, reinterpret_cast<std::byte*>(parameter.bytes.data()));
  return parameter;
}

Parameter null_pointer(const std::string& name) { return scalar(name, DType::u64, std::int64_t{0}); }

using Tensors = std::span<const Tensor>;

Parameter pointer(Tensors tensors, const Arg& arg) {
  Parameter parameter = null_pointer(arg.name);
  parameter.kind = Parameter::Kind::tensor;
  parameter.tensor = position_of_tensor(tensors, arg.tensor);
  parameter.offset = offset_bytes(tensors, arg);
  return parameter;
}

TensorMap tensor_map(const Tensor& tensor, const TensorMapInfo& info) {
  // Triton numbers fp64, bf16 and flushing fp32 as the device does, which is not as the driver does.
  const std::map<int, int> to_driver = {{8, 10}, {9, 8}, {10, 9}};
  const int type = info.element_type;
  TensorMap map{.element_type = to_driver.contains(type) ? to_driver.at(type) : type, .swizzle = info.swizzle};
  const std::vector<std::int64_t> strides = tensor.all_strides();
  map.box.assign(info.block_shape.rbegin(), info.block_shape.rend());
  map.shape.assign(tensor.shape.rbegin(), tensor.shape.rend());
  for (std::size_t axis = strides.size() - 1; axis-- > 0;)
    map.byte_strides.push_back(strides[axis] * info.element_bytes);
  if (info.is_padded_fp4) map.shape.front() *= 2;
  return map;
}

// Passes a tensor map where the object uses the copy engine, and otherwise a pointer with its layout. In both cases
// the layout then follows again.
void add_descriptor(Tensors tensors, const Arg& arg, const TensorMapInfo& info, int flags,
                    std::vector<Parameter>& parameters) {
  Tensor tensor = as_passed(tensors, arg);
  tensor.strides = tensor.all_strides();
  const bool pads_with_nan = arg.value == Value(std::string("nan"));
  const auto add_layout = [&](DType of_lengths) {
    for (const std::int64_t length : tensor.shape) parameters.push_back(scalar(arg.name, of_lengths, length));
    for (const std::int64_t stride : tensor.strides) parameters.push_back(scalar(arg.name, DType::i64, stride));
  };
  Parameter& first = parameters.emplace_back(pointer(tensors, arg));
  if (!info.is_tensor_map) {
    add_layout(DType::i64);
    // The first flag is the padding. The second asks for fp32 to be rounded to tf32, which a launch cannot.
    for (int flag = 0; flag < flags; ++flag)
      parameters.push_back(scalar(arg.name, DType::bool_, flag == 0 && pads_with_nan));
  } else {
    if (!info.is_supported) throw Error("`{}` needs a kind of descriptor that ksweep cannot make", arg.name);
    first.kind = Parameter::Kind::tensor_map;
    first.bytes.resize(kTensorMapBytes);
    first.map = tensor_map(tensor, info);
    first.map.pads_with_nan = pads_with_nan;
    tensor.shape.back() = static_cast<std::int64_t>(first.map.shape.front());
  }
  add_layout(DType::i32);
}

void add_triton_parameters(Tensors tensors, const Launch& launch, const TritonInfo& triton,
                           std::vector<Parameter>& parameters) {
  std::size_t descriptors = 0;
  for (const auto& [name, type, value] : triton.parameters) {
    const auto arg = std::ranges::find(launch.args, name, &Arg::name);
    const bool has_value = value != Value{};
    const bool is_tensor = type.starts_with('*') || type.starts_with("tensordesc");
    if (!has_value && (arg == launch.args.end() || is_tensor != (arg->kind == ArgKind::tensor)))
      throw Error("the launch does not give `{}` as the {} that the kernel takes", name, type);
    if (type.starts_with('*') && !has_value) {
      parameters.push_back(pointer(tensors, *arg));
    } else if (is_tensor && !has_value) {
      add_descriptor(tensors, *arg, triton.tensor_maps.empty() ? TensorMapInfo() : triton.tensor_maps.at(descriptors++),
                     1 + triton.more_descriptor_flags, parameters);
    } else if (const auto dtype = type == "u1" || type == "i1" ? DType::bool_ : parse_dtype(type)) {
      parameters.push_back(scalar(name, *dtype, has_value ? value : arg->value));
    } else {
      throw Error("`{}` has the type {}, which ksweep cannot pass", name, type);
    }
  }
}

Call triton_call(Tensors tensors, const ExecutableStep& step, const TritonInfo& triton) {
  Call call{.symbol = step.symbol,
            .grid = axes_of(step.launch.grid, "grid"),
            .block = {triton.num_warps * triton.warp_size, 1, 1},
            .shared_bytes = triton.shared_bytes,
            .cluster = triton.num_ctas,
            .is_cooperative = triton.is_cooperative,
            .starts_early = triton.starts_early};
  call.grid[0] = narrowed(std::int64_t{call.grid[0]} * call.cluster, "grid");
  call.scratch_bytes = triton.scratch_bytes * call.grid[0] * call.grid[1] * call.grid[2];
  if (triton.needs_profiler) throw Error("it was built for Triton's profiler");
  add_triton_parameters(tensors, step.launch, triton, call.parameters);
  call.parameters.push_back(null_pointer("Triton's scratch"));
  if (call.scratch_bytes > 0) call.parameters.back().kind = Parameter::Kind::scratch;
  if (!triton.lacks_profiler_scratch) call.parameters.push_back(null_pointer("the scratch of Triton's profiler"));
  return call;
}

Call plain_call(Tensors tensors, const ExecutableStep& step) {
  const Launch& launch = step.launch;
  Call call{step.symbol, axes_of(launch.grid, "grid"), axes_of(launch.block, "block"),
            narrowed(launch.shared_bytes, "shared_bytes")};
  for (const Arg& arg : launch.args) {
    call.parameters.push_back(arg.kind == ArgKind::tensor ? pointer(tensors, arg)
                              : arg.dtype                 ? scalar(arg.name, *arg.dtype, arg.value)
                                                          : null_pointer(arg.name));
  }
  return call;
}

// A driver reads as much of each argument as the object declares, and notices no mistake.
void check_against(const Call& call, const std::vector<std::uint32_t>& sizes) {
  if (sizes.size() != call.parameters.size())
    throw Error("the kernel has {}, and the launch gives {}", counted(sizes.size(), "parameter"),
                call.parameters.size());
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const Parameter& given = call.parameters[i];
    if (given.bytes.size() != sizes[i]) {
      throw Error("the kernel's parameter {} has {}, and `{}` has {}", i + 1, counted(sizes[i], "byte"), given.name,
                  given.bytes.size());
    }
  }
}

// An OpenCL platform would take a number for a buffer.
void check_kinds(const Call& call, const std::vector<ParameterKind>& kinds) {
  for (std::size_t i = 0; i < std::min(kinds.size(), call.parameters.size()); ++i) {
    const Parameter& given = call.parameters[i];
    const bool is_tensor = given.kind == Parameter::Kind::tensor;
    if (kinds[i] == ParameterKind::pointer ? is_tensor || given.bytes == null_pointer("").bytes : !is_tensor) continue;
    throw Error("the kernel's parameter {} is a {}, and `{}` is not", i + 1, name_of(kinds[i]), given.name);
  }
}

Call call_of(Tensors tensors, const ExecutableStep& step, std::string object) {
  Call call = step.info.triton ? triton_call(tensors, step, *step.info.triton) : plain_call(tensors, step);
  call.is_cooperative |= step.launch.is_cooperative;
  check_kinds(call, step.info.parameter_kinds);
  for (const GpuKernel& kernel : gpu_kernels(ElfFile(object))) {
    try {
      if (kernel.symbol == call.symbol) check_against(call, kernel.parameter_sizes);
    } catch (const Error& error) {
      if (!step.info.triton) throw;
      // Triton has made the parameters from this very launch, so the mistake is not the user's.
      throw KernelFailure(Status::not_run,
                          fmt::format("ksweep does not know how this Triton passes its arguments: {}", error.what()));
    }
  }
  call.object = std::move(object);
  return call;
}

}  // namespace

std::vector<GpuStep> gpu_steps(const Executable& executable, const std::vector<std::string>& object_paths) {
  std::vector<GpuStep> steps;
  for (const ExecutableStep& step : executable.steps) {
    if (step.kind == StepKind::launch) {
      steps.emplace_back(call_of(executable.tensors, step, read_file(object_paths.at(steps.size()))));
    } else {
      steps.emplace_back(transfer_of(step.kind, step.launch, executable.tensors));
    }
  }
  return steps;
}

}  // namespace ksweep
