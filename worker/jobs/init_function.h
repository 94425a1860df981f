#pragma once

#include "worker/host/job_context.h"
#include "worker/measure/inputs.h"

namespace ksweep {

// Makes a job's inputs, also those whose `init` is a Python function.
class InputMaker {
 public:
  InputMaker(JobContext& context, double timeout_seconds) : context_(context), timeout_seconds_(timeout_seconds) {}
  InputMaker(const InputMaker&) = delete;
  ~InputMaker();

  // Writes the tensor's dense elements. Throws InitError.
  void make(const Tensor& tensor, std::uint64_t seed, Draw draw, std::span<std::byte> dense);
  // As HeatHost::compute_input().
  void compute(const Tensor& tensor, const WriteElements& write, std::span<std::byte> dense);

 private:
  JobContext& context_;
  double timeout_seconds_;
  bool has_called_ = false;
};

}  // namespace ksweep
