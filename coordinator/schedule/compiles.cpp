#include "coordinator/schedule/compiles.h"

#include <algorithm>

#include "common/key.h"

namespace ksweep {

Digest Compiles::key_for(const CompileJob& job) { return key_of("compile 3", job.unit, job.only_for_sweep); }

void Compiles::request(SweepId sweep, CompileJob job, const Digest& history, Once<Outcome>::Use use) {
  const Digest key = key_for(job);
  const auto is_whole = [&](const std::optional<Outcome>& known) {
    return known &&
           std::ranges::all_of(outputs_of(known->answer), [&](const Digest& blob) { return ledger_.has_blob(blob); });
  };
  if (const auto known = ledger_.outcome(sweep, key); is_whole(known)) return use(*known);
  if (const auto known = ledger_.compile(key); is_whole(known)) {
    ledger_.use_compile(sweep, key, *known);
    return use(*known);
  }
  Flight& flight = flights_[key];
  Waiter& waiter = flight.waiters[sweep];
  if (!waiter.outcome.then(std::move(use))) return;
  const Capability toolchain = job.toolchain;
  waiter.task = std::make_shared<Task>(Task{sweep, std::move(job), {toolchain}, key, history});
  waiter.task->done = [this, sweep, key](Task::Result result) { finish(sweep, key, std::move(result)); };
  waiter.task->leased = [this, &flight, sweep](bool is_leased) {
    flight.served = is_leased ? sweep : 0;
    for (const auto& [other, its] : flight.waiters) {
      if (other == sweep) continue;
      if (!is_leased) {
        dispatcher_.submit(its.task);
      } else if (its.task->queue != nullptr) {
        Dispatcher::withdraw(its.task);
      }
    }
  };
  if (flight.served == 0) dispatcher_.submit(waiter.task);
}

// The other sweeps, for which the one that was served has left nothing.
void Compiles::requeue(const Digest& key) {
  Flight& flight = flights_.at(key);
  if (flight.waiters.empty()) {
    flights_.erase(key);
  } else if (flight.served != 0 && !flight.waiters.contains(flight.served)) {
    flight.served = 0;
    for (const auto& [sweep, waiter] : flight.waiters) dispatcher_.submit(waiter.task);
  }
}

void Compiles::finish(SweepId sweep, const Digest& key, Task::Result result) {
  auto* failure = std::get_if<Failure>(&result);
  const Outcome outcome = failure != nullptr ? Outcome{Compiled{.failure = std::move(*failure), .repeatable = false}}
                                             : std::get<Outcome>(std::move(result));
  if (std::get<Compiled>(outcome.answer).repeatable) {
    ledger_.add_compile(key, outcome);
    const auto flight = flights_.extract(key);
    for (auto& [waiting, waiter] : flight.mapped().waiters) {
      ledger_.use_compile(waiting, key, outcome);
      waiter.outcome.set(outcome);
    }
    return;
  }
  // Another sweep may allow it more time, so a failure that need not recur holds only for this one.
  ledger_.add_outcome(sweep, key, outcome);
  const auto own = flights_.at(key).waiters.extract(sweep);
  requeue(key);
  own.mapped().outcome.set(outcome);
}

void Compiles::close(SweepId sweep) {
  for (auto next = flights_.begin(); next != flights_.end();) {
    auto& [key, flight] = *next++;
    if (flight.waiters.erase(sweep) > 0) requeue(Digest(key));
  }
}

}  // namespace ksweep
