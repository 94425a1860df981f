// Derives a report from evidence alone: once to write the report, and again to audit it.
#pragma once

#include <set>
#include <unordered_set>
#include <utility>

#include "coordinator/results/case_figures.h"
#include "coordinator/results/timeline.h"
#include "coordinator/results/totals.h"

namespace ksweep {

CaseRows rows_of(const StoredSweep& sweep, const CaseFigures& figures);

// Sums the cases up into the report's head.
class ReportBuilder {
 public:
  explicit ReportBuilder(StoredSweep sweep) : sweep_(std::move(sweep)) {}

  // Cases must come in the order of the plan.
  void add(const CaseFigures& figures, const CaseRows& rows);

  // The objects, stages and logs that the report refers to, by their paths in its folder.
  const std::map<std::string, Digest>& blobs() const { return blobs_; }
  Report head(const Digest& evidence_sha256) const;

 private:
  void add_heat(const CaseHeat& heat);
  void add_result(const CaseFigures& figures, std::uint32_t variant);
  void add_compile(const StepBuild& step);
  CodeObjectRow& add_object(const StepBuild& step, const Case& planned);
  Environments environments() const;

  StoredSweep sweep_;
  Totals totals_;
  Timeline timeline_;
  WorkCounts work_;
  std::uint64_t compiles_ = 0;
  std::map<std::string, Digest> blobs_;
  std::map<Digest, CodeObjectRow> objects_;
  std::unordered_set<Digest> keys_;
  std::unordered_set<Digest> heats_;
  std::set<std::pair<Digest, std::uint32_t>> measurements_;
  std::set<std::uint32_t> threads_;
  std::set<DriverRow> drivers_;
};

}  // namespace ksweep
