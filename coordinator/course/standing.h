// What a case's record says of each of its results. The scheduler, reports and audits all go by it.
#pragma once

#include "common/records.h"

namespace ksweep {

// A stored record has its one heat apart. Here it becomes a bout like any other.
void unfold(CaseRecord& record, const Case& planned, HeatFile heat);
// The reverse, for a case that is neither tuned nor gated.
void fold(CaseRecord& record, const Case& planned);

// Nothing if the object passed the scan.
std::optional<Failure> failure_of(const Scan& scan, const Scanned& scanned);

// One entrant of a bout that has run.
struct Run {
  const Bout* bout = nullptr;
  std::uint32_t entrant = 0;

  const HeatEvidence& heat() const { return bout->ran->evidence; }
  const EntrantEvidence& evidence() const { return heat().entrants.at(entrant); }
  bool is_timed() const { return !heat().series.empty() && !evidence().failure; }
};

// Positions count through the case's variants, and then its points.
class Standing {
 public:
  // Both must outlive it, unchanged. Throws Error if they do not fit each other.
  Standing(const Case& planned, const CaseRecord& record);

  const Case& planned() const { return planned_; }
  const CaseRecord& record() const { return record_; }
  std::uint32_t size() const { return record_.builds.size(); }
  std::uint32_t declared() const { return planned_.variants.size(); }
  const Variant& variant(std::uint32_t i) const {
    return i < declared() ? planned_.variants[i] : record_.points.at(i - declared()).variant;
  }
  const Build& build(std::uint32_t i) const { return record_.builds.at(i); }
  // The first that has the same object and launch. They share their bouts, except duels.
  std::uint32_t twin(std::uint32_t i) const { return twins_.at(i); }

  // Those that it is in, in order.
  const std::vector<const Bout*>& bouts(std::uint32_t i) const { return bouts_.at(i); }
  std::optional<Run> run_in(const Bout& bout, std::uint32_t i) const;
  // The one that explains its result: the worst failure, else the latest with times, else the latest.
  std::optional<Run> run(std::uint32_t i) const;

  // Whether it has the object and launch that it had in the report that the sweep is held against.
  bool is_unchanged(std::uint32_t i) const;
  // Whether that report's validation stands for it, and it has not run.
  bool is_carried(std::uint32_t i) const;

  // What went wrong so far.
  std::optional<Failure> fault(std::uint32_t i) const;
  // The same once the case has ended, when what was not done counts too. Nothing if the result is ok.
  std::optional<Failure> failure(std::uint32_t i) const;
  // A point that asks more of the device than it has. It is not a result.
  bool is_unfit(std::uint32_t i) const;

  // Without its device, judge and seed.
  HeatJob heat_of(const Bout& bout) const;

 private:
  Entrant entrant(std::uint32_t i) const;
  std::optional<Failure> with_scans(std::uint32_t i, std::optional<Failure> failure) const;
  std::optional<Failure> fault_of_runs(std::uint32_t i) const;

  const Case& planned_;
  const CaseRecord& record_;
  std::vector<std::uint32_t> twins_;
  std::vector<std::vector<const Bout*>> bouts_;
};

// Covers what a variant's validation used of its host and the plan does not name: libraries, and the oracle's headers
// and modules.
Digest host_files_key(const CaseRecord& record, const Digest& judge_uses_sha256, const Build& build);

// Whether it is a duel in which `previous` failed.
bool is_void(const Bout& bout);

}  // namespace ksweep
