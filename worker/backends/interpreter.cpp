#include "worker/backends/interpreter.h"

#include <unistd.h>

#include <algorithm>

#include "common/base/key.h"
#include "common/base/text.h"
#include "common/codec/stored_json.h"
#include "common/helper/helper.h"
#include "worker/compile/python_compiler.h"
#include "worker/device/shared_buffer.h"

namespace ksweep {
namespace {

// A buffer's address is made up, so that tables of pointers can be filled in before there is a
// Python process. common/python/guarded_memory.py checks and translates each access.
constexpr std::uint64_t kFirstAddress = std::uint64_t{1} << 45;
constexpr std::uint64_t kBetweenBuffers = std::uint64_t{1} << 41;

std::uint64_t made_up_address(const std::vector<SharedBuffer>& buffers, std::size_t buffer) {
  return kFirstAddress + buffer * kBetweenBuffers + buffers.at(buffer).spec().data_offset;
}

class InterpretedKernel : public Kernel {
 public:
  // `own` has the buffer of each of the executable's tensors.
  InterpretedKernel(JobContext& context, const Executable& executable, std::vector<std::size_t> own,
                    const std::vector<SharedBuffer>& buffers)
      : own_context_(
            context.with_toolchain(executable.first_launch() != nullptr ? executable.first_launch()->toolchain : "")
                .apart()),
        buffers_(buffers),
        own_(std::move(own)) {
    for (const ExecutableStep& step : executable.steps) {
      if (step.kind == StepKind::launch) {
        steps_.emplace_back(std::in_place_type<Json>, request_for(step, executable.tensors));
      } else {
        steps_.emplace_back(std::in_place_type<Transfer>, transfer_of(step.kind, step.launch, executable.tensors));
      }
    }
  }

  std::vector<double> run(const Batches& batches, const LaterCalls& later, double timeout_seconds) override {
    for (auto& step : steps_) {
      if (auto* request = std::get_if<Json>(&step)) (*request)["sanitizer_pass"] = batches.sanitizer_pass;
    }
    SavedData saved;
    for (const SharedBuffer& buffer : buffers_) {
      if (!later.calls.empty()) saved.add(buffer);
    }
    call(timeout_seconds);
    for (const std::vector<Overwrite>& overwrites : later.calls) {
      const SharedBuffer source({.bytes = later.bytes}, Fd(dup(later.file)));
      saved.restore();
      for (const Overwrite& part : overwrites)
        std::ranges::copy(source.bytes().subspan(part.source, part.bytes), &buffers_[part.buffer].bytes()[part.offset]);
      call(timeout_seconds);
    }
    return {};
  }

  std::string take_output() override { return std::exchange(output_, {}); }

 private:
  Json request_for(const ExecutableStep& step, std::span<const Tensor> tensors) {
    const SourceTree& sources =
        sources_.try_emplace(step.sources, step.sources, context_.blobs(), context_.scratch()).first->second;
    Json places = Json::object();
    Json addresses = Json::object();
    for (const std::size_t buffer : own_) {
      const BufferSpec& spec = buffers_.at(buffer).spec();
      const std::uint64_t address = made_up_address(buffers_, buffer);
      addresses[spec.name] = address;
      places[spec.name] = {{"file", buffers_[buffer].file()},
                           {"start", address - spec.data_offset},
                           {"size", spec.bytes},
                           {"address", address},
                           {"data_size", spec.data_bytes},
                           {"ranges", to_json(spec.ranges)}};
    }
    const LaunchWithTensors launch = with_its_tensors(step.launch, tensors);
    for (std::size_t i = 0; i < launch.args.size(); ++i) {
      const Arg& arg = step.launch.args[i];
      if (!arg.view) continue;
      addresses[launch.args[i].tensor] =
          made_up_address(buffers_, own_[position_of_tensor(tensors, arg.tensor)]) + offset_bytes(tensors, arg);
    }
    return {{"directory", sources.directory().native()},
            {"file", sources.main_file()},
            {"entry", step.symbol},
            {"flags", step.info.flags},
            {"target", "interpreter"},
            {"launch", to_json(launch)},
            {"buffers", std::move(places)},
            {"addresses", std::move(addresses)}};
  }

