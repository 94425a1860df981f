#pragma once

#include "coordinator/inventory/bundle.h"
#include "coordinator/results/case_figures.h"

namespace ksweep {

// The report that a sweep is gated on.
class PreviousReport {
 public:
  // Throws UsageError unless it is a report that passes its audit.
  explicit PreviousReport(const fs::path& report);

  const Digest& evidence_sha256() const { return evidence_sha256_; }
  // Gives the case's variants their `previous`, and adds to the bundle those objects that may have to run.
  void attach(Case& planned, std::uint64_t seed, Bundle& bundle) const;

 private:
  struct OldResult {
    Previous previous;
    std::map<Digest, std::string> object_paths;
  };
  struct OldCase {
    Digest settings;  // its validation_settings_key()
    std::map<std::string, OldResult> results;
    std::optional<Tuning> tuning;  // with the points that were tried, and the best
    std::tuple<bool, std::string, SweepId> recency;
    std::vector<std::string> reference_uses;
  };

  void take_case(const StoredSweep& sweep, const CaseFigures& figures);
  static void keep_points(Case& planned, const OldCase& old);
  static std::vector<Variant> shared_points(Case& planned, const OldCase& old);

  fs::path folder_;
  Digest evidence_sha256_;
  std::map<Digest, OldCase> cases_;
};

}  // namespace ksweep
