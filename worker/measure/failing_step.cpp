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

// Says which of the first `count` steps may have written the tensor last. A copy only passes wrong values on.
std::string last_write(const Executable& executable, const std::string& tensor, std::size_t count) {
  while (count > 0 && !may_write(executable, executable.steps[count - 1], tensor)) --count;
  if (count == 0) return "is passed to no step";
  const ExecutableStep& step = executable.steps[count - 1];
  if (step.kind == StepKind::copy) {
    const std::string& source = step.launch.args[0].tensor;
    const auto writes_source = [&](const ExecutableStep& earlier) { return may_write(executable, earlier, source); };
    if (source != tensor && find_tensor(executable.tensors, source)->access != Access::in &&
        std::ranges::any_of(std::span(executable.steps).first(count - 1), writes_source))
      return fmt::format("is copied from `{}`, which {}", source, last_write(executable, source, count - 1));
  }
  return "is last passed to " + executable.name_of_step(count - 1);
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

std::string describe_last_writers(const Executable& executable, std::string_view reason) {
  const auto is_named = [&](const Tensor& tensor) {
    return tensor.is_output() && reason.find('`' + tensor.name + '`') != std::string_view::npos;
  };
  const bool names_none = std::ranges::none_of(executable.tensors, is_named);
  std::vector<std::string> parts;
  for (const Tensor& tensor : executable.tensors) {
    if (names_none ? tensor.is_output() : is_named(tensor))
      parts.push_back(
          fmt::format("`{}` {}", tensor.name, last_write(executable, tensor.name, executable.steps.size())));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace ksweep
