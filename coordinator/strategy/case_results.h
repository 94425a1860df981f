// What a case's record says of each of its results. The scheduler, reports and audits all go by it.
#pragma once

#include "common/model/records.h"

namespace ksweep {

// The record of a case that has no points and is not gated is stored with only the key of its one heat. This adds that
// heat to `heats`, so that all cases look alike.
void unfold(CaseRecord& record, const Case& planned, HeatFile heat);
// The reverse of unfold(). It leaves any other case as it is.
void fold(CaseRecord& record, const Case& planned);

// The reason with the name of the step before it, if the variant has several steps.
std::string in_step(const Variant& variant, std::size_t step, const std::string& reason);

// Nothing if the object passed the scan.
std::optional<Failure> failure_of(const Scan& scan, const Scanned& scanned);

// Whether Triton's autotuner would pass over a config that fails so: it asks too much of the device, or a static
// assertion refuses it.
bool is_refusal_of_config(const Failure& failure, const Target& target);

// One variant of a heat that has run.
struct RunInHeat {
  const CaseHeat* heat = nullptr;
  std::uint32_t position = 0;  // among the heat's variants

  const HeatEvidence& heat_evidence() const { return heat->result->evidence; }
  const VariantEvidence& evidence() const { return heat_evidence().variants.at(position); }
  bool is_timed() const { return !heat_evidence().series.empty() && !evidence().failure; }
};

// A result's index `i` counts through the case's declared variants, and then its points.
class CaseResults {
 public:
  // Both must outlive it, unchanged. Throws Error if they do not fit each other.
  CaseResults(const Case& planned, const CaseRecord& record);

  CaseResults(const CaseResults&) = delete;

  // With what tracing has changed.
  const Case& planned() const { return planned_; }
  const CaseRecord& record() const { return record_; }
  std::uint32_t size() const { return record_.builds.size(); }
  // What heats compare with: the plan's baseline, or if a tuned baseline was not built, the first point that was and
  // did not fail at once. Such a point is the first member of its heats.
  std::uint32_t baseline() const { return baseline_; }
  bool has_other_baseline() const { return baseline_ != planned_.baseline; }
  std::uint32_t declared() const { return planned_.variants.size(); }
  const Variant& variant(std::uint32_t i) const { return i < declared() ? planned_.variants[i] : point(i).variant; }
  const Point& point(std::uint32_t i) const { return record_.points.at(i - declared()); }
  const Build& build(std::uint32_t i) const { return record_.builds.at(i); }
  // How many races it has: one for a tuning space, or one for each autotuner.
  std::uint32_t races() const { return planned_.is_tuned() ? 1 : planned_.autotuners.size(); }
  // The variant whose points are in that race.
  std::uint32_t tuned_variant(std::uint32_t race) const {
    return planned_.tuning ? planned_.baseline : planned_.autotuners.at(race).variant;
  }
  // The first result with the same executable. Such results share their heats, except regression checks.
  std::uint32_t first_identical(std::uint32_t i) const { return first_identical_.at(i); }

  // Where toolchains are compared, the same variant under the first of them.
  std::optional<std::uint32_t> counterpart(std::uint32_t i) const;
  // The heats that the result is in, in order.
  const std::vector<const CaseHeat*>& heats(std::uint32_t i) const { return heats_.at(i); }
  std::optional<RunInHeat> run_in(const CaseHeat& heat, std::uint32_t i) const;
  // The run that explains the result: the worst failure, else the latest with times, else the latest.
  std::optional<RunInHeat> run(std::uint32_t i) const;

  // Whether it has the executable that it had in the report that the sweep is gated on.
  bool is_unchanged(std::uint32_t i) const;
  // Whether it has not run, because that report's run of it still counts.
  bool is_carried(std::uint32_t i) const;

  // What went wrong so far.
  std::optional<Failure> fault(std::uint32_t i) const;
  // The same once the case has ended, when what was not done counts too. Nothing if the result is ok.
  std::optional<Failure> failure(std::uint32_t i) const;
  // A point that asks more of the device than it has. It is not a result.
  bool is_unfit(std::uint32_t i) const;

  // The job for a heat, without its device, reference program and seed.
  HeatJob job_of(const CaseHeat& heat) const;

 private:
  void choose_other_baseline();
  HeatVariant heat_variant(std::uint32_t i) const;
  std::optional<Failure> with_scans(std::uint32_t i, std::optional<Failure> failure) const;
  std::optional<Failure> fault_of_runs(std::uint32_t i) const;

  std::optional<Case> traced_;
  const Case& planned_;
  const CaseRecord& record_;
  std::uint32_t baseline_ = 0;
  std::vector<std::uint32_t> first_identical_;
  std::vector<std::vector<const CaseHeat*>> heats_;
};

// Names a variant's builds in the evidence: the compile key of its only launch, or a key of those of all its launches.
Digest build_key_of(const Build& build);

// Covers what a variant's validation used of its host and the plan does not name: libraries, and the oracle's headers
// and modules.
Digest host_files_key(const CaseRecord& record, const Digest& reference_uses_sha256, const Build& build);

// Whether it is a regression check in which `previous` failed.
bool is_void(const CaseHeat& heat);

}  // namespace ksweep
