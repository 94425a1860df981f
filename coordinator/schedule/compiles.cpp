#include "coordinator/schedule/compiles.h"

#include <algorithm>

#include "common/base/key.h"
#include "common/codec/keys.h"

namespace ksweep {

Digest Compiles::key_for(const CompileJob& job) { return key_of("compile 3", job.unit, job.only_for_sweep); }

void Compiles::request(SweepId sweep, CompileJob job, const Digest& history, Once<Outcome>::Use use) {
  const Digest key = key_for(job);
  const auto is_whole = [&](const std::optional<Outcome>& known) {
    return known &&
           std::ranges::all_of(outputs_of(known->answer), [&](const Digest& blob) { return store_.has_blob(blob); });
  };
  if (const auto known = store_.outcome(sweep, key); is_whole(known)) return use(*known);
  if (const auto known = store_.compile(key); is_whole(known)) {
    store_.use_compile(sweep, key, *known);
    return use(*known);
  }
  PendingCompile& pending = pending_[key];
  Waiter& waiter = pending.waiters[sweep];
  if (!waiter.outcome.then(std::move(use))) return;
  const Capability toolchain = job.toolchain;
  waiter.task = std::make_shared<Task>(Task{sweep, std::move(job), {toolchain}, key, history});
  waiter.task->done = [this, sweep, key](Task::Result result) { finish(sweep, key, std::move(result)); };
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

void Compiles::finish(SweepId sweep, const Digest& key, Task::Result result) {
  auto* failure = std::get_if<Failure>(&result);
  const Outcome outcome = failure != nullptr ? Outcome{Compiled{.failure = std::move(*failure), .repeatable = false}}
                                             : std::get<Outcome>(std::move(result));
  if (std::get<Compiled>(outcome.answer).repeatable) {
    store_.add_compile(key, outcome);
    const auto pending = pending_.extract(key);
    for (auto& [waiting, waiter] : pending.mapped().waiters) {
      store_.use_compile(waiting, key, outcome);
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
