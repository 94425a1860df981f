#include "coordinator/schedule/builder.h"

#include "common/base/key.h"
#include "common/codec/keys.h"

namespace ksweep {

void Builder::request(Order order, Once<Built>::Use use) {
  Digest group = key_of("batch", order.toolchain, order.request.program.manifest, order.timeout_seconds);
  if (order.is_confined) group = key_of("confined", group);
  Digest key = key_of("request 1", group, order.request);
  if (order.most_shared_bytes > 0 || order.stops_at_fit) key = key_of("stopping", key, order.most_shared_bytes);
  if (!requests_[key].then(std::move(use))) return;
  ++requested_;
  if (const auto resolved = store_.outcome(sweep_, key)) return compile(key, order, *resolved);
  const std::size_t most = traits_of(order.request.program.language).builds_in_resolve_job;
  Batch& batch = batches_[group];
  batch.emplace_back(key, std::move(order));
  if (batch.size() == most) submit(std::move(batches_.extract(group).mapped()));
}

void Builder::flush() {
  constexpr std::size_t kMostRemembered = 4096;
  for (auto& [group, batch] : std::exchange(batches_, {})) submit(std::move(batch));
  if (requests_.size() - (requested_ - finished_) > kMostRemembered)
    std::erase_if(requests_, [](const auto& entry) { return entry.second.known(); });
}

void Builder::submit(Batch batch) {
  const Order& first = batch.front().second;
  ResolveJob job{first.toolchain, {}, first.timeout_seconds, first.is_confined};
  for (const auto& [key, order] : batch) job.requests.push_back(order.request);
  const Digest job_key = key_of("resolve 1", sweep_, job);
  const auto task = std::make_shared<Task>(Task{sweep_, std::move(job), {first.toolchain}, job_key});
  task->done = [this, batch = std::move(batch)](const Task::Result& result) {
    const auto* whole = std::get_if<Outcome>(&result);
    for (std::size_t i = 0; i < batch.size(); ++i) {
      const Outcome one = whole != nullptr
                              ? Outcome{Resolved{{std::get<Resolved>(whole->answer).resolutions[i]}}, 0, whole->worker}
                              : Outcome{Resolved{{{.failure = std::get<Failure>(result)}}}};
      store_.add_outcome(sweep_, batch[i].first, one);
      compile(batch[i].first, batch[i].second, one);
    }
  };
  dispatcher_.submit(task);
}

void Builder::compile(const Digest& key, const Order& order, const Outcome& resolved) {
  const Resolution& resolution = std::get<Resolved>(resolved.answer).resolutions.at(0);
  Built start{.failure = resolution.failure,
              .build = {.toolchain = order.toolchain.identity,
                        .worker = resolved.worker,
                        .runtime_files = resolution.runtime_files,
                        .autotuned = resolution.autotuned},
              .instruction_set = order.toolchain.instruction_set,
              .trace = resolution.trace};
  if (start.failure || start.trace || !traits_of(order.request.program.language).writes_kernels)
    return finish(key, std::move(start));

  CompileJob job{order.toolchain,
                 resolution.unit,
                 order.request,
                 order.timeout_seconds,
                 resolution.is_incomplete ? sweep_ : 0,
                 order.most_shared_bytes,
                 order.stops_at_fit,
                 order.omits_stages,
                 order.is_confined};
  start.build.key = Compiles::key_for(job);
  start.build.manifest = job.unit.program.manifest;
  compiles_.request(sweep_, std::move(job), order.history, [this, start, key](const Outcome& outcome) {
    Built built = start;
    built.compiled = std::get<Compiled>(outcome.answer);
    built.failure = built.compiled.failure;
    built.build.seconds = outcome.seconds;
    built.build.worker = outcome.worker;
    built.build.ended = outcome.ended;
    built.build.compiled_for_sweep = outcome.sweep == sweep_;
    finish(key, std::move(built));
  });
}

void Builder::finish(const Digest& key, Built built) {
  ++finished_;
  requests_.at(key).set(std::move(built));
}

}  // namespace ksweep
