// A heat's host whose kernels are functions of the test, and whose clock moves only by the times that they state.
#pragma once

#include "worker/measure/heat_host.h"

namespace ksweep {

// One launch of a scripted kernel. Its first argument is `in`, and its second is `out`.
struct ScriptedCall {
  std::span<float> in;
  std::span<float> out;
  std::vector<float>& memory;  // that this instance of the kernel keeps between calls
  int number = 0;              // of the calls that this instance had before
  bool is_timed = false;       // whether the heat has taken the device for timing
  std::uint32_t threads = 1;
  double microseconds = 100;           // that it takes; the script may change it
  double unreported_microseconds = 0;  // that it takes besides, and hides from the timer
};
using Script = std::function<void(ScriptedCall&)>;

// The right kernel, and what the oracle computes.
void twice(ScriptedCall& call);

class ScriptedHost : public HeatHost {
 public:
  std::map<std::string, Script> kernels = {{"twice", twice}};  // by symbol
  bool oracle_fails = false;
  bool gets_timing_lock = true;
  bool uses_openmp = false;
  bool is_costly_to_read = false;                // as a GPU is
  std::size_t fetched_bytes = 0;                 // of the elements of large inputs
  std::optional<std::string> float_mode_change;  // that every kernel makes
  std::uint64_t memory = std::uint64_t{1} << 30;
  double now = 0;

  std::unique_ptr<Device> open_device(const Target& target, std::vector<BufferSpec> buffers,
                                      const DeviceOptions& options) override;
  double seconds() const override { return now; }
  std::uint32_t cores() const override { return 2; }
  std::uint64_t memory_limit() const override { return memory; }
  const BlobStore& blobs() const override { return blobs_; }
  void compute_input(const Tensor& tensor, const WriteElements& write, std::span<std::byte> dense) override {
    write(tensor.init.sources.at(0), dense);
  }
  Digest store_log(std::string_view /*log*/) override { return {}; }
  Outputs call_python_oracle(const PythonCall& call) override;
  // Refuses outputs with a NaN, and no others.
  std::optional<std::string> call_python_check(const PythonCall& call, const Outputs& outputs) override;
  void record_reference_uses(HeatEvidence& /*evidence*/) override {}

 private:
  TempDir folder_{fs::temp_directory_path()};
  BlobStore blobs_{folder_.path(), /*durable=*/false};
};

// A heat with an oracle, from an input `x` to an output `y`. Each variant is a list of kernels, which hand their values
// on through scratch. The first variant is the baseline.
HeatJob scripted_job(const std::vector<std::vector<std::string>>& variants, Stage until = Stage::time);
// The same, where `x` is a large input, of which kernels see only the first elements.
HeatJob with_large_input(HeatJob job);

}  // namespace ksweep
