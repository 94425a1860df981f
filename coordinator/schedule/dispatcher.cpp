#include "coordinator/schedule/dispatcher.h"

#include <algorithm>

#include "common/error.h"
#include "common/key.h"

namespace ksweep {
namespace {

constexpr int kEpochShift = 40;

const HeatJob* timed_heat(const Job& job) {
  const auto* heat = std::get_if<HeatJob>(&job);
  return heat != nullptr && heat->until == Stage::time ? heat : nullptr;
}

bool answers(const Answer& answer, const Job& job) {
  if (answer.index() != job.index() + 1) return false;
  if (const auto* probe = std::get_if<ProbeJob>(&job)) {
    return std::ranges::equal(std::get<Probed>(answer).capabilities, probe->needs, {}, &Capability::need);
  }
  if (const auto* resolve = std::get_if<ResolveJob>(&job))
    return std::get<Resolved>(answer).resolutions.size() == resolve->requests.size();
  const auto* heat = std::get_if<HeatJob>(&job);
  return heat == nullptr ||
         std::ranges::equal(std::get<HeatEvidence>(answer).entrants, heat->entrants, {}, &EntrantEvidence::entrant);
}

}  // namespace

Dispatcher::Dispatcher(Ledger& ledger, Outbox& outbox, bool closed)
    : ledger_(ledger), outbox_(outbox), closed_(closed), last_lease_(ledger.next_epoch() << kEpochShift) {}

void Dispatcher::submit(Task task) {
  for (const Capability& pin : task.pins) wanted_.insert(pin.need);
  auto& queue = queues_[{task.job.index(), timed_heat(task.job) != nullptr, key_of("queue", task.pins)}];
  queue.insert(task.attempts > 0 ? queue.begin() : queue.end(), std::move(task));
}

void Dispatcher::find(const Need& need, std::function<void(const Capability&)> found) {
  wanted_.insert(need);
  seekers_[need].push_back(std::move(found));
}

void Dispatcher::on_heartbeat(const Peer& peer, const Heartbeat& beat) {
  if (!workers_.contains(peer)) {
    // A worker that restarted comes back under its name, on another connection.
    const auto former =
        std::ranges::find_if(workers_, [&](const auto& entry) { return entry.second.host.worker == beat.host.worker; });
    if (former != workers_.end()) drop(Peer(former->first));
  }
  Worker& worker = workers_[peer];
  worker.host = beat.host;
  worker.silent = 0;
  const std::set<Lease> listed(beat.leases.begin(), beat.leases.end());
  for (const Lease lease : listed) {
    if (!worker.leases.contains(lease)) outbox_.send(peer, Release{lease});
  }
  for (auto& [lease, held] : worker.leases) {
    if (listed.contains(lease)) {
      held.started = true;
      held.unlisted = 0;
    } else if (++held.unlisted >= kUnlistedBeats) {
      held.unlisted = 0;
      outbox_.send(peer, Assign{lease, held.task.job});
    }
  }
}

void Dispatcher::on_finished(const Peer& peer, Finished finished) {
  const auto worker = workers_.find(peer);
  if (worker == workers_.end() || !worker->second.leases.contains(finished.lease))
    return outbox_.send(peer, Release{finished.lease});
  Outcome& outcome = finished.outcome;
  // The worker sends it again, blobs and all.
  if (!std::ranges::all_of(outputs_of(outcome.answer), [&](const Digest& blob) { return ledger_.has_blob(blob); }))
    return;

  Task task = std::move(worker->second.leases.extract(finished.lease).mapped().task);
  outbox_.send(peer, Release{finished.lease});
  outcome.worker = worker->second.host.worker;
  if (!answers(outcome.answer, task.job) && !std::holds_alternative<Aborted>(outcome.answer)) {
    outcome.answer = Aborted{"its answer does not fit the job"};
  }
  const auto* aborted = std::get_if<Aborted>(&outcome.answer);
  if (const auto* probe = std::get_if<ProbeJob>(&task.job)) {
    if (aborted != nullptr && ++task.attempts < kAttempts) return lease(peer, worker->second, std::move(task));
    for (std::size_t i = 0; i < probe->needs.size(); ++i) {
      worker->second.probed[probe->needs[i]] = aborted != nullptr ? Capability{probe->needs[i], {}, aborted->reason}
                                                                  : std::get<Probed>(outcome.answer).capabilities[i];
    }
  } else if (aborted != nullptr) {
    retry(std::move(task), *aborted, /*charged=*/true);
  } else {
    task.done(std::pair(std::move(outcome), worker->second.host));
  }
}

void Dispatcher::on_tick() {
  std::vector<Peer> lost;
  for (auto& [peer, worker] : workers_) {
    if (++worker.silent > kSilentTicks) lost.push_back(peer);
  }
  for (const Peer& peer : lost) drop(peer);
}

void Dispatcher::drop(const Peer& peer) {
  auto gone = workers_.extract(peer);
  for (auto& [lease, held] : gone.mapped().leases) {
    if (held.task.done) retry(std::move(held.task), {"its worker was lost", /*runner_died=*/true}, held.started);
  }
}

void Dispatcher::retry(Task task, const Aborted& cause, bool charged) {
  if (charged) ++task.attempts;
  if (task.attempts < kAttempts) return submit(std::move(task));
  task.done(Failure{cause.runner_died ? Status::quarantined : Status::not_run,
                    fmt::format("given up after {} attempts: {}", kAttempts, cause.reason)});
}

bool Dispatcher::can_do(const Worker& worker, const Task& task) {
  return std::ranges::all_of(task.pins, [&](const Capability& pin) {
    const auto probed = worker.probed.find(pin.need);
    return probed != worker.probed.end() && probed->second.value_or(Capability{}).identity == pin.identity;
  });
}

// Timing has the host to itself. A worker may allow compiles beside a single thread, on its other cores.
bool Dispatcher::has_room(const Worker& worker, const Task& task) {
  const auto disturbs = [&](const Job& job, const Job& other) {
    const HeatJob* timed = timed_heat(other);
    return timed != nullptr &&
           (!worker.host.compile_while_timing || timed->timing.threads > 1 || std::holds_alternative<HeatJob>(job));
  };
  return worker.leases.size() < worker.host.slots && std::ranges::none_of(
                                                         worker.leases,
                                                         [&](const auto& entry) {
                                                           return disturbs(task.job, entry.second.task.job) ||
                                                                  disturbs(entry.second.task.job, task.job);
                                                         });
}

std::optional<Capability> Dispatcher::answer_to(const Need& need) const {
  std::optional<Capability> lacking;
  bool all_answered = true;
  for (const auto& [peer, worker] : workers_) {
    const auto probed = worker.probed.find(need);
    auto capability = probed == worker.probed.end() ? std::nullopt : probed->second;
    if (capability && capability->identity) return capability;
    all_answered &= capability.has_value();
    lacking = std::move(capability);
  }
  return closed_ && all_answered ? lacking : std::nullopt;
}

std::optional<std::string> Dispatcher::why_impossible(const Task& task) const {
  if (!closed_ || workers_.empty()) return std::nullopt;
  std::string reason;
  for (const auto& [peer, worker] : workers_) {
    if (can_do(worker, task)) return std::nullopt;
    for (const Capability& pin : task.pins) {
      const auto probed = worker.probed.find(pin.need);
      const auto present = probed == worker.probed.end() ? std::nullopt : probed->second;
      if (!present) return std::nullopt;
      if (present->identity == pin.identity) continue;
      reason = fmt::format("the sweep began with {}, which has changed since ({}); run it again", pin.description,
                           present->description);
    }
  }
  return reason;
}

bool Dispatcher::settle() {
  for (const auto& [need, seekers] : seekers_) {
    const auto capability = answer_to(need);
    if (!capability) continue;
    const auto answered = seekers_.extract(Need(need));
    for (const auto& found : answered.mapped()) found(*capability);
    return true;
  }
  for (const auto& [key, queue] : queues_) {
    const auto reason = why_impossible(queue.front());
    if (!reason) continue;
    const auto hopeless = queues_.extract(QueueKey(key));
    for (const Task& task : hopeless.mapped()) task.done(Failure{Status::not_run, *reason});
    return true;
  }
  return false;
}

// One job for each target, so that a slow toolchain does not hold up the others.
void Dispatcher::probe(const Peer& peer, Worker& worker) {
  std::map<std::string, ProbeJob> jobs;
  for (const Need& need : wanted_) {
    if (!worker.probed.contains(need)) jobs[need.target].needs.push_back(need);
  }
  for (const auto& [target, job] : jobs) {
    if (!has_room(worker, {job})) return;
    for (const Need& need : job.needs) worker.probed[need];
    lease(peer, worker, {job});
  }
}

void Dispatcher::lease(const Peer& peer, Worker& worker, Task task) {
  outbox_.send(peer, Assign{++last_lease_, task.job});
  worker.leases.emplace(last_lease_, Held{std::move(task)});
}

void Dispatcher::assign() {
  for (auto& [peer, worker] : workers_) {
    probe(peer, worker);
    for (auto& [key, queue] : queues_) {
      while (!queue.empty() && can_do(worker, queue.front()) && has_room(worker, queue.front())) {
        lease(peer, worker, std::move(queue.front()));
        queue.pop_front();
      }
    }
  }
  std::erase_if(queues_, [](const auto& entry) { return entry.second.empty(); });
}

}  // namespace ksweep
