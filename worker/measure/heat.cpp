#include "worker/measure/heat.h"

#include <algorithm>

#include "common/statistics.h"
#include "common/text.h"
#include "worker/measure/accuracy.h"
#include "worker/measure/magnitudes.h"
#include "worker/measure/oracle.h"
#include "worker/measure/race.h"

namespace ksweep {
namespace {

// The reference outputs for two draws, and for an oracle the widened tensors with their images.
double reference_bytes(const HeatJob& job) {
  double total = 0;
  for (const Tensor& tensor : (job.judge ? job.judge->launch : job.entrants.at(0).descriptor.launch).tensors) {
    const auto bytes =
        static_cast<double>(std::max(tensor.extent(), tensor.elements()) * size_of(widened(tensor.dtype)));
    total += bytes * ((job.judge ? 2 : 0) + (tensor.is_output() ? 2 : 0));
  }
  return total;
}

class Heat {
 public:
  Heat(Workbench& bench, const HeatJob& job, const BufferPlan& plan, std::vector<std::vector<std::size_t>> buffers,
       HeatEvidence& evidence)
      : bench_(bench),
        job_(job),
        evidence_(evidence),
        workspace_(bench, job.device.need.target, plan, {job.timing.threads, job.until == Stage::time}),
        judge_(bench, job),
        referee_(bench, job, workspace_,
                 [this] { return live_baseline() != nullptr ? live_baseline()->answer() : std::nullopt; }) {
    trials_.reserve(buffers.size());
    for (std::uint32_t i = 0; i < buffers.size(); ++i)
      trials_.emplace_back(job, i, std::move(buffers[i]), workspace_, referee_);
  }

  void refuse(std::size_t entrant, Failure failure) {
    trials_[entrant].fail(failure.status, std::move(failure.reason));
  }

  void run() {
    workspace_.device().identify(evidence_);
    try {
      evidence_.inputs_sha256 = examine(Draw::first, {Phase::first, Phase::repainted});
      for (Trial& trial : trials_) trial.try_other_threads(bench_.cores().size());
      hold_against_baseline();
      if (job_.until == Stage::time && any_alive()) time();
      if (any_alive() || std::ranges::any_of(trials_, &Trial::needs_tolerance))
        evidence_.fresh_inputs_sha256 = examine(Draw::fresh, {Phase::fresh_inputs});
      try_few_changed_elements();
      if (const Trial* baseline = live_baseline()) accuracy_.warn(trials_, *baseline);
      std::ranges::move(referee_.warnings(), std::back_inserter(warnings_));
      judge_.record_uses(evidence_);
      try_other_magnitudes(job_, workspace_, referee_, trials_);
      hold_against_baseline();
    } catch (const JudgeFailure& failure) {
      fail_survivors(Status::not_run, failure.what(), failure.log());
    } catch (const InitError& error) {
      fail_survivors(Status::launch_error, error.what());
    }
    for (Trial& trial : trials_) {
      for (const Warning& warning : warnings_) trial.warn(warning);
      evidence_.entrants.push_back(trial.finish(bench_));
    }
  }

 private:
  bool any_alive() const { return std::ranges::any_of(trials_, &Trial::alive); }
  Trial* live_baseline() {
    return job_.baseline && trials_[*job_.baseline].alive() ? &trials_[*job_.baseline] : nullptr;
  }

  void fail_survivors(Status status, const std::string& reason, Digest log = {}) {
    for (Trial& trial : trials_) {
      if (trial.alive()) trial.fail(status, reason, log);
    }
  }

  // Screens every survivor on one draw of inputs, and returns their hash.
  Digest examine(Draw draw, std::initializer_list<Phase> phases) {
    referee_.draw_inputs(draw);
    const bool baseline_is_reference = job_.reference == Reference::baseline;
    if (Trial* baseline = live_baseline(); baseline != nullptr && baseline_is_reference) baseline->serve_as_reference();
    const auto screen = [&](Trial& trial) {
      if (draw == Draw::fresh && trial.has_forgotten()) remind(trial);
      for (const Phase phase : phases) trial.screen(phase);
      if (draw == Draw::first) trial.repeat();
    };
    // The baseline goes first: once it has failed, its answers must not count against the others.
    if (job_.baseline) screen(trials_[*job_.baseline]);
    if (baseline_is_reference && live_baseline() == nullptr) referee_.forget_outputs();
    for (Trial& trial : trials_) {
      if (job_.baseline != trial.entrant()) screen(trial);
    }
    hold_against_baseline();
    if (job_.reference == Reference::oracle) accuracy_.add_draw(referee_.answers(), trials_);
    return referee_.inputs_sha256();
  }

  // Fresh inputs show a remembered answer only in an instance that has seen the first.
  void remind(Trial& trial) {
    referee_.fill_inputs(Draw::first);
    trial.rehearse({});
    referee_.fill_inputs(Draw::fresh);
  }

