#include "worker/sanitize/sanitizers.h"

#include "common/base/key.h"
#include "common/codec/keys.h"
#include "common/codec/wire.h"
#include "worker/compile/compiler.h"

namespace ksweep {

Compiled SanitizerTask::rebuild(JobContext& builder, const Step& step, const Capability& toolchain,
                                const std::vector<std::string>& flags) const {
  const LanguageTraits& traits = traits_of(step.program.language);
  const Compiler& compiler = compiler_for(step.program.language);
  const SourceTree sources(step.program.manifest, builder.blobs(), builder.scratch());
  BuildRequest request{step.program, with_its_tensors(step.launch, executable().tensors)};
  request.program.flags.insert(request.program.flags.end(), flags.begin(), flags.end());
  if (traits.has_c_entries) request.program.entry.clear();
  const Dependencies found = compiler.resolve(builder, {toolchain, {}, job.timeout_seconds}, request, sources);
  if (found.failure) return {.failure = found.failure};

  const CompileUnit unit{toolchain.identity, found.program, found.specialization};
  const Digest key = key_of("sanitized build 1", unit);
  if (const auto memo = builder.memos().find(key)) {
    const auto known = std::get<Compiled>(decode<Outcome>(*memo).answer);
    if (builder.blobs().verify(known.object)) return known;
  }
  const Compiled compiled = compiler.compile(builder, {toolchain, unit, request, job.timeout_seconds}, sources);
  if (!compiled.failure && !found.is_incomplete) builder.memos().put(key, encode(Outcome{compiled}), found.host_files);
  return compiled;
}

SanitizerResult run_sanitizers(JobContext& context, const HeatJob& job, const SanitizerCall& call) {
  const std::shared_ptr<JobContext> own = context.apart();
  const SanitizerTask task{*own, job, call};
  if (task.executable().runs_in_python()) return {};
  switch (job.device.need.target.kind()) {
    case TargetKind::cpu: return sanitize_on_cpu(task);
    case TargetKind::opencl: return run_oclgrind(task);
    case TargetKind::nvidia: return run_compute_sanitizer(task);
    default: return {};
  }
}

}  // namespace ksweep