  void call(double timeout_seconds) {
    const auto data = [&](std::size_t tensor) {
      const SharedBuffer& buffer = buffers_[own_.at(tensor)];
      return buffer.bytes().data() + buffer.spec().data_offset;
    };
    output_.clear();
    for (const auto& step : steps_) {
      if (const auto* transfer = std::get_if<Transfer>(&step)) {
        run_transfer(*transfer, transfer->source ? data(*transfer->source) : nullptr, data(transfer->destination));
      } else {
        launch(std::get<Json>(step), timeout_seconds);
      }
    }
  }

  // Each launch has the whole time-out, since the interpreter may need a part of it to load the kernel's source.
  void launch(const Json& request, double timeout_seconds) {
    std::vector<int> files;
    files.reserve(own_.size());
    for (const std::size_t buffer : own_) files.push_back(buffers_[buffer].file());
    const auto reply = context_.python("interpreter").call("run", request, timeout_seconds, files);
    output_ += reply.log;
    if (reply.timed_out)
      throw KernelFailure(Status::timed_out, fmt::format("it did not return within {:.3g} s", timeout_seconds));
    if (!reply.error.empty())
      throw KernelFailure(status_of(reply, reply.died ? Status::crashed : Status::launch_error), reply.error);
    if (reply.value.is_null()) return;
    const auto failure = from_json<Failure>(reply.value);
    throw KernelFailure(failure.status, one_line(failure.reason));
  }

  std::shared_ptr<JobContext> own_context_;
  JobContext& context_ = *own_context_;
  const std::vector<SharedBuffer>& buffers_;
  std::vector<std::size_t> own_;
  std::map<Digest, SourceTree> sources_;
  std::vector<std::variant<Json, Transfer>> steps_;  // a launch is a request to the Python tool
  std::string output_;
};

class Interpreter : public Device {
 public:
  Interpreter(JobContext& context, std::vector<BufferSpec> specs) : context_(context) {
    for (BufferSpec& spec : specs) buffers_.emplace_back(std::move(spec));
  }

  std::uint64_t data_address(std::size_t buffer) const override { return made_up_address(buffers_, buffer); }
  void write(std::size_t buffer, std::size_t offset, std::span<const std::byte> bytes) override {
    std::ranges::copy(bytes, buffers_.at(buffer).bytes().subspan(offset).begin());
  }
  void fill(std::size_t buffer, std::uint64_t word) override {
    fill_with_word(buffers_.at(buffer).spec().data().of(buffers_[buffer].bytes()), word);
  }

  std::span<const std::byte> read(std::size_t buffer) override { return buffers_.at(buffer).bytes(); }

  std::unique_ptr<Kernel> load(const Executable& executable, std::vector<std::size_t> buffers) override {
    return std::make_unique<InterpretedKernel>(context_, executable, std::move(buffers), buffers_);
  }

  bool hold() override { return true; }
  std::vector<std::uint32_t> cores() const override { return {}; }

 private:
  JobContext& context_;
  std::vector<SharedBuffer> buffers_;
};

}  // namespace

Capability probe_interpreter(JobContext& context) {
  const Toolchain triton = probe_python_package(context, "triton");
  const Toolchain numpy = probe_python_package(context, "numpy");
  return {.identity = key_of("interpreter 1", triton.identity, numpy.identity),
          .description = fmt::format("the interpreter of {}, with {}", triton.description, numpy.description)};
}

std::unique_ptr<Device> open_interpreter(JobContext& context, std::vector<BufferSpec> buffers) {
  return std::make_unique<Interpreter>(context, std::move(buffers));
}

}  // namespace ksweep