  // A kernel may remember by one input alone, or by a sum of its elements, so each input has a change of its own and
  // the last change is a swap. The interpreter's kernels have no memory but their tensors, and its calls are slow.
  void try_few_changed_elements() {
    constexpr std::size_t kMostGroups = 4;
    Variations& variations = referee_.variations();
    const std::vector<std::size_t>& inputs = variations.random_inputs();
    if (inputs.empty() || !any_alive()) return;
    const auto attempt = [&](Patches patches) {
      InputChange change(workspace_, std::move(patches), /*repeats_first=*/false);
      for (Trial& trial : trials_) trial.try_change(change);
    };
    const bool is_interpreted = is_interpreter(job_.device.need.target);
    std::vector<std::vector<std::size_t>> groups(is_interpreted ? 1 : std::min(inputs.size(), kMostGroups));
    for (std::size_t i = 0; i < inputs.size(); ++i) groups[i % groups.size()].push_back(inputs[i]);
    for (const auto& group : groups) attempt(variations.with_few_replaced(group));
    if (!is_interpreted) attempt(variations.with_two_swapped());
    for (Trial& trial : trials_) trial.note(Variation::few_elements);
    hold_against_baseline();
  }

  void hold_against_baseline() {
    if (job_.reference != Reference::baseline && !job_.same_bits) return;
    const Trial* baseline = live_baseline();
    if (baseline == nullptr) {
      fail_survivors(Status::not_run, fmt::format("the baseline failed, and {}",
                                                  job_.same_bits ? "`same_bits` needs its output"
                                                                 : "without an oracle it is the reference"));
      return;
    }
    for (Trial& trial : trials_) {
      if (job_.same_bits && trial.alive() && trial.output_sha256() != baseline->output_sha256()) {
        trial.fail(Status::wrong_output,
                   fmt::format("`{}` is within tolerance but does not have the baseline's bits, as `same_bits` asks",
                               trial.output_differing_from(baseline->outputs())));
      }
    }
  }

  void time() {
    evidence_.cores = workspace_.device().cores();
    if (!evidence_.cores.empty() && evidence_.cores.size() < job_.timing.threads) {
      warnings_.push_back({WarningKind::too_few_cores, fmt::format("{} threads were timed on {}", job_.timing.threads,
                                                                   counted(evidence_.cores.size(), "core"))});
    }
    if (!workspace_.device().hold()) {
      warnings_.push_back(
          {WarningKind::timing_lock,
           "it was timed without the host's timing lock, so another ksweep may have been busy on the host"});
    }
    race(job_, trials_, workspace_, referee_.variations(), evidence_);
    for (Trial& trial : trials_) trial.screen(Phase::after_timing);
  }

  Workbench& bench_;
  const HeatJob& job_;
  HeatEvidence& evidence_;
  Workspace workspace_;
  JudgeProcess judge_;
  Referee referee_;
  Accuracy accuracy_;
  std::vector<Trial> trials_;
  std::vector<Warning> warnings_;
};

// On a GPU, scratch that does not fit fails its own variant, whether the device or the host is short. The least
// demanding come first.
std::map<std::size_t, Failure> crowded_out(const HeatJob& job, double limit) {
  std::map<std::size_t, Failure> refused;
  const std::string& target = job.device.need.target;
  if (architecture_of(target) == "cpu" || is_interpreter(target)) return refused;
  std::multimap<double, std::size_t> by_size;
  for (std::size_t i = 0; i < job.entrants.size(); ++i) {
    BufferPlan alone;
    alone.add(job.entrants[i].descriptor.launch);
    by_size.emplace(alone.bytes(), i);
  }
  if (by_size.begin()->first > limit) return refused;
  for (BufferPlan admitted; const auto& [bytes, entrant] : by_size) {
    BufferPlan wider = admitted;
    wider.add(job.entrants[entrant].descriptor.launch);
    if (wider.bytes() <= limit) {
      admitted = std::move(wider);
      continue;
    }
    refused[entrant] = {Status::launch_error,
                        fmt::format("it is out of memory: its scratch{} needs {} on the host, which has {} for it "
                                    "(--memory-limit)",
                                    bytes > limit ? "" : ", with the other variants',", format_bytes(wider.bytes()),
                                    format_bytes(limit))};
  }
  return refused;
}

}  // namespace

HeatEvidence run_heat(Workbench& bench, const HeatJob& job) {
  HeatEvidence evidence{.statistics_version = kStatisticsVersion,
                        .device = job.device.description,
                        .threads = job.timing.threads,
                        .checks_version = kChecksVersion};
  BufferPlan plan;
  std::vector<std::vector<std::size_t>> buffers;
  buffers.reserve(job.entrants.size());
  const auto limit = static_cast<double>(bench.settings().memory_limit);
  const auto refused = crowded_out(job, limit - reference_bytes(job));
  for (const Entrant& entrant : job.entrants)
    buffers.push_back(plan.add(refused.contains(buffers.size()) ? Launch{} : entrant.descriptor.launch));

  if (const double needed = plan.bytes() + reference_bytes(job); needed > limit) {
    throw TooLarge(
        "the case is too large: its tensors and their references need {} of memory, and the worker's limit is {} "
        "(--memory-limit)",
        format_bytes(needed), format_bytes(limit));
  }
  Heat heat(bench, job, plan, std::move(buffers), evidence);
  for (const auto& [entrant, failure] : refused) heat.refuse(entrant, failure);
  heat.run();
  return evidence;
}

}  // namespace ksweep
