#include "coordinator/course/standing.h"

#include <algorithm>
#include <map>

#include "common/error.h"
#include "common/key.h"
#include "common/text.h"

namespace ksweep {

void unfold(CaseRecord& record, const Case& planned, HeatFile heat) {
  Bout& bout = record.bouts.emplace_back(Bout{.until = planned.until, .heat = record.heat, .ran = std::move(heat)});
  for (std::uint32_t i = 0; i < record.builds.size(); ++i) {
    if (record.builds[i].descriptor) bout.members.push_back(i);
  }
}

void fold(CaseRecord& record, const Case& planned) {
  if (planned.tuning || planned.is_gated) return;
  for (Bout& bout : std::exchange(record.bouts, {})) {
    if (bout.ran) record.heat = bout.heat;
    if (bout.failure) record.failure = std::move(bout.failure);
  }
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

Digest host_files_key(const CaseRecord& record, const Digest& judge_uses_sha256, const Build& build) {
  return key_of("host files 1", record.judge, judge_uses_sha256, build.runtime_files);
}

bool is_void(const Bout& bout) {
  return bout.purpose == Purpose::duel && bout.ran && bout.ran->evidence.entrants.at(0).failure;
}

Standing::Standing(const Case& planned, const CaseRecord& record)
    : planned_(planned), record_(record), twins_(size()), bouts_(size()) {
  if (size() != declared() + record.points.size() || planned.baseline >= declared())
    throw Error("{} / {} does not have one build for each variant", planned.kernel, planned.scenario);
  std::map<Digest, std::uint32_t> firsts;
  std::vector<std::vector<std::uint32_t>> families(size());
  for (std::uint32_t i = 0; i < size(); ++i) {
    twins_[i] = size() > 1 && build(i).descriptor
                    ? firsts.emplace(key_of("twin", build(i).descriptor, variant(i).deterministic), i).first->second
                    : i;
    families[twins_[i]].push_back(i);
  }
  for (const Bout& bout : record.bouts) {
    for (const std::uint32_t member : bout.members) {
      if (member >= size() || !build(member).descriptor) throw Error("a heat has a variant that was not built");
      for (const std::uint32_t i : families[twins_[member]]) {
        const bool is_in = bout.purpose != Purpose::duel || i == member;
        if (is_in && (bouts_[i].empty() || bouts_[i].back() != &bout)) bouts_[i].push_back(&bout);
      }
    }
  }
}

Entrant Standing::entrant(std::uint32_t i) const {
  return {build(i).descriptor.value(), build(i).key, variant(i).deterministic};
}

std::optional<Run> Standing::run_in(const Bout& bout, std::uint32_t i) const {
  if (!bout.ran || std::ranges::count(bouts(i), &bout) == 0) return std::nullopt;
  const auto& entrants = bout.ran->evidence.entrants;
  for (std::uint32_t position = 0; position < entrants.size(); ++position) {
    const Entrant& ran = entrants[position].entrant;
    if (ran.deterministic == variant(i).deterministic && ran.descriptor == build(i).descriptor)
      return Run{&bout, position};
  }
  throw Error("the heat did not run the object and launch of `{}`", variant(i).name);
}

std::optional<Run> Standing::run(std::uint32_t i) const {
  const auto weight = [](const Run& one) {
    const auto& failure = one.evidence().failure;
    return std::tuple(failure.has_value(), failure ? -static_cast<int>(failure->status) : 0, one.is_timed());
  };
  std::optional<Run> chosen;
  for (const Bout* bout : bouts(i)) {
    const auto next = run_in(*bout, i);
    if (!next) continue;
    const auto& failure = next->evidence().failure;
    if (is_void(*bout) && (!failure || failure->status == Status::not_run)) continue;
    if (!chosen || weight(*next) >= weight(*chosen)) chosen = next;
  }
  return chosen;
}

bool Standing::is_unchanged(std::uint32_t i) const {
  const auto& previous = variant(i).previous;
  return previous && previous->descriptor && previous->descriptor == build(i).descriptor;
}

bool Standing::is_carried(std::uint32_t i) const {
  if (!is_unchanged(i) || !bouts(i).empty() || record_.failure || planned_.until == Stage::compile) return false;
  const Previous& previous = *variant(i).previous;
  return !previous.proof.empty() && previous.device == record_.device &&
         (!previous.host_files || previous.host_files == host_files_key(record_, record_.judge_uses_sha256, build(i)));
}

std::optional<Failure> Standing::fault_of_runs(std::uint32_t i) const {
  if (!build(i).descriptor) return build(i).failure.value_or(Failure{Status::not_run, "it was not built"});
  if (const auto telling = run(i); telling && telling->evidence().failure) return telling->evidence().failure;
  if (bouts(i).empty()) return std::nullopt;
  // A variant's own heat comes after the race.
  const Bout& last = *bouts(i).back();
  return i < declared() && last.rounds > 0 ? std::nullopt : last.failure;
}

// What was found comes before what was not done, and a run's finding before a scan's.
std::optional<Failure> Standing::with_scans(std::uint32_t i, std::optional<Failure> failure) const {
  for (std::size_t scan = 0; build(i).descriptor && scan < planned_.scans.size(); ++scan) {
    const auto found = failure_of(planned_.scans[scan], build(i).scans.at(scan));
    if (found && (!failure || (failure->status == Status::not_run && found->status != Status::not_run)))
      failure = found;
  }
  return failure;
}

std::optional<Failure> Standing::fault(std::uint32_t i) const { return with_scans(i, fault_of_runs(i)); }

std::optional<Failure> Standing::failure(std::uint32_t i) const {
  std::optional<Failure> found = fault_of_runs(i);
  if (!found && planned_.until != Stage::compile) {
    const bool is_done = (run(i) || is_carried(i)) && (i >= declared() || !record_.failure);
    if (!is_done) found = record_.failure.value_or(Failure{Status::not_run, "it was built but not run"});
  }
  const bool has_no_reference = !planned_.judge && twin(i) == twin(planned_.baseline);
  if (!found && planned_.until != Stage::compile && has_no_reference && is_unchanged(i) &&
      variant(i).previous->status == Status::wrong_output)
    found = {Status::wrong_output,
             "it was wrong in the earlier report, has not changed, and has no oracle to clear it"};
  return with_scans(i, std::move(found));
}

bool Standing::is_unfit(std::uint32_t i) const {
  // In the words of ptxas, LLVM and Triton.
  constexpr std::array kExcesses = {"uses too much", "exceeds limit", "out of resource", "Register allocation failed"};
  const auto found = i < declared() ? std::nullopt : fault_of_runs(i);
  if (!found) return false;
  // What the baseline has too is a mistake of the spec.
  const auto of_baseline = fault_of_runs(planned_.baseline);
  if (of_baseline && of_baseline->status == found->status) return false;
  const auto is_said = [&](const char* words) { return found->reason.find(words) != std::string::npos; };
  return found->status == Status::launch_error ||
         (found->status == Status::compile_error && std::ranges::any_of(kExcesses, is_said));
}

HeatJob Standing::heat_of(const Bout& bout) const {
  const bool is_duel = bout.purpose == Purpose::duel;
  HeatJob job{.reference = planned_.reference,
              .same_bits = planned_.same_bits && !is_duel,
              .until = bout.until,
              .timing = planned_.timing,
              .timeout_seconds = planned_.timeout_seconds,
              .repeat = bout.repeat,
              .strict = planned_.strict,
              .confirms_all = is_duel || planned_.is_tuned()};
  if (bout.rounds > 0) {
    job.timing.rounds = bout.rounds;
    job.timing.modes.resize(1);
  }
  if (is_duel) {
    const Previous& previous = variant(bout.members.at(0)).previous.value();
    job.entrants.push_back({previous.descriptor.value(), previous.build_key, previous.deterministic});
    job.baseline = 0;
  }
  std::map<std::uint32_t, std::uint32_t> positions;
  for (const std::uint32_t member : bout.members) {
    const auto [position, is_new] = positions.emplace(twin(member), job.entrants.size());
    if (is_new) job.entrants.push_back(entrant(member));
    if (member == planned_.baseline && !is_duel) job.baseline = position->second;
  }
  return job;
}

}  // namespace ksweep
