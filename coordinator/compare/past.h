#pragma once

#include <map>

#include "common/fleet.h"
#include "coordinator/inventory/bundle.h"

namespace ksweep {

// The report that a sweep is held against.
class Past {
 public:
  // Throws UsageError unless it is a report that passes its audit.
  explicit Past(const fs::path& report);

  const Digest& evidence_sha256() const { return evidence_sha256_; }

  // Gives the case's variants their `previous`, and the bundle those objects that may have to run.
  void attach(Case& planned, std::uint64_t seed, Bundle& bundle) const;

 private:
  struct Result {
    Previous previous;
    std::string object_path;
  };

  struct OldCase {
    Digest terms;  // of its validation
    std::map<std::string, Result> results;
    std::optional<Tuning> tuning;  // with the points that were tried, and the best
    std::tuple<bool, std::string, SweepId> recency;
    std::vector<std::string> judge_uses;
  };

  static void keep_points(Case& planned, const OldCase& old);
  static std::vector<Variant> shared_points(Case& planned, const OldCase& old);

  fs::path folder_;
  Digest evidence_sha256_;
  std::map<Digest, OldCase> cases_;
};

}  // namespace ksweep
