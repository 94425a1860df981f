#include "coordinator/schedule/scheduler.h"

#include "common/base/process.h"
#include "common/base/text.h"

namespace ksweep {

Scheduler::Scheduler(SchedulerStore& store, Outbox& outbox, bool closed)
    : store_(store), outbox_(outbox), dispatcher_(store, outbox, closed), compiles_(store, dispatcher_) {
  if (closed) return;
  for (OpenSweep& sweep : store.open_sweeps()) start(std::move(sweep));
}

void Scheduler::start(OpenSweep sweep) {
  const SweepId id = sweep.id;
  if (sweeps_.contains(id)) return;
  outbox_.note(fmt::format("sweep {} runs, with {} of {} done", id, sweep.done, counted(sweep.plan.results, "result")));
  dispatcher_.open(id, sweep.options);
  sweeps_.try_emplace(id, std::move(sweep), store_, dispatcher_, compiles_);
}

void Scheduler::cancel(SweepId sweep, const std::string& reason) { end(sweep, SweepState::cancelled, reason); }

const Sweep* Scheduler::find(SweepId sweep) const {
  const auto found = sweeps_.find(sweep);
  return found == sweeps_.end() ? nullptr : &found->second;
}

void Scheduler::end(SweepId sweep, SweepState state, const std::string& cut_short) {
  if (const auto running = sweeps_.extract(sweep)) {
    as_fatal("a sweep cannot be ended", [&] {
      if (!cut_short.empty()) running.mapped().cut_short(cut_short);
      dispatcher_.close(sweep);
      compiles_.close(sweep);
    });
  }
  store_.end_sweep(sweep, state, cut_short);
  outbox_.note(fmt::format("sweep {} is {}{}{}", sweep, name_of(state), cut_short.empty() ? "" : ": ", cut_short));
}

void Scheduler::tick() {
  dispatcher_.on_tick();
  for (auto& [id, sweep] : sweeps_) sweep.tick();
}

void Scheduler::set_time(double unix_seconds) {
  for (auto next = sweeps_.begin(); next != sweeps_.end();) {
    auto& [id, sweep] = *next++;
    sweep.set_time(unix_seconds);
    if (!sweep.is_overdue() || sweep.is_done()) continue;
    end(id, SweepState::finished,
        fmt::format("the sweep's budget of {} ran out", format_span(sweep.options().budget_seconds)));
  }
}

void Scheduler::tally() {
  for (auto& [id, sweep] : sweeps_) sweep.tally();
}

bool Scheduler::settle() {
  bool has_more = false;
  do {
    for (auto next = sweeps_.begin(); next != sweeps_.end();) {
      auto& [id, sweep] = *next++;
      has_more |= sweep.advance();
      if (sweep.is_done()) end(id, SweepState::finished, "");
    }
  } while (dispatcher_.settle());
  if (!has_more) dispatcher_.drop_unclaimed();
  dispatcher_.assign();
  return has_more;
}

}  // namespace ksweep
