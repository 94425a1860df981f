#include "worker/gpu/call.h"

#include <algorithm>

#include "common/json.h"
#include "common/text.h"
#include "worker/compile/gpu_object.h"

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

Parameter pointer(const Launch& launch, const Arg& arg) {
  Parameter parameter = null_pointer(arg.name);
  parameter.kind = Parameter::Kind::tensor;
  parameter.tensor = launch.find_tensor(arg.tensor) - launch.tensors.data();
  return parameter;
}

std::vector<std::int64_t> strides_of(const Tensor& tensor) {
  if (!tensor.strides.empty()) return tensor.strides;
  std::vector<std::int64_t> strides(tensor.shape.size(), 1);
  for (std::size_t axis = strides.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * tensor.shape[axis];
  return strides;
}

TensorMap tensor_map(const Tensor& tensor, const Json& meta) {
  // Triton numbers fp64, bf16 and flushing fp32 as the device does, which is not as the driver does.
  const std::map<int, int> to_driver = {{8, 10}, {9, 8}, {10, 9}};
  const int type = meta.at("elem_type");
  TensorMap map{.element_type = to_driver.contains(type) ? to_driver.at(type) : type, .swizzle = meta.at("swizzle")};
  const auto box = meta.at("block_size").get<std::vector<std::uint32_t>>();
  const std::vector<std::int64_t> strides = strides_of(tensor);
  map.box.assign(box.rbegin(), box.rend());
  map.shape.assign(tensor.shape.rbegin(), tensor.shape.rend());
  for (std::size_t axis = strides.size() - 1; axis-- > 0;)
    map.byte_strides.push_back(strides[axis] * meta.at("elem_size").get<std::int64_t>());
  if (meta.at("fp4_padded").get<bool>()) map.shape.front() *= 2;
  return map;
}

// A tensor map where the object uses the copy engine, else a pointer with its layout. The layout follows either again.
void add_descriptor(const Launch& launch, const Arg& arg, const Json& meta, std::vector<Parameter>& parameters) {
  Tensor tensor = *launch.find_tensor(arg.tensor);
  const bool pads_with_nan = arg.value == Value(std::string("nan"));
  const auto add_layout = [&](DType of_lengths) {
    for (const std::int64_t length : tensor.shape) parameters.push_back(scalar(arg.name, of_lengths, length));
    for (const std::int64_t stride : strides_of(tensor)) parameters.push_back(scalar(arg.name, DType::i64, stride));
  };
  Parameter& first = parameters.emplace_back(pointer(launch, arg));
  if (meta.is_null()) {
    add_layout(DType::i64);
    parameters.push_back(scalar(arg.name, DType::bool_, pads_with_nan));
  } else {
    if (!meta.contains("swizzle")) throw Error("`{}` needs a kind of descriptor that ksweep cannot make", arg.name);
    first.kind = Parameter::Kind::tensor_map;
    first.bytes.resize(kTensorMapBytes);
    first.map = tensor_map(tensor, meta);
    first.map.pads_with_nan = pads_with_nan;
    tensor.strides = strides_of(tensor);
    tensor.shape.back() = static_cast<std::int64_t>(first.map.shape.front());
  }
  add_layout(DType::i32);
}

void add_triton_parameters(const Launch& launch, const Json& metadata, std::vector<Parameter>& parameters) {
  const Json maps = metadata.value("tensordesc_meta", Json());
  std::size_t descriptors = 0;
  for (const Json& parameter : metadata.at("parameters")) {
    const std::string name = parameter.at("name");
    const std::string type = parameter.at("type");
    const auto arg = std::ranges::find(launch.args, name, &Arg::name);
    const bool has_value = parameter.contains("value");
    const bool is_tensor = type.starts_with('*') || type.starts_with("tensordesc");
    if (!has_value && (arg == launch.args.end() || is_tensor != (arg->kind == ArgKind::tensor)))
      throw Error("the launch does not give `{}` as the {} that the kernel takes", name, type);
    if (type.starts_with('*') && !has_value) {
      parameters.push_back(pointer(launch, *arg));
    } else if (is_tensor && !has_value) {
      add_descriptor(launch, *arg, maps.empty() ? Json() : maps.at(descriptors++), parameters);
    } else if (const auto dtype = type == "u1" || type == "i1" ? DType::bool_ : parse_dtype(type)) {
      parameters.push_back(scalar(name, *dtype, has_value ? from_json<Value>(parameter["value"]) : arg->value));
    } else {
      throw Error("`{}` has the type {}, which ksweep cannot pass", name, type);
    }
  }
}

Call triton_call(const Descriptor& descriptor, const Json& metadata) {
  Call call{.symbol = descriptor.symbol,
            .grid = axes_of(descriptor.launch.grid, "grid"),
            .block = {metadata.at("num_warps").get<std::uint32_t>() * metadata.value("warp_size", 32U), 1, 1},
            .shared_bytes = metadata.at("shared"),
            .cluster = metadata.value("num_ctas", 1U),
            .is_cooperative = metadata.value("launch_cooperative_grid", false),
            .starts_early = metadata.value("launch_pdl", false)};
  call.grid[0] = narrowed(std::int64_t{call.grid[0]} * call.cluster, "grid");
  call.scratch_bytes =
      metadata.value("global_scratch_size", std::uint64_t{0}) * call.grid[0] * call.grid[1] * call.grid[2];
  if (metadata.value("profile_scratch_size", 0) > 0) throw Error("it was built for Triton's profiler");
  add_triton_parameters(descriptor.launch, metadata, call.parameters);
  call.parameters.push_back(null_pointer("Triton's scratch"));
  if (call.scratch_bytes > 0) call.parameters.back().kind = Parameter::Kind::scratch;
  call.parameters.push_back(null_pointer("the scratch of Triton's profiler"));
  return call;
}

Call plain_call(const Descriptor& descriptor) {
  const Launch& launch = descriptor.launch;
  Call call{descriptor.symbol, axes_of(launch.grid, "grid"), axes_of(launch.block, "block"),
            narrowed(launch.shared_bytes, "shared_bytes")};
  for (const Arg& arg : launch.args) {
    call.parameters.push_back(arg.kind == ArgKind::tensor ? pointer(launch, arg)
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
void check_kinds(const Call& call, const std::vector<bool>& takes_pointer) {
  for (std::size_t i = 0; i < std::min(takes_pointer.size(), call.parameters.size()); ++i) {
    const Parameter& given = call.parameters[i];
    const bool is_tensor = given.kind == Parameter::Kind::tensor;
    if (takes_pointer[i] ? is_tensor || given.bytes == null_pointer("").bytes : !is_tensor) continue;
    throw Error("the kernel's parameter {} is a {}, and `{}` is not", i + 1, takes_pointer[i] ? "pointer" : "number",
                given.name);
  }
}

}  // namespace

Call call_of(const Descriptor& descriptor, std::string_view object) {
  const Json metadata = descriptor.metadata.empty() ? Json::object() : Json::parse(descriptor.metadata);
  Call call = metadata.contains("parameters") ? triton_call(descriptor, metadata) : plain_call(descriptor);
  check_kinds(call, metadata.value("takes_pointer", std::vector<bool>()));
  for (const GpuKernel& kernel : gpu_kernels(ElfFile(object))) {
    if (kernel.symbol == call.symbol) check_against(call, kernel.parameter_sizes);
  }
  return call;
}

}  // namespace ksweep
