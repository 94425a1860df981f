#include "worker/daemon/lease_table.h"

#include <algorithm>

namespace ksweep {

void LeaseTable::handle(Assign assign) {
  const Lease lease = assign.lease;
  if (assign.incarnation != profile_.incarnation || running_.contains(lease) || unreleased_.contains(lease) ||
      released_.contains(lease))
    return;
  const Footprint footprint = footprint_of(assign.job, assign.alone, profile_.host.compile_while_timing, assign.gpus);
  waiting_.try_emplace(lease, Entry{std::move(assign.job), footprint, assign.alone});
}

void LeaseTable::handle(const Release& release) {
  constexpr std::size_t kMostRemembered = 1 << 16;
  waiting_.erase(release.lease);
  unreleased_.erase(release.lease);
  if (const auto running = running_.extract(release.lease); running && running.mapped().announced == 0)
    callbacks_.stop(release.lease);
  if (released_.insert(release.lease).second) released_in_order_.push_back(release.lease);
  if (released_in_order_.size() <= kMostRemembered) return;
  released_.erase(released_in_order_.front());
  released_in_order_.pop_front();
}

void LeaseTable::handle(const HeartbeatAck& acknowledged) {
  if (acknowledged.incarnation != profile_.incarnation) return;
  acknowledged_ = std::max(acknowledged_, acknowledged.number);
  if (acknowledged.drain) drain();
  for (const auto& [lease, unreleased] : unreleased_) {
    if (acknowledged.number > unreleased.sent_after) report(lease);
  }
  if (running_.empty()) return;
  auto& [lease, entry] = *running_.begin();
  if (entry.announced == 0 || acknowledged_ < entry.announced) return;
  entry.announced = 0;
  start(lease);
}

void LeaseTable::finish(Lease lease, Outcome outcome) {
  waiting_.erase(lease);
  running_.erase(lease);
  unreleased_[lease] = {std::move(outcome)};
  report(lease);
}

void LeaseTable::report(Lease lease) {
  const auto found = unreleased_.find(lease);
  if (found == unreleased_.end()) return;
  found->second.sent_after = beats_;
  callbacks_.send(Finished{lease, found->second.outcome});
}

void LeaseTable::start(Lease lease) {
  try {
    callbacks_.start(lease, running_.at(lease).job);
  } catch (const Error& error) {
    finish(lease, {callbacks_.explain(error.what())});
  }
}

// In the order of assignment, except that a job whose inputs are on their way is passed.
void LeaseTable::advance() {
  auto next = waiting_.begin();
  while (next != waiting_.end() && running_.size() < profile_.host.slots && intent_ == Intent::working) {
    const auto current = next++;
    const Lease lease = current->first;
    Entry& entry = current->second;
    try {
      entry.has_inputs = entry.has_inputs || callbacks_.has_inputs(lease, entry.job);
    } catch (const Error& error) {
      finish(lease, {callbacks_.explain(error.what())});
      continue;
    }
    if (!entry.has_inputs) continue;
    if (!entry.footprint.fits_among(running_)) return;
    running_.insert(waiting_.extract(current));
    if (entry.alone) {
      entry.announced = beats_ + 1;
      return beat();
    }
    start(lease);
  }
}

void LeaseTable::beat() {
  Heartbeat beat{.profile = profile_, .number = ++beats_, .intent = intent_, .acknowledged = acknowledged_};
  for (const auto& [lease, entry] : waiting_) beat.waiting.push_back(lease);
  for (const auto& [lease, entry] : running_) beat.started.push_back(lease);
  for (const auto& [lease, unreleased] : unreleased_) beat.started.push_back(lease);
  callbacks_.send(std::move(beat));
}

void LeaseTable::drain() {
  if (intent_ != Intent::working) return;
  intent_ = Intent::draining;
  beat();
}

void LeaseTable::leave() {
  while (!running_.empty()) handle(Release{running_.begin()->first});
  intent_ = Intent::leaving;
  beat();
}

const Outcome* LeaseTable::outcome(Lease lease) const {
  const auto found = unreleased_.find(lease);
  return found == unreleased_.end() ? nullptr : &found->second.outcome;
}

JobInputs LeaseTable::blobs_in_use() const {
  JobInputs all;
  for (const auto* entries : {&waiting_, &running_}) {
    for (const auto& [lease, entry] : *entries) {
      const JobInputs inputs = inputs_of(entry.job);
      std::ranges::copy(inputs.manifests, std::back_inserter(all.manifests));
      std::ranges::copy(inputs.blobs, std::back_inserter(all.blobs));
    }
  }
  for (const auto& [lease, unreleased] : unreleased_)
    std::ranges::copy(outputs_of(unreleased.outcome.answer), std::back_inserter(all.blobs));
  return all;
}

}  // namespace ksweep
