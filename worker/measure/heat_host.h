// All that a heat needs of the machine that it runs on. The worker's is in worker/jobs, and the unit tests script one.
#pragma once

#include "common/base/blob_store.h"
#include "common/model/job.h"
#include "worker/device/sanitizer_call.h"
#include "worker/measure/buffer_image.h"
#include "worker/measure/inputs.h"

namespace ksweep {

// Values of outputs, dense and widened, by name.
using Outputs = std::map<std::string, Pages>;

// The oracle or the check is at fault, so nothing is known about the kernels.
class ReferenceFailure : public std::runtime_error {
 public:
  ReferenceFailure(const HeatJob& job, std::string_view cause, Digest log)
      : std::runtime_error(fmt::format("the {} `{}` failed, so the kernel was not checked: {}", name_of(job.reference),
                                       job.reference_program.value().program.entry, cause)),
        log_(log) {}
  const Digest& log() const { return log_; }

 private:
  Digest log_;
};

// One call of the job's oracle or check, if that is in Python.
struct PythonCall {
  LaunchWithTensors launch;  // with widened dtypes
  // Writes the elements that a tensor starts with, dense and widened.
  std::function<void(const std::string& name, std::span<std::byte> wide)> initial;
  double timeout_seconds = 0;
  std::map<std::string, const BufferImage*> large_inputs;  // the same tensors before they are widened
  bool in_own_dtypes = false;  // the oracle narrows its inputs again, and only its outputs are widened
};

class HeatHost {
 public:
  virtual ~HeatHost() = default;

  virtual std::unique_ptr<Device> open_device(const Target& target, std::vector<BufferSpec> buffers,
                                              const DeviceOptions& options) = 0;
  // For any target but the interpreter, which is its own sanitizer.
  virtual SanitizerResult sanitize(const SanitizerCall& /*call*/) { return {}; }
  // A steady clock, for deciding when to stop. The times of kernels come from the device.
  virtual double seconds() const = 0;
  virtual std::uint32_t cores() const = 0;
  // For the tensors and their references.
  virtual std::uint64_t memory_limit() const = 0;
  // Has the files that tensors are initialized from.
  virtual const BlobStore& blobs() const = 0;
  // A host may have a quicker way to the same bytes.
  virtual void generate_input(const Tensor& tensor, std::uint64_t seed, Draw draw, std::span<std::byte> dense) {
    generate(tensor, seed, draw, blobs(), dense);
  }
  // Calls the function of the tensor's `init`. `write` gives the elements of each source that is not computed itself.
  // Throws InitError.
  virtual void compute_input(const Tensor& tensor, const WriteElements& write, std::span<std::byte> dense) = 0;
  // Returns no digest for an empty log.
  virtual Digest store_log(std::string_view log) = 0;

  // These two throw ReferenceFailure. A check returns why it refuses the outputs, if it does.
  virtual Outputs call_python_oracle(const PythonCall& call) = 0;
  virtual std::optional<std::string> call_python_check(const PythonCall& call, const Outputs& outputs) = 0;
  // Adds which of the host's modules and files those calls have used so far.
  virtual void record_reference_uses(HeatEvidence& evidence) = 0;
};

// Measures from its construction, on the host's clock.
class Stopwatch {
 public:
  explicit Stopwatch(const HeatHost& host) : host_(host), start_(host.seconds()) {}
  double seconds() const { return host_.seconds() - start_; }

 private:
  const HeatHost& host_;
  double start_;
};

}  // namespace ksweep
