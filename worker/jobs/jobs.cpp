#include "worker/jobs/jobs.h"

#include <algorithm>
#include <set>

#include "common/base/key.h"
#include "common/base/text.h"
#include "common/codec/keys.h"
#include "common/codec/wire.h"
#include "worker/backends/devices.h"
#include "worker/compile/host_cxx.h"
#include "worker/compile/python_compiler.h"
#include "worker/host/environment.h"
#include "worker/host/machine.h"
#include "worker/host/sandbox.h"
#include "worker/jobs/scan.h"
#include "worker/jobs/trace.h"
#include "worker/jobs/worker_heat_host.h"
#include "worker/measure/heat.h"

namespace ksweep {
namespace {

Capability probe(JobContext& context, const Need& need) {
  try {
    // Code for a model of CPU is built only on a host that has it.
    if (!need.language || (need.target.is_cpu() && need.target.names_model())) {
      Capability device = probe_device(context, need.target);
      device.need = need;
      if (!need.language) return device;
    }
    JobContext& own = context.with_toolchain(need.toolchain);
    if (!need.toolchain.empty() && !builds(context.settings().toolchains, need.toolchain, *need.language))
      throw Error("its toolchain `{}` does not have {}", need.toolchain, builders_of(*need.language));
    const Toolchain found = compiler_for(*need.language).probe(own, need.build_target());
    return {need, found.identity, found.description, found.instruction_set};
  } catch (const Error& error) {
    return {.need = need, .description = one_line(error.what())};
  }
}

// What is built under a toolchain's name must come from that toolchain.
const Compiler& unchanged_compiler(JobContext& context, const Capability& toolchain) {
  const Capability present = probe(context, toolchain.need);
  if (!toolchain.need.language || present.identity != toolchain.identity)
    throw Error("the toolchain changed during the sweep: it was {}, and now: {}", toolchain.description,
                present.description);
  return compiler_for(*toolchain.need.language);
}

// Of a memo that says that this host's files gave the unit.
Digest own_unit_key(const CompileUnit& unit) { return key_of("own unit 2", unit, compiler_settings_key()); }

Probed perform(JobContext& context, const ProbeJob& job) {
  Probed probed;
  for (const Need& need : job.needs) probed.capabilities.push_back(probe(context, need));
  return probed;
}

Resolved perform(JobContext& of_job, const ResolveJob& job) {
  const Compiler& compiler = unchanged_compiler(of_job.of_runner(), job.toolchain);
  JobContext& context = of_job.with_toolchain(job.toolchain.need.toolchain);
  const Digest key = key_of("resolved 3", job.toolchain.identity, job.requests, compiler_settings_key(),
                            user_environment(), context.is_confined());
  if (const auto memo = context.memos().find(key)) {
    const Answer known = decode<Outcome>(*memo).answer;
    const auto is_cached = [&](const Digest& blob) { return context.blobs().verify(blob); };
    if (std::ranges::all_of(outputs_of(known), is_cached)) return std::get<Resolved>(known);
  }
  Resolved resolved;
  std::map<Digest, SourceTree> trees;
  std::set<std::string> host_files;
  std::set<Digest> units;
  Tracer tracer(context, job.timeout_seconds);
  for (const BuildRequest& request : job.requests) {
    const Digest& manifest = request.program.manifest;
    const SourceTree& sources = trees.try_emplace(manifest, manifest, context.blobs(), context.scratch()).first->second;
    if (request.trace) {
      resolved.resolutions.push_back(tracer.trace(request, sources, host_files));
      continue;
    }
    Dependencies found = compiler.resolve(context, job, request, sources);
    // Confined Python could claim the key of another's kernel, unless its key covers all of its files.
    const bool keeps_all = context.is_confined() && traits_of(request.program.language).sources != SourceKind::includes;
    if (!found.failure)
      found.program.manifest = keeps_all ? manifest : context.blobs().put(encode(sources.narrowed_to(found.sources)));
    found.program.toolchain.clear();  // the unit has the toolchain's identity, whatever its name is
    host_files.insert(found.host_files.begin(), found.host_files.end());
    resolved.resolutions.push_back({found.failure,
                                    {job.toolchain.identity, found.program, found.specialization},
                                    found.is_incomplete,
                                    found.runtime_files,
                                    found.autotuned});
    if (const Digest unit = own_unit_key(resolved.resolutions.back().unit); !found.failure && units.insert(unit).second)
      context.memos().put(unit, "", found.host_files);
  }
  if (!has_failure(resolved) && std::ranges::none_of(resolved.resolutions, &Resolution::is_incomplete))
    context.memos().put(key, encode(Outcome{resolved}), {host_files.begin(), host_files.end()});
  return resolved;
}

// They would make one mistake look like another in each compile. Only a file's extension stays.
void drop_temporary_names(std::string& reason, const fs::path& scratch) {
  for (const std::string& folder : {scratch.native() + '/', std::string("/tmp/tmp"), std::string("/tmp/cc")}) {
    for (std::size_t at = 0; (at = reason.find(folder, at)) != std::string::npos; ++at) {
      if (at > 0 && std::string_view(" '\"`(").find(reason[at - 1]) == std::string_view::npos) continue;
      const std::size_t length = reason.find_first_of(" :,'\"`()", at + folder.size()) - at;
      reason.replace(at, length, "<temporary>" + fs::path(reason.substr(at, length)).extension().native());
    }
  }
}

// Hosts with one compiler may still have different headers, and the key covers those of the one that resolved it.
Answer perform(JobContext& of_job, const CompileJob& job) {
  const Compiler& compiler = unchanged_compiler(of_job.of_runner(), job.toolchain);
  JobContext& context = of_job.with_toolchain(job.toolchain.need.toolchain);
  const SourceTree sources(sources_of(job), context.blobs(), context.scratch());
  if (!context.memos().find(own_unit_key(job.unit))) {
    const Dependencies here = compiler.resolve(context, {job.toolchain, {}, job.timeout_seconds}, job.example, sources);
    if (here.failure || here.specialization != job.unit.specialization) {
      return Aborted{fmt::format("its headers or packages are not those that the kernel was resolved with{}",
                                 here.failure ? ": " + here.failure->reason : ""),
                     Cause::host_differs};
    }
  }
  Compiled compiled = compiler.compile(context, job, sources);
  if (compiled.failure) drop_temporary_names(compiled.failure->reason, context.scratch());
  // An unconfined sweep may succeed where this one was refused something.
  compiled.repeatable &= !(compiled.failure && context.is_confined());
  return compiled;
}

HeatEvidence perform(JobContext& context, const HeatJob& job) { return run_heat(*worker_heat_host(context, job), job); }

Answer perform(JobContext& context, const ScanJob& job) { return run_scan(context, job); }

// A new Python process costs half as much as a small Triton compile, so jobs that build Triton kernels from the same
// files with the same flags share theirs. Their launches are only data. Empty for any other job.
Digest code_of(const Job& job) {
  std::span<const BuildRequest> requests;
  if (const auto* compile = std::get_if<CompileJob>(&job)) requests = {&compile->example, 1};
  if (const auto* resolve = std::get_if<ResolveJob>(&job)) requests = resolve->requests;
  std::set<Digest> codes;
  for (const BuildRequest& request : requests) {
    if (request.trace || traits_of(request.program.language).sources != SourceKind::python_slice) return {};
    codes.insert(key_of("code", request.program.manifest, request.program.flags));
  }
  return codes.size() == 1 ? *codes.begin() : Digest{};
}

}  // namespace

Answer perform_job(JobContext& context, const Job& job) {
  std::optional<TimingLock> busy;
  if (!std::holds_alternative<HeatJob>(job))
    context.add_waiting(busy.emplace(TimingLock::For::compiling).waited_seconds());
  const bool is_confined =
      asks_for_sandbox(job) || (context.settings().sandbox && !std::holds_alternative<ProbeJob>(job));
  if (const std::string why = is_confined ? why_no_sandbox() : ""; !why.empty())
    return Aborted{"it cannot confine users' code: " + why, Cause::host_differs};
  const std::shared_ptr<JobContext> own = is_confined ? context.confined_for(code_of(job)) : context.apart();
  return std::visit([&](const auto& kind) { return Answer(perform(*own, kind)); }, job);
}

void check_tools(JobContext& context, const Job& job) {
  const TimingLock busy(TimingLock::For::compiling);
  std::visit(Overloaded{
                 [](const ProbeJob&) {},
                 [](const ScanJob&) {},
                 [&](const HeatJob& heat) {
                   const Target& target = heat.device.need.target;
                   if (target.is_interpreter()) triton_compiler().check(context, target);
                   // The C++ compiler builds the timing loops.
                   if (target.is_cpu() || (heat.reference_program && heat.reference_program->object))
                     check_cxx(context);
                   if (heat.reference_program && !heat.reference_program->object) {
                     const Compiler& of_reference = compiler_for(heat.reference_program->program.language);
                     of_reference.probe(context, Target::example_of(TargetKind::cpu));
                     of_reference.check(context, target);
                   }
                 },
                 [&](const auto& build) {
                   const Need& need = build.toolchain.need;
                   unchanged_compiler(context, build.toolchain)
                       .check(context.with_toolchain(need.toolchain), need.build_target());
                 },
             },
             job);
}

}  // namespace ksweep
