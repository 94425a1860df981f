#include "coordinator/schedule/builder.h"

#include "common/key.h"

namespace ksweep {
namespace {

// Resolving C++ runs the preprocessor for each request; Python's cost is importing the file, once for each batch.
std::size_t batch_size(Language language) { return language == Language::cpp ? 8 : 256; }

}  // namespace

void Builder::request(const Capability& toolchain, BuildRequest request, double timeout_seconds, Once<Built>::Use use) {
  const Digest group = key_of("batch", toolchain, request.program.manifest, timeout_seconds);
  Once<Built>& result = requests_[key_of("request", group, request)];
  if (!result.then(std::move(use))) return;
  Batch& batch = batches_.try_emplace(group, Batch{{toolchain, {}, timeout_seconds}}).first->second;
  const std::size_t most = batch_size(request.program.language);
  batch.job.requests.push_back(std::move(request));
  batch.results.push_back(&result);
  if (batch.results.size() == most) submit(std::move(batches_.extract(group).mapped()));
}

void Builder::flush() {
  for (auto& [group, batch] : std::exchange(batches_, {})) submit(std::move(batch));
}

void Builder::submit(Batch batch) {
  Task task{batch.job, {batch.job.toolchain}};
  task.done = [this, batch = std::move(batch)](const Task::Result& result) {
    const Digest& toolchain = batch.job.toolchain.identity;
    if (const auto* failure = std::get_if<Failure>(&result)) {
      for (Once<Built>* one : batch.results) finish(*one, {{.failure = *failure, .toolchain = toolchain}});
      return;
    }
    const auto& [outcome, host] = std::get<1>(result);
    ledger_.add_host(sweep_, host);
    for (std::size_t i = 0; i < batch.results.size(); ++i) {
      const Resolution& resolution = std::get<Resolved>(outcome.answer).resolutions[i];
      if (resolution.failure) {
        finish(*batch.results[i], {{.failure = resolution.failure, .toolchain = toolchain, .worker = outcome.worker}});
      } else {
        compile(batch.job, i, resolution.unit, *batch.results[i]);
      }
    }
  };
  dispatcher_.submit(std::move(task));
}

void Builder::compile(const ResolveJob& job, std::size_t request, const CompileUnit& unit, Once<Built>& result) {
  const Build start{.key = Compiles::key_for(unit), .toolchain = unit.toolchain, .manifest = unit.program.manifest};
  // A failure that no store keeps, such as a time-out, is still not repeated within the sweep.
  Once<Outcome>& compiled = units_[start.key];
  const bool is_first = compiled.then([this, start, &result](const Outcome& outcome) {
    Built built{start, std::get<Compiled>(outcome.answer)};
    built.build.failure = built.compiled.failure;
    built.build.seconds = outcome.seconds;
    built.build.worker = outcome.worker;
    built.build.compiled_for_sweep = outcome.sweep == sweep_;
    finish(result, std::move(built));
  });
  if (!is_first) return;
  compiles_.request(sweep_, {job.toolchain, unit, job.requests[request], job.timeout_seconds},
                    [&compiled](const Outcome& outcome) { compiled.set(outcome); });
}

void Builder::finish(Once<Built>& result, Built built) {
  ++finished_;
  result.set(std::move(built));
}

}  // namespace ksweep
