#include "common/model/step.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "common/base/error.h"

namespace ksweep {
namespace {

struct TransferAxis {
  std::int64_t length = 0;
  std::int64_t from_stride = 0;
  std::int64_t to_stride = 0;
};

// Those that are longer than 1, with the one that is innermost in the destination first.
std::vector<TransferAxis> axes_of_transfer(Tensor from, Tensor to) {
  if (from.shape != to.shape) {
    if (from.elements() != to.elements() || (!from.strides.empty() && !to.strides.empty())) {
      throw Error("the copy takes [{1}] of `{0}`, and writes [{3}] of `{2}`", from.name, fmt::join(from.shape, ", "),
                  to.name, fmt::join(to.shape, ", "));
    }
    (from.strides.empty() ? from : to).shape = (from.strides.empty() ? to : from).shape;
  }
  const std::vector<std::int64_t> from_strides = from.all_strides();
  const std::vector<std::int64_t> to_strides = to.all_strides();
  std::vector<TransferAxis> axes;
  for (std::size_t i = 0; i < to.shape.size(); ++i) {
    if (to.shape[i] > 1) axes.push_back({to.shape[i], from_strides[i], to_strides[i]});
  }
  std::ranges::sort(axes, {}, &TransferAxis::to_stride);
  return axes;
}

}  // namespace

Tensor as_passed(std::span<const Tensor> tensors, const Arg& arg) {
  Tensor tensor = tensors[position_of_tensor(tensors, arg.tensor)];
  if (!arg.view) return tensor;
  const auto bytes = (tensor.offset + arg.view->offset) * static_cast<std::int64_t>(size_of(tensor.dtype));
  tensor.dtype = arg.dtype.value_or(tensor.dtype);
  tensor.offset = bytes / static_cast<std::int64_t>(size_of(tensor.dtype));
  tensor.shape = arg.view->shape;
  tensor.strides = arg.view->strides;
  return tensor;
}

std::size_t offset_bytes(std::span<const Tensor> tensors, const Arg& arg) {
  return arg.view ? arg.view->offset * size_of(tensors[position_of_tensor(tensors, arg.tensor)].dtype) : 0;
}

LaunchWithTensors with_its_tensors(const Launch& launch, std::span<const Tensor> tensors) {
  LaunchWithTensors whole{launch};
  std::set<std::string_view> reached;
  for (const Arg& arg : launch.args) {
    if (arg.kind != ArgKind::tensor || arg.view) continue;
    const Tensor& tensor = tensors[position_of_tensor(tensors, arg.tensor)];
    reached.insert(tensor.name);
    reached.insert(tensor.init.pointers.begin(), tensor.init.pointers.end());
  }
  for (const Tensor& tensor : tensors) {
    if (reached.contains(tensor.name)) whole.tensors.push_back(tensor);
  }
  for (Arg& arg : whole.args) {
    if (!arg.view) continue;
    Tensor& viewed = whole.tensors.emplace_back(as_passed(tensors, arg));
    arg.tensor = viewed.name = fmt::format("{} as {}", arg.tensor, arg.name);
    arg.view.reset();
  }
  return whole;
}

Transfer transfer_of(StepKind kind, const Launch& launch, std::span<const Tensor> tensors) {
  const Arg& from = launch.args.at(0);
  const Arg& to = launch.args.at(kind == StepKind::copy ? 1 : 0);
  const Tensor destination = as_passed(tensors, to);
  const std::size_t size = size_of(destination.dtype);
  Transfer transfer{.destination = position_of_tensor(tensors, to.tensor), .element_bytes = size, .run_bytes = size};
  if (kind == StepKind::copy) {
    transfer.source = position_of_tensor(tensors, from.tensor);
  } else {
    store_value(destination.dtype, launch.args.at(1).value, reinterpret_cast<std::byte*>(&transfer.element));
  }
  const std::vector<TransferAxis> axes = axes_of_transfer(as_passed(tensors, from), destination);
  if (destination.elements() == 0) return transfer;
  transfer.runs = {{offset_bytes(tensors, from), offset_bytes(tensors, to)}};
  for (const auto& [length, from_stride, to_stride] : axes) {
    if (from_stride == to_stride && to_stride * size == transfer.run_bytes) {
      transfer.run_bytes *= length;
      continue;
    }
    const std::size_t inner = transfer.runs.size();
    if (static_cast<std::size_t>(length) > Transfer::kMostRuns / inner) {
      throw Error("its strides cut the {} into more than {} runs of adjacent elements; write it as a kernel",
                  name_of(kind), Transfer::kMostRuns);
    }
    for (std::size_t i = inner; i < inner * length; ++i) {
      const Transfer::Run before = transfer.runs[i - inner];
      transfer.runs.push_back({before.from + from_stride * size, before.to + to_stride * size});
    }
  }
  return transfer;
}

void fill_elements(std::span<std::byte> bytes, std::size_t element_bytes, std::uint64_t element) {
  if (bytes.empty()) return;
  if (element == 0) return static_cast<void>(std::memset(bytes.data(), 0, bytes.size()));
  std::memcpy(bytes.data(), &element, element_bytes);
  for (std::size_t filled = element_bytes; filled < bytes.size();) {
    const std::size_t more = std::min({filled, bytes.size() - filled, std::size_t{16384}});
    std::memcpy(&bytes[filled], bytes.data(), more);
    filled += more;
  }
}

void run_transfer(const Transfer& transfer, const std::byte* source, std::byte* destination) {
  for (const auto& [from, to] : transfer.runs) {
    if (transfer.source) {
      std::memcpy(destination + to, source + from, transfer.run_bytes);
    } else {
      fill_elements({destination + to, transfer.run_bytes}, transfer.element_bytes, transfer.element);
    }
  }
}

std::string name_of_step(std::size_t position, StepKind kind, std::string_view entry) {
  return kind == StepKind::launch ? fmt::format("step {} (`{}`)", position + 1, entry)
                                  : fmt::format("step {} (a {})", position + 1, name_of(kind));
}

}  // namespace ksweep
