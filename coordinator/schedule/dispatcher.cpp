#include "coordinator/schedule/dispatcher.h"

#include <algorithm>
#include <cmath>

#include "common/base/text.h"
#include "coordinator/schedule/answers.h"
#include "coordinator/schedule/blame.h"
#include "coordinator/schedule/placement.h"
#include "coordinator/schedule/wait_reasons.h"

namespace ksweep {
namespace {

constexpr int kEpochShift = 40;
// Shorter jobs are cheaper to run again, or in any order, than to keep track of.
constexpr double kNotableSeconds = 0.1;

// A callback that throws has left its sweep half updated, and nobody would ever finish the task. Only a restart from
// the store mends that.
void complete(Task& task, Task::Result result) {
  as_fatal("the result of a job cannot be recorded", [&] { task.done(std::move(result)); });
}

}  // namespace

Dispatcher::Dispatcher(SchedulerStore& store, Outbox& outbox, bool closed)
    : store_(store), outbox_(outbox), closed_(closed), last_lease_(store.next_epoch() << kEpochShift) {
  if (closed) return;
  for (const StoredLease& stored : store.leases()) {
    Worker& worker = registry_.workers()[stored.worker];
    worker.profile = {.host = {.worker = stored.worker}, .incarnation = stored.incarnation};
    worker.leases[stored.lease].stored = true;
    unclaimed_[stored.job] = {stored.worker, stored.lease};
  }
}

void Dispatcher::close(SweepId sweep) {
  for (auto& [name, worker] : registry_.workers()) {
    for (auto next = worker.leases.begin(); next != worker.leases.end();) {
      const auto& [lease, held] = *next++;
      if (held.task && held.task->sweep == sweep) end_lease(worker, lease);
    }
  }
  backlog_.close(sweep);
  if (backlog_.accounts().empty()) registry_.forget_wants();
}

void Dispatcher::submit(const TaskPtr& task) {
  task->serial = ++last_serial_;
  if (task->history) task->expected_seconds = store_.duration(task->history);
  auto [manifests, blobs] = inputs_of(task->job);
  task->inputs = std::move(blobs);
  task->inputs.insert(task->inputs.end(), manifests.begin(), manifests.end());
  if (task->family) task->inputs.push_back(task->family);
  const auto former = unclaimed_.extract(task->key);
  ActiveLease* running = former ? held(former.mapped().first, former.mapped().second) : nullptr;
  if (running == nullptr) return backlog_.push(task);
  backlog_.file(*task);
  hold(*registry_.find(former.mapped().first), *running, task, /*ahead=*/false);
}

void Dispatcher::drop_unclaimed() {
  if (!has_regathered_) return;
  for (const auto& [job, place] : std::exchange(unclaimed_, {})) {
    if (held(place.first, place.second) != nullptr) end_lease(*registry_.find(place.first), place.second);
  }
}

ActiveLease* Dispatcher::held(const std::string& worker, Lease lease) {
  Worker* holder = registry_.find(worker);
  if (holder == nullptr) return nullptr;
  const auto found = holder->leases.find(lease);
  return found == holder->leases.end() ? nullptr : &found->second;
}

void Dispatcher::on_heartbeat(const std::string& route, const Heartbeat& beat) {
  const Profile& profile = beat.profile;
  if (Worker* former = registry_.find(profile.host.worker)) {
    if (std::tie(profile.incarnation, beat.number) <= std::tie(former->profile.incarnation, former->heartbeat)) {
      if (profile.incarnation < former->profile.incarnation)
        outbox_.send(route,
                     Refusal{"another worker with this name and key started later; is its state folder a copy?"});
      return;
    }
    if (profile.incarnation > former->profile.incarnation) lose(*former, "it started again");
  }
  Worker& worker = registry_.workers()[profile.host.worker];
  if (worker.route.empty()) {
    worker.profile = profile;
    registry_.refresh(worker);
    outbox_.note(fmt::format("worker {} is here, with {}", worker.name(), counted(profile.host.slots, "slot")));
  }
  worker.route = route;
  worker.heartbeat = beat.number;
  worker.silent = 0;
  worker.draining = beat.intent != Intent::working;
  compare_leases(worker, beat);
  outbox_.send(route, HeartbeatAck{profile.incarnation, beat.number, worker.told_to_drain});
  if (beat.intent == Intent::leaving) {
    outbox_.note(fmt::format("worker {} has left", worker.name()));
    dismiss(worker);
  }
}

void Dispatcher::compare_leases(Worker& worker, const Heartbeat& beat) {
  std::map<Lease, bool> listed;
  for (const Lease lease : beat.waiting) listed[lease] = false;
  for (const Lease lease : beat.started) listed[lease] = true;
  for (const auto& [lease, started] : listed) {
    if (!worker.leases.contains(lease)) outbox_.send(worker.route, Release{lease});
  }
  for (auto next = worker.leases.begin(); next != worker.leases.end();) {
    auto& [lease, held] = *next++;
    const auto entry = listed.find(lease);
    held.started |= entry != listed.end() && entry->second;
    if (!held.task || held.started) continue;
    const bool waits_too_long = held.ahead && held.ticks >= kAheadTicks && entry != listed.end();
    if (waits_too_long || worker.draining) {
      const TaskPtr task = end_lease(worker, lease).task;
      if (task->sweep == 0) continue;
      if (waits_too_long) task->queue->observe(kAheadTicks);
      take_back(task);
    } else if (entry == listed.end() && beat.acknowledged > held.sent_after) {
      send_assignment(worker, lease, held);
    }
  }
}

std::vector<Digest> Dispatcher::on_finished(const std::string& name, Finished finished) {
  // An outcome that is not taken comes again, and a heartbeat brings the release of one that nobody wants.
  ActiveLease* lease = held(name, finished.lease);
  Worker* worker = registry_.find(name);
  if (lease == nullptr || !lease->task || worker->route.empty()) return {};
  Outcome& outcome = finished.outcome;
  lease->awaited = outputs_of(outcome.answer);
  worker->remember(lease->awaited);
  std::erase_if(lease->awaited, [&](const Digest& blob) { return store_.has_blob(blob); });
  if (!lease->awaited.empty()) return lease->awaited;

  const ActiveLease ended = end_lease(*worker, finished.lease);
  Task& task = *ended.task;
  if (!std::holds_alternative<Aborted>(outcome.answer) && !answers(outcome.answer, task.job, store_))
    outcome.answer = Aborted{"its answer does not fit the job"};
  const auto* aborted = std::get_if<Aborted>(&outcome.answer);
  if (task.sweep == 0) {
    if (aborted != nullptr && ++task.attempts < kAttempts) {
      grant(*worker, ended.task, /*ahead=*/false);
    } else {
      complete(task, std::move(outcome));
    }
  } else if (aborted == nullptr) {
    record(*worker, ended, std::move(outcome));
  } else {
    auto given_up = blame_abort(task, *worker, *aborted, closed_);
    if (!aborted->is_misfit()) {
      outbox_.note(fmt::format("worker {} could not do a job of sweep {}: {}", name, task.sweep, aborted->reason));
      registry_.doubt(*worker);
    }
    retry(ended.task, std::move(given_up));
  }
  return {};
}

void Dispatcher::record(Worker& worker, const ActiveLease& held, Outcome outcome) {
  Task& task = *held.task;
  Account& account = *task.queue->account;
  credit_success(task, worker, registry_);
  if (!std::isfinite(outcome.seconds) || outcome.seconds < 0) outcome.seconds = 0;
  outcome.worker = worker.name();
  outcome.sweep = task.sweep;
  task.queue->observe(outcome.seconds);
  if (held.ticks == 0) account.charge(std::min(outcome.seconds, 1.0) * std::max(held.share, 1U));
  if (task.history && std::max(outcome.seconds, task.expected_seconds) >= kNotableSeconds)
    store_.set_duration(task.history, outcome.seconds >= kNotableSeconds ? outcome.seconds : 0);
  if (account.hosts.emplace(worker.name(), worker.profile.incarnation).second)
    store_.add_host(task.sweep, worker.profile.host);
  complete(task, std::move(outcome));
}

void Dispatcher::retry(const TaskPtr& task, std::optional<Failure> given_up) {
  if (given_up) return complete(*task, std::move(*given_up));
  task->serial = ++last_serial_;
  take_back(task);
}

void Dispatcher::take_back(const TaskPtr& task) {
  backlog_.push(task);
  if (task->leased) task->leased(false);
}

void Dispatcher::fail(const std::string& worker, Lease lease, const std::string& reason) {
  outbox_.note(reason);
  complete(*end_lease(*registry_.find(worker), lease).task, Failure{Status::not_run, reason});
}

void Dispatcher::on_tick() {
  registry_.tick();
  backlog_.tick();
  std::vector<Worker*> lost;
  for (auto& [name, worker] : registry_.workers()) {
    for (auto& [lease, held] : worker.leases) ++held.ticks;
    if (++worker.silent > kSilentTicks) lost.push_back(&worker);
    if (worker.suspended_ticks > 0) count_suspension(worker);
    const bool was_idle = std::exchange(worker.was_idle, worker.leases.empty());
    if (closed_ || !worker.leases.empty()) continue;
    // Somebody may have installed what a sweep waits for.
    if (registry_.ticks() % kTicksBetweenProbes == 0) registry_.doubt(worker);
    if (!worker.takes_jobs() || !was_idle) continue;
    // While a new worker has nothing to do, it is asked what `ksweep workers` lists.
    std::vector<Need> unknown;
    std::ranges::copy_if(standard_needs(), std::back_inserter(unknown),
                         [&worker = worker](const Need& need) { return worker.capability(need) == nullptr; });
    probe(worker, unknown);
  }
  has_regathered_ =
      has_regathered_ || registry_.ticks() > Worker::kQuietTicks ||
      std::ranges::none_of(registry_.workers(), [](const auto& entry) { return entry.second.route.empty(); });
  for (Worker* worker : lost) lose(*worker, fmt::format("it was silent for {} s", kSilentTicks));
}

void Dispatcher::count_suspension(Worker& worker) {
  if (!worker.was_suspended)
    outbox_.note(
        fmt::format("worker {} is suspended for {} s: {}", worker.name(), worker.suspended_ticks, worker.last_trouble));
  worker.was_suspended = --worker.suspended_ticks > 0;
  if (!worker.was_suspended) registry_.doubt(worker);
}

void Dispatcher::lose(Worker& worker, const std::string& how) {
  outbox_.note(fmt::format("worker {} is lost with {}: {}", worker.name(), counted(worker.leases.size(), "job"), how));
  while (!worker.leases.empty()) {
    const ActiveLease held = end_lease(worker, worker.leases.begin()->first);
    if (held.task && held.task->sweep != 0) retry(held.task, blame_loss(*held.task, worker, held.started));
  }
  registry_.remove(worker);
}

void Dispatcher::drain(Worker& worker) {
  worker.told_to_drain = true;
  if (!worker.route.empty()) outbox_.send(worker.route, HeartbeatAck{worker.profile.incarnation, 0, /*drain=*/true});
}

void Dispatcher::dismiss(Worker& worker) {
  while (!worker.leases.empty()) {
    const TaskPtr task = end_lease(worker, worker.leases.begin()->first).task;
    if (task && task->sweep != 0) take_back(task);
  }
  registry_.remove(worker);
}

bool Dispatcher::settle() {
  if (!closed_ || registry_.workers().empty()) return false;
  for (Queue* queue : backlog_.waiting()) {
    const Requirement& requirement = queue->worker_class->requirement;
    const auto has_answered = [&](const auto& entry) {
      return std::ranges::all_of(requirement.pins,
                                 [&](const Capability& pin) { return entry.second.capability(pin.need) != nullptr; });
    };
    if (!queue->worker_class->workers.empty() || !std::ranges::all_of(registry_.workers(), has_answered)) continue;
    const Failure failure{Status::not_run, why_unmet(requirement, registry_) + "; run it again"};
    for (const TaskPtr& task : std::exchange(queue->tasks, {})) complete(*task, failure);
    return true;
  }
  return false;
}

// One job for each target, so that a slow toolchain does not hold up the others.
void Dispatcher::probe(Worker& worker, const std::vector<Need>& needs) {
  std::map<Target, ProbeJob> jobs;
  for (const Need& need : needs) {
    jobs[need.target].needs.push_back(need);
    worker.answers[need].asked = registry_.round();
  }
  for (const auto& [target, job] : jobs) {
    const auto task = std::make_shared<Task>(Task{.job = job});
    task->done = [this, &worker, needs = job.needs, round = registry_.round()](const Task::Result& result) {
      const Answer& answer = std::get<Outcome>(result).answer;
      for (std::size_t i = 0; i < needs.size(); ++i) {
        Worker::Answer& known = worker.answers[needs[i]];
        if (round < known.answered) continue;
        const auto* aborted = std::get_if<Aborted>(&answer);
        known.capability =
            aborted != nullptr ? Capability{needs[i], {}, aborted->reason} : std::get<Probed>(answer).capabilities[i];
        known.answered = round;
      }
      registry_.refresh(worker);
    };
    grant(worker, task, /*ahead=*/false);
  }
}

void Dispatcher::assign() {
  for (Worker* worker : registry_.take_unasked()) {
    if (!worker->route.empty() && !worker->draining && worker->suspended_ticks == 0)
      probe(*worker, registry_.take_questions(*worker));
  }
  place_tasks(backlog_, [this](Worker& worker, TaskPtr task, bool ahead) { grant(worker, std::move(task), ahead); });
}

void Dispatcher::hold(Worker& worker, ActiveLease& held, TaskPtr task, bool ahead) {
  const Host& host = worker.profile.host;
  held.footprint = worker.footprint(*task);
  held.ahead = ahead;
  held.task = std::move(task);
  worker.was_idle = false;
  worker.sharing = std::max(worker.sharing, held.footprint.sharing);
  if (held.task->sweep == 0) return;
  const std::uint32_t whole = std::max(1U, host.slots / std::max(1U, held.footprint.gpus));
  held.share = held.footprint.sharing == Sharing::nothing ? whole : ahead ? 0 : 1;
  Account& account = *held.task->queue->account;
  ++account.jobs;
  account.slots += held.share;
  worker.remember(held.task->inputs);
  if (held.task->leased) held.task->leased(true);
}

void Dispatcher::grant(Worker& worker, TaskPtr task, bool ahead) {
  const Lease lease = ++last_lease_;
  ActiveLease& held = worker.leases[lease];
  const Queue* queue = task->queue;
  held.stored = !closed_ && queue != nullptr &&
                (queue->exclusive || queue->pace == 0 || std::max(queue->pace, task->expected_seconds) > 1e-3);
  if (held.stored) store_.add_lease({lease, worker.name(), worker.profile.incarnation, task->key});
  hold(worker, held, std::move(task), ahead);
  send_assignment(worker, lease, held);
}

void Dispatcher::send_assignment(const Worker& worker, Lease lease, ActiveLease& held) {
  held.sent_after = worker.heartbeat;
  outbox_.send(worker.route,
               Assign{lease, held.task->job, worker.profile.incarnation, held.task->alone, held.footprint.gpus});
}

ActiveLease Dispatcher::end_lease(Worker& worker, Lease lease) {
  ActiveLease held = std::move(worker.leases.extract(lease).mapped());
  if (!worker.route.empty()) outbox_.send(worker.route, Release{lease});
  if (held.stored) store_.remove_lease(lease);
  if (held.footprint.sharing != Sharing::all) {
    worker.sharing = Sharing::all;
    for (const auto& [other, still] : worker.leases) worker.sharing = std::max(worker.sharing, still.footprint.sharing);
  }
  if (held.task && held.task->sweep != 0) {
    Account& account = *held.task->queue->account;
    --account.jobs;
    account.slots -= held.share;
  }
  return held;
}

}  // namespace ksweep
