#include "worker/device/interpreter.h"

#include <algorithm>

#include "common/key.h"
#include "common/python_helper.h"
#include "common/text.h"
#include "worker/compile/python_compiler.h"
#include "worker/device/shared_buffer.h"

namespace ksweep {
namespace {

// A buffer's address is made up, so that tables of pointers can be filled in before there is a
// Python process. worker/python/guarded_memory.py checks and translates each access.
constexpr std::uint64_t kFirstAddress = std::uint64_t{1} << 45;
constexpr std::uint64_t kBetweenBuffers = std::uint64_t{1} << 36;

class InterpretedKernel : public Kernel {
 public:
  InterpretedKernel(Workbench& bench, const Descriptor& descriptor, Json places,
                    const std::vector<SharedBuffer>& buffers)
      : bench_(bench), buffers_(buffers), sources_(descriptor.sources, bench.blobs(), bench.scratch()) {
    request_ = Json::parse(descriptor.metadata);
    request_.update({{"directory", sources_.directory().native()},
                     {"file", sources_.main_file()},
                     {"target", "interpreter"},
                     {"launch", to_json(descriptor.launch)},
                     {"buffers", std::move(places)}});
  }

  std::vector<double> run(const Batches& /*batches*/, const LaterCalls& later, double timeout_seconds) override {
    std::map<const SharedBuffer*, std::vector<std::byte>> saved;
    for (const SharedBuffer& buffer : buffers_) {
      if (buffer.spec().restored && !later.calls.empty())
        saved[&buffer].assign(data_of(buffer).begin(), data_of(buffer).end());
    }
    call(timeout_seconds);
    for (const std::vector<Overwrite>& overwrites : later.calls) {
      const SharedBuffer source({.bytes = later.bytes}, later.path);
      for (const auto& [buffer, bytes] : saved) std::ranges::copy(bytes, data_of(*buffer).begin());
      for (const Overwrite& part : overwrites)
        std::ranges::copy(source.bytes().subspan(part.source, part.bytes), &buffers_[part.buffer].bytes()[part.offset]);
      call(timeout_seconds);
    }
    return {};
  }

  std::string take_output() override { return std::exchange(output_, {}); }

 private:
  static std::span<std::byte> data_of(const SharedBuffer& buffer) {
    return buffer.bytes().subspan(buffer.spec().data_offset, buffer.spec().data_bytes);
  }

  void call(double timeout_seconds) {
    const auto reply = bench_.python("interpreter").call("run", request_, timeout_seconds);
    output_ = reply.log;
    if (reply.timed_out)
      throw KernelFailure(Status::timed_out, fmt::format("it did not return within {:.3g} s", timeout_seconds));
    if (!reply.error.empty()) throw KernelFailure(reply.died ? Status::crashed : Status::launch_error, reply.error);
    if (reply.value.is_null()) return;
    const auto failure = from_json<Failure>(reply.value);
    throw KernelFailure(failure.status, one_line(failure.reason));
  }

  Workbench& bench_;
  const std::vector<SharedBuffer>& buffers_;
  SourceTree sources_;
  Json request_;
  std::string output_;
};

class Interpreter : public Device {
 public:
  Interpreter(Workbench& bench, std::vector<BufferSpec> specs) : bench_(bench) {
    for (BufferSpec& spec : specs) buffers_.emplace_back(std::move(spec));
  }

  std::uint64_t data_address(std::size_t buffer) const override {
    return kFirstAddress + buffer * kBetweenBuffers + buffers_.at(buffer).spec().data_offset;
  }
  void write(std::size_t buffer, std::span<const std::byte> bytes) override {
    std::ranges::copy(bytes, buffers_.at(buffer).bytes().begin());
  }
  std::span<const std::byte> read(std::size_t buffer) override { return buffers_.at(buffer).bytes(); }

  std::unique_ptr<Kernel> load(const Descriptor& descriptor, std::vector<std::size_t> buffers) override {
    Json places = Json::object();
    for (const std::size_t buffer : buffers) {
      const BufferSpec& spec = buffers_.at(buffer).spec();
      places[spec.name] = {{"path", buffers_[buffer].path()},
                           {"start", data_address(buffer) - spec.data_offset},
                           {"size", spec.bytes},
                           {"address", data_address(buffer)},
                           {"data_size", spec.data_bytes}};
    }
    return std::make_unique<InterpretedKernel>(bench_, descriptor, std::move(places), buffers_);
  }

  bool hold() override { return true; }
  std::vector<std::uint32_t> cores() const override { return {}; }

 private:
  Workbench& bench_;
  std::vector<SharedBuffer> buffers_;
};

}  // namespace

Capability probe_interpreter(Workbench& bench) {
  const Toolchain triton = probe_python_package(bench, "triton");
  const Toolchain numpy = probe_python_package(bench, "numpy");
  return {.identity = key_of("interpreter 1", triton.identity, numpy.identity),
          .description = fmt::format("the interpreter of {}, with {}", triton.description, numpy.description)};
}

std::unique_ptr<Device> open_interpreter(Workbench& bench, std::vector<BufferSpec> buffers) {
  return std::make_unique<Interpreter>(bench, std::move(buffers));
}

}  // namespace ksweep
