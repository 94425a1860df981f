#include "worker/measure/failing_step.h"

#include <fmt/format.h>

#include <algorithm>

namespace ksweep {
namespace {

Status status_of_call(const Executable& executable, const Rerun& rerun) {
  Workspace& workspace = rerun.workspace;
  const auto kernel = workspace.device().load(executable, rerun.buffers);
  workspace.reset(rerun.buffers, rerun.pattern);
  try {
    kernel->run({}, {}, rerun.timeout_seconds);
  } catch (const KernelFailure& failure) {
    workspace.distrust();
    return failure.status();
  }
  const Damage damage = workspace.inspect(rerun.buffers);
  return damage.guards ? Status::out_of_bounds : damage.inputs ? Status::input_modified : Status::ok;
}

bool may_write(const Executable& executable, const ExecutableStep& step, const std::string& tensor) {
  const auto args = std::span(step.launch.args).subspan(step.kind == StepKind::copy ? 1 : 0);
  return std::ranges::any_of(args, [&](const Arg& arg) {
    const Tensor* passed = find_tensor(executable.tensors, arg.tensor);
    return passed != nullptr && (passed->name == tensor || std::ranges::count(passed->init.pointers, tensor) > 0);
  });
}

}  // namespace

std::optional<std::size_t> find_failing_step(const Executable& executable, Status status, const Rerun& rerun) {
  // The fewest steps that fail lie in this range. Its end stands for "not even all of them".
  std::size_t least = 0;
  std::size_t most = executable.steps.size() + 1;
  while (least < most) {
    const std::size_t count = (least + most) / 2;
    Executable first_steps = executable;
    first_steps.steps.resize(count);
    if (status_of_call(first_steps, rerun) == status) {
      most = count;
    } else {
      least = count + 1;
    }
  }
  if (least == 0 || least > executable.steps.size()) return std::nullopt;
  return least - 1;
}

std::string describe_last_writers(const Executable& executable) {
  std::vector<std::string> parts;
  for (const Tensor& tensor : executable.tensors) {
    if (!tensor.is_output()) continue;
    std::size_t count = executable.steps.size();
    while (count > 0 && !may_write(executable, executable.steps[count - 1], tensor.name)) --count;
    parts.push_back(count == 0
                        ? fmt::format("`{}` is passed to no step", tensor.name)
                        : fmt::format("`{}` is last passed to {}", tensor.name, executable.name_of_step(count - 1)));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace ksweep
