#include "worker/runner/jobs.h"

#include <algorithm>
#include <set>

#include "common/key.h"
#include "common/text.h"
#include "common/wire.h"
#include "worker/compile/host_cxx.h"
#include "worker/compile/python_compiler.h"
#include "worker/device/device.h"
#include "worker/host/environment.h"
#include "worker/host/machine.h"
#include "worker/measure/heat.h"
#include "worker/runner/scan.h"

namespace ksweep {
namespace {

Capability probe(Workbench& bench, const Need& need) {
  try {
    // Code for a model of CPU is built only on a host that has it.
    if (!need.language || need.target.starts_with("cpu:")) {
      Capability device = probe_device(bench, need.target);
      device.need = need;
      if (!need.language) return device;
    }
    const Toolchain found = compiler_for(*need.language).probe(bench, need.target);
    return {need, found.identity, found.description, found.instruction_set};
  } catch (const Error& error) {
    return {.need = need, .description = one_line(error.what())};
  }
}

// What is built under a toolchain's name must come from that toolchain.
const Compiler& unchanged_compiler(Workbench& bench, const Capability& toolchain) {
  const Capability present = probe(bench, toolchain.need);
  if (!toolchain.need.language || present.identity != toolchain.identity)
    throw Error("the toolchain changed during the sweep: it was {}, and now: {}", toolchain.description,
                present.description);
  return compiler_for(*toolchain.need.language);
}

// Of a memo that says that this host's files gave the unit.
Digest own_unit_key(const CompileUnit& unit) { return key_of("own unit 2", unit, compiler_settings_key()); }

Probed perform(Workbench& bench, const ProbeJob& job) {
  Probed probed;
  for (const Need& need : job.needs) probed.capabilities.push_back(probe(bench, need));
  return probed;
}

Resolved perform(Workbench& bench, const ResolveJob& job) {
  const Compiler& compiler = unchanged_compiler(bench, job.toolchain);
  const Digest key =
      key_of("resolved 2", job.toolchain.identity, job.requests, compiler_settings_key(), user_environment());
  if (const auto memo = bench.memos().find(key)) {
    const Answer known = decode<Outcome>(*memo).answer;
    const auto is_cached = [&](const Digest& blob) { return bench.blobs().verify(blob); };
    if (std::ranges::all_of(outputs_of(known), is_cached)) return std::get<Resolved>(known);
  }
  Resolved resolved;
  std::map<Digest, SourceTree> trees;
  std::set<std::string> host_files;
  std::set<Digest> units;
  for (const BuildRequest& request : job.requests) {
    const Digest& manifest = request.program.manifest;
    const SourceTree& sources = trees.try_emplace(manifest, manifest, bench.blobs(), bench.scratch()).first->second;
    Dependencies found = compiler.resolve(bench, job, request, sources);
    if (!found.failure) found.program.manifest = bench.blobs().put(encode(sources.narrowed_to(found.sources)));
    host_files.insert(found.host_files.begin(), found.host_files.end());
    resolved.resolutions.push_back({found.failure,
                                    {job.toolchain.identity, found.program, found.specialization},
                                    found.is_incomplete,
                                    found.runtime_files,
                                    found.autotuned});
    if (const Digest unit = own_unit_key(resolved.resolutions.back().unit); !found.failure && units.insert(unit).second)
      bench.memos().put(unit, "", found.host_files);
  }
  if (!has_failure(resolved) && std::ranges::none_of(resolved.resolutions, &Resolution::is_incomplete))
    bench.memos().put(key, encode(Outcome{resolved}), {host_files.begin(), host_files.end()});
  return resolved;
}

// Hosts with one compiler may still have different headers, and the key covers those of the one that resolved it.
Answer perform(Workbench& bench, const CompileJob& job) {
  const SourceTree sources(sources_of(job), bench.blobs(), bench.scratch());
  const Compiler& compiler = unchanged_compiler(bench, job.toolchain);
  if (!bench.memos().find(own_unit_key(job.unit))) {
    const Dependencies here = compiler.resolve(bench, {job.toolchain, {}, job.timeout_seconds}, job.example, sources);
    if (here.failure || here.specialization != job.unit.specialization) {
      return Aborted{fmt::format("its headers or packages are not those that the kernel was resolved with{}",
                                 here.failure ? ": " + here.failure->reason : ""),
                     Cause::host_differs};
    }
  }
  return compiler.compile(bench, job, sources);
}

HeatEvidence perform(Workbench& bench, const HeatJob& job) { return run_heat(bench, job); }

Answer perform(Workbench& bench, const ScanJob& job) { return run_scan(bench, job); }

}  // namespace

Answer perform_job(Workbench& bench, const Job& job) {
  std::optional<QuietLock> busy;
  if (!std::holds_alternative<HeatJob>(job))
    bench.add_waiting(busy.emplace(QuietLock::For::compiling).waited_seconds());
  return std::visit([&](const auto& kind) { return Answer(perform(bench, kind)); }, job);
}

void check_tools(Workbench& bench, const Job& job) {
  const QuietLock busy(QuietLock::For::compiling);
  std::visit(Overloaded{
                 [](const ProbeJob&) {},
                 [](const ScanJob&) {},
                 [&](const HeatJob& heat) {
                   const std::string& target = heat.device.need.target;
                   if (is_interpreter(target)) triton_compiler().check(bench, target);
                   // It builds the timing loops.
                   if (architecture_of(target) == "cpu" || (heat.judge && heat.judge->object)) check_cxx(bench);
                   if (heat.judge && heat.judge->program.language == Language::numpy)
                     probe_python_package(bench, "numpy");
                 },
                 [&](const auto& build) {
                   unchanged_compiler(bench, build.toolchain).check(bench, build.toolchain.need.target);
                 },
             },
             job);
}

}  // namespace ksweep
