#pragma once

#include <set>

#include "worker/host/job_context.h"
#include "worker/host/source_tree.h"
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
  std::shared_ptr<JobContext> of_functions_;
  std::map<Digest, SourceTree> sources_;
  std::set<Helper*> tools_;  // that have run a function
};

}  // namespace ksweep
