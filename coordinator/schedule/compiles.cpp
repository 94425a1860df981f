#include "coordinator/schedule/compiles.h"

#include <algorithm>
#include <bit>

#include "common/base/key.h"
#include "common/codec/keys.h"

namespace ksweep {
namespace {

// Triton launches that differ only in their warps and stages share the compiler's first stages.
Digest family_of(const CompileJob& job) {
  if (traits_of(job.unit.program.language).sources != SourceKind::python_slice) return {};
  return key_of("family", job.unit.toolchain, job.unit.program, job.example.launch.args);
}

// A Triton compile takes longer with larger tiles, whose sizes are by custom named BLOCK or TILE.
std::uint32_t effort_of(const CompileJob& job) {
  constexpr std::int64_t kSmallestTile = 16;
  std::uint32_t effort = 0;
  for (const Arg& arg : job.example.launch.args) {
    const auto* size = std::get_if<std::int64_t>(&arg.value);
    const bool is_tile = arg.name.find("BLOCK") != std::string::npos || arg.name.find("TILE") != std::string::npos;
    if (is_tile && size != nullptr && *size >= kSmallestTile)
      effort += std::bit_width(static_cast<std::uint64_t>(*size));
  }
  return effort;
}

}  // namespace

Digest Compiles::key_for(const CompileJob& job) { return key_of("compile 4", job.unit, job.only_for_sweep); }

void Compiles::request(SweepId sweep, CompileJob job, const Digest& history, Once<Outcome>::Use use) {
  // A compile that may stop early has a key of its own, and a whole compile serves it unless it must stop. One without
  // stages has another, and one with them serves it.
  const Digest with_stages = key_for(job);
  const Digest whole = job.omits_stages ? key_of("without stages", with_stages) : with_stages;
  const Digest key = job.may_stop_early() ? key_of("stopping", whole, job.most_shared_bytes) : whole;
  const auto is_whole = [&](const std::optional<Outcome>& known) {
    return known &&
           std::ranges::all_of(outputs_of(known->answer), [&](const Digest& blob) { return store_.has_blob(blob); });
  };
  std::vector<Digest> keys = {key};
  if (job.most_shared_bytes > 0) keys.push_back(whole);
  if (job.omits_stages && !job.stops_at_fit) keys.push_back(with_stages);
  for (const Digest& serving : keys) {
    if (const auto known = store_.outcome(sweep, serving); is_whole(known)) return use(*known);
    if (const auto known = store_.compile(serving); is_whole(known)) {
      store_.use_compile(sweep, serving, *known);
      return use(*known);
    }
  }
  PendingCompile& pending = pending_[key];
  Waiter& waiter = pending.waiters[sweep];
  if (!waiter.outcome.then(std::move(use))) return;
  waiter.task = std::make_shared<Task>(Task{.sweep = sweep,
                                            .pins = {job.toolchain},
                                            .key = key,
                                            .history = history,
                                            .family = family_of(job),
                                            .effort = effort_of(job)});
  waiter.task->job = std::move(job);
  waiter.task->done = [this, sweep, key, whole](Task::Result result) { finish(sweep, key, whole, std::move(result)); };
  waiter.task->leased = [this, &pending, sweep](bool is_leased) {
    pending.served = is_leased ? sweep : 0;
    for (const auto& [other, its] : pending.waiters) {
      if (other == sweep) continue;
      if (!is_leased) {
        dispatcher_.submit(its.task);
      } else if (its.task->queue != nullptr) {
        Dispatcher::withdraw(its.task);
      }
    }
  };
  if (pending.served == 0) dispatcher_.submit(waiter.task);
}

// The other sweeps, for which the one that was served has left nothing.
void Compiles::requeue(const Digest& key) {
  PendingCompile& pending = pending_.at(key);
  if (pending.waiters.empty()) {
    pending_.erase(key);
  } else if (pending.served != 0 && !pending.waiters.contains(pending.served)) {
    pending.served = 0;
    for (const auto& [sweep, waiter] : pending.waiters) dispatcher_.submit(waiter.task);
  }
}

void Compiles::finish(SweepId sweep, const Digest& key, const Digest& whole, Task::Result result) {
  auto* failure = std::get_if<Failure>(&result);
  const Outcome outcome = failure != nullptr ? Outcome{Compiled{.failure = std::move(*failure), .repeatable = false}}
                                             : std::get<Outcome>(std::move(result));
  if (std::get<Compiled>(outcome.answer).repeatable) {
    const Digest& stored = std::get<Compiled>(outcome.answer).object ? whole : key;
    store_.add_compile(stored, outcome);
    const auto pending = pending_.extract(key);
    for (auto& [waiting, waiter] : pending.mapped().waiters) {
      store_.use_compile(waiting, stored, outcome);
      waiter.outcome.set(outcome);
    }
    return;
  }
  // Another sweep may allow it more time, so a failure that need not recur holds only for this one.
  store_.add_outcome(sweep, key, outcome);
  const auto own = pending_.at(key).waiters.extract(sweep);
  requeue(key);
  own.mapped().outcome.set(outcome);
}

void Compiles::close(SweepId sweep) {
  for (auto next = pending_.begin(); next != pending_.end();) {
    auto& [key, pending] = *next++;
    if (pending.waiters.erase(sweep) > 0) requeue(Digest(key));
  }
}

}  // namespace ksweep
