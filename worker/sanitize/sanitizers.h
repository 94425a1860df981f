// Calls a variant under other people's tools, which find the faults that right outputs hide.
#pragma once

#include "common/model/job.h"
#include "worker/device/sanitizer_call.h"
#include "worker/host/job_context.h"

namespace ksweep {

struct SanitizerTask {
  JobContext& context;
  const HeatJob& job;
  const SanitizerCall& call;

  const Executable& executable() const { return job.variants.at(call.variant).executable; }
  const std::vector<Step>& steps() const { return job.to_sanitize.at(call.variant).steps; }

  // Builds a step again, with those flags after its own. The context must have the step's toolchain.
  Compiled rebuild(JobContext& builder, const Step& step, const Capability& toolchain,
                   const std::vector<std::string>& flags) const;
  SanitizerResult failed(Status status, const std::string& reason, std::string_view log = {}) const {
    return {Failure{status, reason, context.store_log(log)}};
  }
};

SanitizerResult run_sanitizers(JobContext& context, const HeatJob& job, const SanitizerCall& call);

SanitizerResult sanitize_on_cpu(const SanitizerTask& task);
SanitizerResult run_oclgrind(const SanitizerTask& task);
SanitizerResult run_compute_sanitizer(const SanitizerTask& task);

}  // namespace ksweep
