#include "worker/runner/runner.h"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "common/error.h"
#include "common/key.h"
#include "common/process.h"
#include "common/text.h"
#include "common/wire.h"
#include "worker/compile/python_compiler.h"
#include "worker/device/device.h"
#include "worker/host/machine.h"
#include "worker/measure/heat.h"

namespace ksweep {
namespace {

class Runner {
 public:
  explicit Runner(const WorkerSettings& settings) : bench_(settings) {
    // Timing takes the last core, so everything else keeps off it.
    if (settings.compile_while_timing) pin_to(std::span(bench_.cores()).first(bench_.cores().size() - 1));
  }

  Outcome run(const Job& job) {
    std::optional<QuietLock> busy;
    if (!std::holds_alternative<HeatJob>(job)) busy.emplace(QuietLock::For::compiling);
    const auto start = Clock::now();
    Outcome outcome;
    try {
      outcome.answer = std::visit([&](const auto& kind) { return Answer(perform(kind)); }, job);
    } catch (const std::exception& error) {
      outcome.answer = Aborted{one_line(error.what())};
    }
    outcome.seconds = seconds_since(start);
    kill_children(bench_.helper_pids());
    return outcome;
  }

 private:
  Capability probe(const Need& need) {
    try {
      if (!need.language) {
        Capability device = probe_device(bench_, need.target);
        device.need = need;
        return device;
      }
      const Toolchain found = need.language == Language::numpy
                                  ? probe_python_package(bench_, "numpy")
                                  : compiler_for(*need.language).probe(bench_, need.target);
      return {need, found.identity, found.description, found.instruction_set};
    } catch (const Error& error) {
      return {.need = need, .description = one_line(error.what())};
    }
  }

  // What is built under a toolchain's name must come from that toolchain.
  const Compiler& unchanged_compiler(const Capability& toolchain) {
    if (!toolchain.need.language || probe(toolchain.need).identity != toolchain.identity) {
      throw Error("the toolchain changed during the sweep: it was {}", toolchain.description);
    }
    return compiler_for(*toolchain.need.language);
  }

  Probed perform(const ProbeJob& job) {
    Probed probed;
    for (const Need& need : job.needs) probed.capabilities.push_back(probe(need));
    return probed;
  }

  Resolved perform(const ResolveJob& job) {
    const Compiler& compiler = unchanged_compiler(job.toolchain);
    const Digest key = key_of("resolved 1", job.toolchain.identity, job.requests);
    if (const auto memo = bench_.memos().find(key)) {
      const Answer known = decode<Outcome>(*memo).answer;
      const auto is_cached = [&](const Digest& blob) { return bench_.blobs().verify(blob); };
      if (std::ranges::all_of(outputs_of(known), is_cached)) return std::get<Resolved>(known);
    }
    Resolved resolved;
    std::map<Digest, SourceTree> trees;
    std::set<std::string> host_files;
    for (const BuildRequest& request : job.requests) {
      const Digest& manifest = request.program.manifest;
      const SourceTree& sources = trees.try_emplace(manifest, manifest, bench_.blobs(), bench_.scratch()).first->second;
      Dependencies found = compiler.resolve(bench_, job, request, sources);
      if (!found.failure) found.program.manifest = bench_.blobs().put(encode(sources.narrowed_to(found.sources)));
      host_files.insert(found.host_files.begin(), found.host_files.end());
      resolved.resolutions.push_back({found.failure, {job.toolchain.identity, found.program, found.specialization}});
    }
    if (std::ranges::none_of(resolved.resolutions, [](const Resolution& one) { return one.failure.has_value(); })) {
      bench_.memos().put(key, encode(Outcome{resolved}), {host_files.begin(), host_files.end()});
    }
    return resolved;
  }

  Compiled perform(const CompileJob& job) {
    const SourceTree sources(job.unit.program.manifest, bench_.blobs(), bench_.scratch());
    return unchanged_compiler(job.toolchain).compile(bench_, job, sources);
  }

  HeatEvidence perform(const HeatJob& job) { return run_heat(bench_, job); }

  Workbench bench_;
};

void end_with_descendants(int /*signal*/) {
  kill_children();
  _exit(1);
}

}  // namespace

void serve_jobs(const WorkerSettings& settings) {
  adopt_orphans();
  std::signal(SIGTERM, end_with_descendants);
  Runner runner(settings);
  while (const auto frame = read_frame(kChannelFd)) write_frame(kChannelFd, encode(runner.run(decode<Job>(*frame))));
}

}  // namespace ksweep
