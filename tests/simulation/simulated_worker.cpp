#include "tests/simulation/simulated_worker.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "common/base/templates.h"

namespace ksweep {

std::string subject_of(const Job& job) {
  if (const auto* compile = std::get_if<CompileJob>(&job)) return compile->unit.program.flags.at(0);
  if (const auto* heat = std::get_if<HeatJob>(&job))
    return "heat " + heat->variants.back().executable.steps.at(0).symbol;
  return "";
}

Capability SimulatedWorker::capability(const Need& need) const {
  const std::string has = need.language ? toolchain : need.target.is_cpu() ? "a cpu" : gpu;
  return {need, has.empty() ? Digest{} : sha256(has), has.empty() ? "none is there" : has, "",
          need.language || need.target.is_cpu() ? 0 : gpus};
}

Answer SimulatedWorker::answer(const Job& job) const {
  if (disk_is_full && !std::holds_alternative<ProbeJob>(job)) return Aborted{"its disk is full", Cause::host_is_unfit};
  const auto probe = [&](const ProbeJob& asked) -> Answer {
    Probed probed;
    for (const Need& need : asked.needs) probed.capabilities.push_back(capability(need));
    return probed;
  };
  const auto resolve = [&](const ResolveJob& asked) -> Answer {
    Resolved resolved;
    for (const BuildRequest& request : asked.requests)
      resolved.resolutions.push_back({.unit = {sha256(toolchain), request.program}});
    return resolved;
  };
  const auto compile = [&](const CompileJob& asked) -> Answer {
    EXPECT_EQ(asked.unit.toolchain, sha256(toolchain)) << "a compile went to another toolchain";
    const std::string flag = subject_of(job);
    if (flag == "lethal" || runners_die) return Aborted{"its runner died", Cause::runner_died};
    if (has_other_headers) return Aborted{"its headers differ", Cause::host_differs};
    if (flag == "large" && profile.memory_limit < 2) return Aborted{"it is too large", Cause::too_large};
    if (flag == "error") return Compiled{.failure = Failure{Status::compile_error, "error"}};
    return Compiled{.object = sha256(flag), .symbol = flag};
  };
  const auto heat = [&](const HeatJob& asked) -> Answer {
    EXPECT_EQ(asked.device.identity, capability(asked.device.need).identity) << "a heat went to another device";
    HeatEvidence evidence{.device = asked.device.description};
    for (const HeatVariant& variant : asked.variants) evidence.variants.push_back({variant});
    return evidence;
  };
  const auto scan = [](const ScanJob& asked) -> Answer {
    return Scanned{.returncode = asked.object == sha256("suspect") ? 3 : 0};
  };
  return std::visit(Overloaded{probe, resolve, compile, heat, scan}, job);
}

void SimulatedWorker::receive(Message message) {
  if (leases_ && cut_off_steps == 0) inbox_.push_back(std::move(message));
}

void SimulatedWorker::send(Message message) {
  if (cut_off_steps == 0) post(std::move(message));
}

void SimulatedWorker::start(Lease lease, const Job& job) {
  EXPECT_TRUE(started_.insert(lease).second) << "a lease started twice";
  EXPECT_LT(running.size(), profile.host.slots);
  const auto is_timed = [](const Job& one) { return footprint_of(one, false, false).sharing != Sharing::all; };
  const auto is_on_gpu = [](const Job& one) {
    return std::holds_alternative<HeatJob>(one) && std::get<HeatJob>(one).device.gpus > 0;
  };
  std::uint32_t rivals = 0;
  for (const auto& [other, work] : running) {
    if (is_on_gpu(job) && is_on_gpu(work.job)) {
      EXPECT_LT(++rivals, gpus) << "two heats had one GPU";
    } else {
      EXPECT_FALSE(is_timed(job) || is_timed(work.job)) << "timing had company";
    }
  }
  const int usual = on_start(job);
  const std::string subject = std::holds_alternative<CompileJob>(job) ? subject_of(job) : "";
  const std::size_t at = subject.find('@');
  const int steps = at == std::string::npos ? usual : std::stoi(subject.substr(at + 1));
  running[lease] = {job, steps, steps};
}

void SimulatedWorker::stop(Lease lease) { EXPECT_EQ(running.erase(lease), 1); }

void SimulatedWorker::kill(int steps_until_restart) {
  leases_.reset();
  inbox_.clear();
  running.clear();
  dead_steps = steps_until_restart;
}

void SimulatedWorker::drain() {
  if (leases_) leases_->drain();
}

void SimulatedWorker::step() {
  const auto counts_down = [](int& steps) { return std::exchange(steps, std::max(steps - 1, 0)) > 0; };
  counts_down(cut_off_steps);
  if (counts_down(dead_steps) || counts_down(frozen_steps)) return;
  if (!leases_) {
    ++profile.incarnation;
    leases_.emplace(profile, static_cast<Callbacks&>(*this));
    steps_up_ = 0;
  }
  for (auto next = running.begin(); next != running.end();) {
    auto& [lease, work] = *next++;
    if (--work.steps_left > 0) continue;
    if (subject_of(work.job) == "killer") return kill(3);
    const auto ended = running.extract(lease);
    // A job that takes a single step counts as one of those that are short enough to be sent ahead.
    const int steps = ended.mapped().steps;
    leases_->finish(ended.key(), {answer(ended.mapped().job), steps == 1 ? 0.004 : 1.0 * steps / kStepsInTick});
  }
  for (Message& message : std::exchange(inbox_, {})) {
    std::visit(Overloaded{[&](Assign& assign) { leases_->handle(std::move(assign)); },
                          [&](Release& release) { leases_->handle(release); },
                          [&](HeartbeatAck& acknowledged) { leases_->handle(acknowledged); }, [](auto&) {}},
               message);
  }
  leases_->advance();
  if (steps_up_++ % kStepsInTick == 0) leases_->beat();
  if (leases_->intent() != Intent::draining || leases_->is_running() || leases_->has_outcomes()) return;
  leases_->leave();
  kill(20);
}

}  // namespace ksweep
