#include "coordinator/schedule/scheduler.h"

#include <algorithm>

namespace ksweep {

void Scheduler::handle(const Peer& peer, const Submit& submit) {
  if (const auto known = clients_.find(peer); known != clients_.end()) return outbox_.send(peer, known->second);
  const Plan& plan = submit.plan;
  if (!std::ranges::all_of(plan.batches, [&](const Digest& batch) { return ledger_.has_blob(batch); })) {
    return outbox_.send(peer, Refusal{"the plan's cases were not all uploaded"});
  }
  const std::optional<SweepId> unfinished = submit.resume ? ledger_.unfinished_sweep(plan) : std::nullopt;
  const SweepId id = unfinished ? *unfinished : ledger_.add_sweep(plan);
  clients_[peer] = sweeps_.try_emplace(id, id, plan, ledger_, dispatcher_, compiles_).first->second.progress();
  outbox_.send(peer, clients_[peer]);
}

void Scheduler::settle() {
  do {
    for (auto& [id, sweep] : sweeps_) sweep.advance();
  } while (dispatcher_.settle());
  dispatcher_.assign();

  for (auto& [peer, told] : clients_) {
    const auto sweep = sweeps_.find(told.sweep);
    if (sweep == sweeps_.end() || sweep->second.progress() == told) continue;
    told = sweep->second.progress();
    outbox_.send(peer, told);
  }
  std::erase_if(sweeps_, [](const auto& entry) { return entry.second.progress().state != SweepState::running; });
}

}  // namespace ksweep
