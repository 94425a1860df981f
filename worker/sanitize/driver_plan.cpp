#include "worker/sanitize/driver_plan.h"

#include <algorithm>

namespace ksweep {
namespace {

class PlanWriter {
 public:
  PlanWriter(const fs::path& path, const Executable& executable, const SanitizerCall& call)
      : file_(path), executable_(executable), buffers_(call.buffers) {}

  void write() {
    add({buffers_.size()});
    for (const SanitizedBuffer& buffer : buffers_) add_buffer(buffer);
    add_pointers();
    std::size_t most_slots = 0;
    for (const ExecutableStep& step : executable_.steps) most_slots += step.launch.args.size();
    add({executable_.steps.size(), most_slots});
    for (const ExecutableStep& step : executable_.steps)
      step.kind == StepKind::launch ? add_launch(step.launch) : add_transfer(step);
    add_bytes({});
    file_.commit();
  }

 private:
  static constexpr std::uint64_t kNoBuffer = UINT64_MAX;

  void add(std::initializer_list<std::uint64_t> words) { words_.insert(words_.end(), words); }
  void add_address(std::size_t tensor, std::size_t offset = 0) {
    add({tensor, buffers_.at(tensor).spec.data_offset + offset});
  }

  void add_bytes(std::span<const std::byte> bytes) {
    for (const auto part : {std::as_bytes(std::span(words_)), bytes})
      file_.write({reinterpret_cast<const char*>(part.data()), part.size()});
    words_.clear();
  }

  void add_buffer(const SanitizedBuffer& buffer) {
    add({buffer.spec.bytes, buffer.spec.ranges.size()});
    for (const ByteRange& range : buffer.spec.ranges) {
      add({range.offset, range.bytes});
      std::vector<std::byte> poisoned(buffer.spec.is_uniform ? range.bytes : 0);
      if (buffer.spec.is_uniform) fill_with_word(buffer.spec.data().of(std::span(poisoned)), buffer.poison_word);
      add_bytes(buffer.spec.is_uniform ? poisoned : range.of(buffer.image));
    }
    add({buffer.guards.size()});
    for (const ByteRange& guard : buffer.guards) add({guard.offset, guard.bytes});
  }

  void add_pointers() {
    const std::vector<Tensor>& tensors = executable_.tensors;
    std::size_t count = 0;
    for (const Tensor& tensor : tensors) count += tensor.init.pointers.size();
    add({count});
    for (std::size_t table = 0; table < tensors.size(); ++table) {
      for (std::size_t entry = 0; const std::string& name : tensors[table].init.pointers) {
        add_address(table, sizeof(void*) * entry++);
        add_address(position_of_tensor(tensors, name));
      }
    }
  }

  void add_launch(const Launch& launch) {
    add({1, launch.args.size() - std::ranges::count(launch.args, ArgKind::constexpr_, &Arg::kind)});
    for (const Arg& arg : launch.args) {
      if (arg.kind == ArgKind::tensor) {
        add_address(position_of_tensor(executable_.tensors, arg.tensor), offset_bytes(executable_.tensors, arg));
      } else if (arg.kind != ArgKind::constexpr_) {
        add({kNoBuffer, 0});
        if (arg.dtype) store_value(*arg.dtype, arg.value, reinterpret_cast<std::byte*>(&words_.back()));
      }
    }
  }

  void add_transfer(const ExecutableStep& step) {
    const Transfer transfer = transfer_of(step.kind, step.launch, executable_.tensors);
    add({0, transfer.runs.size()});
    transfer.source ? add_address(*transfer.source) : add({kNoBuffer, 0});
    add_address(transfer.destination);
    add({transfer.element, transfer.element_bytes, transfer.run_bytes});
    for (const Transfer::Run& run : transfer.runs) add({run.from, run.to});
  }

  NewFile file_;
  const Executable& executable_;
  const std::vector<SanitizedBuffer>& buffers_;
  std::vector<std::uint64_t> words_;  // that are not written yet
};

}  // namespace

void write_plan(const fs::path& path, const Executable& executable, const SanitizerCall& call) {
  PlanWriter(path, executable, call).write();
}

}  // namespace ksweep
