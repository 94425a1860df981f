#include "coordinator/strategy/case_results.h"

#include <algorithm>
#include <map>
#include <utility>

#include "common/base/error.h"
#include "common/base/key.h"
#include "common/base/text.h"
#include "common/codec/keys.h"

namespace ksweep {
namespace {

// In the words of ptxas, LLVM and Triton.
bool is_excess(const Failure& failure) {
  constexpr std::array kExcesses = {"uses too much", "exceeds limit", "out of resource", "Register allocation failed"};
  const auto is_said = [&](const char* words) { return failure.reason.find(words) != std::string::npos; };
  return failure.status == Status::launch_error ||
         (failure.status == Status::compile_error && std::ranges::any_of(kExcesses, is_said));
}

std::optional<Case> with_traces(const Case& planned, const CaseRecord& record) {
  if (!record.traced) return std::nullopt;
  Case traced = planned;
  traced.variants = record.traced->variants;
  traced.autotuners = record.traced->autotuners;
  traced.timing.modes = record.traced->modes;
  return traced;
}

}  // namespace

bool is_refusal_of_config(const Failure& failure, const Target& target) {
  return failure.reason.find("a static assertion failed") != std::string::npos ||
         (!target.is_interpreter() && is_excess(failure));
}

void unfold(CaseRecord& record, const Case& planned, HeatFile file) {
  CaseHeat& heat =
      record.heats.emplace_back(CaseHeat{.until = planned.until, .key = record.only_heat, .result = std::move(file)});
  for (std::uint32_t i = 0; i < record.builds.size(); ++i) {
    if (record.builds[i].executable) heat.members.push_back(i);
  }
}

void fold(CaseRecord& record, const Case& planned) {
  if (planned.tuning || planned.is_gated || !record.points.empty()) return;
  for (CaseHeat& heat : std::exchange(record.heats, {})) {
    if (heat.result) record.only_heat = heat.key;
    if (heat.failure) record.failure = std::move(heat.failure);
  }
}

std::string in_step(const Variant& variant, std::size_t step, const std::string& reason) {
  if (variant.steps.size() == 1) return reason;
  return fmt::format("{}: {}", name_of_step(step, variant.steps.at(step).kind, variant.steps[step].program.entry),
                     reason);
}

std::optional<Failure> failure_of(const Scan& scan, const Scanned& scanned) {
  if (scanned.failure) {
    return Failure{Status::not_run, fmt::format("the scan `{}` did not run: {}", scan.name, scanned.failure->reason)};
  }
  if (scanned.timed_out) {
    return Failure{Status::timed_out,
                   fmt::format("the scan `{}` did not end within {:g} s", scan.name, scan.timeout_seconds),
                   scanned.log};
  }
  if (scanned.returncode == 0) return std::nullopt;
  const auto lines = split(trim(scanned.output), "\n");
  return Failure{Status::compile_error,
                 fmt::format("the scan `{}` refused the object with status {}{}", scan.name, scanned.returncode,
                             lines.empty() ? "" : ": " + one_line(lines.back(), 300)),
                 scanned.log};
}

Digest host_files_key(const CaseRecord& record, const Digest& reference_uses_sha256, const Build& build) {
  std::vector<Digest> of_steps;
  of_steps.reserve(build.steps.size());
  for (const StepBuild& step : build.steps) of_steps.push_back(step.runtime_files);
  return key_of("host files 1", record.reference_identity, reference_uses_sha256, of_steps);
}

Digest build_key_of(const Build& build) {
  std::vector<Digest> keys;
  for (const StepBuild& step : build.steps) {
    if (step.key) keys.push_back(step.key);
  }
  return keys.size() == 1 ? keys[0] : key_of("builds 1", keys);
}

bool is_void(const CaseHeat& heat) {
  return heat.purpose == Purpose::regression_check && heat.result && heat.result->evidence.variants.at(0).failure;
}

CaseResults::CaseResults(const Case& planned, const CaseRecord& record)
    : traced_(with_traces(planned, record)),
      planned_(traced_ ? *traced_ : planned),
      record_(record),
      first_identical_(size()),
      heats_(size()) {
  const auto is_stray = [&](const Point& point) {
    return point.race >= races() || tuned_variant(point.race) >= declared();
  };
  if (declared() != planned.variants.size() || std::ranges::any_of(record.points, is_stray))
    throw Error("{} / {} has a variant or a point that its plan does not allow", planned.kernel, planned.scenario);
  if (size() != declared() + record.points.size() || planned.baseline >= declared())
    throw Error("{} / {} does not have one build for each variant", planned.kernel, planned.scenario);
  std::map<Digest, std::uint32_t> firsts;
  std::vector<std::vector<std::uint32_t>> families(size());
  for (std::uint32_t i = 0; i < size(); ++i) {
    first_identical_[i] =
        size() > 1 && build(i).executable && !planned.stops_at_fit
            ? firsts.emplace(key_of("identical", build(i).executable, variant(i).deterministic), i).first->second
            : i;
    if (build(i).steps.size() != variant(i).steps.size())
      throw Error("{} / {} does not have one build for each step", planned.kernel, planned.scenario);
    families[first_identical_[i]].push_back(i);
  }
  for (const CaseHeat& heat : record.heats) {
    for (const std::uint32_t member : heat.members) {
      if (member >= size() || !build(member).executable) throw Error("a heat has a variant that was not built");
      for (const std::uint32_t i : families[first_identical_[member]]) {
        const bool is_in = heat.purpose != Purpose::regression_check || i == member;
        if (is_in && (heats_[i].empty() || heats_[i].back() != &heat)) heats_[i].push_back(&heat);
      }
    }
  }
  baseline_ = planned.baseline;
  if (planned.tuning && planned.tuning->rules_version >= 1 && !build(baseline_).executable) choose_other_baseline();
}

// Without an oracle the others' failures depend on the choice, so it is never made again.
void CaseResults::choose_other_baseline() {
  for (std::uint32_t i = declared(); i < size(); ++i) {
    if (!build(i).executable) continue;
    const auto failed_in = [&](const CaseHeat* heat) {
      const auto run = heat->purpose == Purpose::qualifier && heat->repeat == 0 ? run_in(*heat, i) : std::nullopt;
      return run && run->evidence().failure;
    };
    const bool is_usable = !planned_.reference_program || std::ranges::none_of(heats(i), failed_in);
    if (is_usable || !has_other_baseline()) baseline_ = i;
    if (is_usable) return;
  }
}

std::optional<std::uint32_t> CaseResults::counterpart(std::uint32_t i) const {
  if (i >= declared() || variant(i).counterpart.empty()) return std::nullopt;
  const auto found = std::ranges::find(planned_.variants, variant(i).counterpart, &Variant::name);
  return found == planned_.variants.end() ? std::nullopt
                                          : std::optional<std::uint32_t>(found - planned_.variants.begin());
}

HeatVariant CaseResults::heat_variant(std::uint32_t i) const {
  return {build(i).executable.value(), build_key_of(build(i)), variant(i).deterministic};
}

std::optional<RunInHeat> CaseResults::run_in(const CaseHeat& heat, std::uint32_t i) const {
  if (!heat.result || std::ranges::count(heats(i), &heat) == 0) return std::nullopt;
  const auto& variants = heat.result->evidence.variants;
  for (std::uint32_t position = 0; position < variants.size(); ++position) {
    const HeatVariant& ran = variants[position].variant;
    if (ran.deterministic == variant(i).deterministic && ran.executable == build(i).executable)
      return RunInHeat{&heat, position};
  }
  throw Error("the heat did not run the objects and launches of `{}`", variant(i).name);
}

std::optional<RunInHeat> CaseResults::run(std::uint32_t i) const {
  const auto weight = [](const RunInHeat& one) {
    const auto& failure = one.evidence().failure;
    return std::tuple(failure.has_value(), failure ? -static_cast<int>(failure->status) : 0, one.is_timed());
  };
  std::optional<RunInHeat> chosen;
  for (const CaseHeat* heat : heats(i)) {
    const auto next = run_in(*heat, i);
    if (!next) continue;
    const auto& failure = next->evidence().failure;
    if (is_void(*heat) && (!failure || failure->status == Status::not_run)) continue;
    if (!chosen || weight(*next) >= weight(*chosen)) chosen = next;
  }
  return chosen;
}

bool CaseResults::is_unchanged(std::uint32_t i) const {
  const auto& previous = variant(i).previous;
  return previous && previous->executable && previous->executable == build(i).executable;
}

bool CaseResults::is_carried(std::uint32_t i) const {
  if (!is_unchanged(i) || !heats(i).empty() || record_.failure || planned_.until == Stage::compile) return false;
  const Previous& previous = *variant(i).previous;
  return previous.run && previous.deterministic == variant(i).deterministic && previous.device == record_.device &&
         (!previous.host_files ||
          previous.host_files == host_files_key(record_, record_.reference_uses_sha256, build(i)));
}

std::optional<Failure> CaseResults::fault_of_runs(std::uint32_t i) const {
  if (!build(i).executable) return build(i).failure.value_or(Failure{Status::not_run, "it was not built"});
  if (const auto telling = run(i); telling && telling->evidence().failure) return telling->evidence().failure;
  if (heats(i).empty()) return std::nullopt;
  // A variant's own heat comes after the race.
  const CaseHeat& last = *heats(i).back();
  return i < declared() && last.rounds > 0 ? std::nullopt : last.failure;
}

// What was found comes before what was not done, and a run's finding before a scan's.
std::optional<Failure> CaseResults::with_scans(std::uint32_t i, std::optional<Failure> failure) const {
  for (std::size_t step = 0; step < build(i).steps.size(); ++step) {
    const StepBuild& built = build(i).steps[step];
    if (!built.object || variant(i).steps.at(step).calls_python()) continue;
    for (std::size_t scan = 0; scan < planned_.scans.size(); ++scan) {
      const auto found = failure_of(planned_.scans[scan], built.scans.at(scan));
      if (found && (!failure || (failure->status == Status::not_run && found->status != Status::not_run)))
        failure = {found->status, in_step(variant(i), step, found->reason), found->log};
    }
  }
  return failure;
}

std::optional<Failure> CaseResults::fault(std::uint32_t i) const { return with_scans(i, fault_of_runs(i)); }

std::optional<Failure> CaseResults::failure(std::uint32_t i) const {
  std::optional<Failure> found = fault_of_runs(i);
  if (!found && planned_.until != Stage::compile) {
    const bool is_done = (run(i) || is_carried(i)) && (i >= declared() || !record_.failure);
    if (!is_done) found = record_.failure.value_or(Failure{Status::not_run, "it was built but not run"});
  }
  const bool has_no_reference = !planned_.reference_program && first_identical(i) == first_identical(planned_.baseline);
  if (!found && planned_.until != Stage::compile && has_no_reference && is_unchanged(i) &&
      variant(i).previous->status == Status::wrong_output)
    found = {Status::wrong_output,
             "it was wrong in the earlier report, has not changed, and has no oracle to clear it"};
  return with_scans(i, std::move(found));
}

bool CaseResults::is_unfit(std::uint32_t i) const {
  const auto found = i < declared() ? std::nullopt : fault_of_runs(i);
  if (!found) return false;
  // What the tuned variant has too is a mistake of the spec.
  const auto of_variant = fault_of_runs(planned_.tuning ? baseline_ : tuned_variant(point(i).race));
  if (of_variant && of_variant->status == found->status) return false;
  return planned_.tuning ? is_excess(*found) : is_refusal_of_config(*found, planned_.target);
}

HeatJob CaseResults::job_of(const CaseHeat& heat) const {
  const bool is_regression_check = heat.purpose == Purpose::regression_check;
  HeatJob job{.reference = planned_.reference,
              .same_bits = planned_.same_bits && !is_regression_check,
              .until = heat.until,
              .timing = planned_.timing,
              .timeout_seconds = planned_.timeout_seconds,
              .repeat = heat.repeat,
              .strict = planned_.strict,
              .confirms_all = is_regression_check || races() > 0,
              .reference_timeout_seconds = planned_.reference_timeout_seconds > 0 ? planned_.reference_timeout_seconds
                                                                                  : planned_.timeout_seconds,
              .is_confined = planned_.sandbox};
  // A heat that only times its members again need not sanitize them again.
  const bool sanitizes =
      planned_.sanitize && (heat.purpose == Purpose::main || (heat.repeat == 0 && heat.purpose != Purpose::final));
  if (heat.rounds > 0) {
    job.timing.rounds = heat.rounds;
    job.timing.modes.resize(1);
  }
  if (is_regression_check) {
    const Previous& previous = variant(heat.members.at(0)).previous.value();
    job.variants.push_back({previous.executable.value(), previous.build_key, previous.deterministic});
    job.baseline = 0;
    if (sanitizes) job.to_sanitize.emplace_back();
  }
  std::map<std::uint32_t, std::uint32_t> positions;
  for (const std::uint32_t member : heat.members) {
    const auto [position, is_new] = positions.emplace(first_identical(member), job.variants.size());
    if (is_new) job.variants.push_back(heat_variant(member));
    if (is_new && sanitizes) job.to_sanitize.push_back({variant(member).steps});
    if (member == (has_other_baseline() ? heat.members[0] : baseline_) && !is_regression_check)
      job.baseline = position->second;
  }
  // A race ranks everything against the baseline.
  for (const auto& [member, position] : positions) {
    const auto other = races() == 0 && !is_regression_check ? counterpart(member) : std::nullopt;
    if (!other || !positions.contains(first_identical(*other))) continue;
    while (job.counterparts.size() < job.variants.size()) job.counterparts.push_back(job.counterparts.size());
    job.counterparts[position] = positions.at(first_identical(*other));
  }
  return job;
}

}  // namespace ksweep
