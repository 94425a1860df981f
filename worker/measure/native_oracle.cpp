#include "worker/measure/native_oracle.h"

namespace ksweep {
namespace {

// A large tensor is declared as one that starts as poison, so that it has no image. Its elements go straight to the
// device.
Tensor without_image_if_large(const Tensor& tensor, const Target& target) {
  Tensor bare = tensor;
  bare.access = tensor.is_output() ? Access::out : Access::scratch;
  bare.init = {.kind = InitKind::poison};
  return tensor.init.kind != InitKind::pointers && buffer_spec(bare, target).is_uniform ? bare : tensor;
}

}  // namespace

Outputs NativeOracle::take_outputs() const {
  Outputs outputs;
  for (const std::size_t buffer : workspace_->outputs()) {
    const BufferImage& image = workspace_->images()[buffer];
    const Dense values = workspace_->read(buffer);
    outputs[image.tensor().name] =
        image.spec().is_uniform ? Pages(workspace_, values.bytes()) : Pages::copy_of(values.bytes());
  }
  return outputs;
}

Outputs NativeOracle::call(LaunchWithTensors launch, const Workspace& inputs, const Initial& initial,
                           double timeout_seconds) {
  const ReferenceProgram& program = job_.reference_program.value();
  const Target target = Target::example_of(TargetKind::cpu);
  const auto own = [&](const Tensor& wide) -> const Tensor& { return *find_tensor(program.launch.tensors, wide.name); };
  // What the oracle writes to a large input stays in its own process.
  const auto large_input = [&](const Tensor& wide) {
    const BufferImage* image = inputs.find(own(wide));
    return image != nullptr && image->spec().is_large_input && wide.strides.empty() ? image : nullptr;
  };
  for (Tensor& tensor : launch.tensors) {
    if (large_input(tensor) == nullptr) tensor = without_image_if_large(tensor, target);
  }
  BufferPlan plan(target);
  const std::vector<std::size_t> buffers = plan.add(launch.tensors);
  if (workspace_.use_count() != 1) {
    workspace_ = std::make_shared<Workspace>(host_, plan, DeviceOptions{.threads = job_.timing.threads});
    wide_inputs_.clear();
  }

  workspace_->distrust();
  const auto produce = [&](const Tensor& tensor, std::span<std::byte> wide) {
    if (const BufferImage* image = large_input(tensor)) return wide_inputs_[tensor.name].update(*image, wide);
    widen(own(tensor).dtype, initial(own(tensor)).bytes(), wide);
  };
  workspace_->fill(produce, Workspace::Refill::all);
  for (const std::size_t buffer : buffers) {
    const BufferImage& image = workspace_->images()[buffer];
    const Tensor& tensor = own(image.tensor());
    if (!image.spec().is_uniform || tensor.init.kind == InitKind::poison) {
      workspace_->reset({&buffer, 1}, FillPattern::nan);
      continue;
    }
    Device& cpu = workspace_->device();
    for (const ByteRange& band : image.guards()) cpu.write(buffer, band.offset, band.of(image.bytes()));
    // What a CPU's read() gives is the buffer itself.
    widen(tensor.dtype, initial(tensor).bytes(), Pages(nullptr, image.spec().data().of(cpu.read(buffer))).bytes());
  }

  const Executable executable{launch.tensors,
                              {{.launch = launch, .object = program.object, .symbol = program.program.entry}}};
  const auto kernel = workspace_->device().load(executable, buffers);
  try {
    kernel->run({}, {}, timeout_seconds);
  } catch (const KernelFailure& failure) {
    throw ReferenceFailure(job_, failure.what(), host_.store_log(kernel->take_output()));
  }
  if (const auto damage = workspace_->inspect(buffers).guards)
    throw ReferenceFailure(job_, *damage, host_.store_log(kernel->take_output()));
  return take_outputs();
}

}  // namespace ksweep
