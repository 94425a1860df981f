// Derives a report from evidence alone: once to write a report, and again to audit it.
#pragma once

#include <set>
#include <unordered_set>

#include "coordinator/report/figures.h"
#include "coordinator/report/timeline.h"
#include "coordinator/report/totals.h"

namespace ksweep {

CaseRows rows_of(const StoredSweep& sweep, const CaseFigures& figures);

// Sums the cases up.
class ReportBuilder {
 public:
  explicit ReportBuilder(StoredSweep sweep) : sweep_(std::move(sweep)) {}

  // In the order of the plan.
  void add(const CaseFigures& figures, const CaseRows& rows);

  // The objects and logs that the report refers to, by their paths in its folder.
  const std::map<std::string, Digest>& blobs() const { return blobs_; }
  Json head(const Digest& evidence_sha256) const;

 private:
  struct CodeObject {
    std::string target;
    std::string path;
    std::uint64_t bytes = 0;
    std::vector<Resource> resources;
    std::vector<std::string> symbols;
    std::vector<Json> scans;
    std::uint64_t results = 0;
  };

  void add_heat(const Bout& bout);
  void add_result(const CaseFigures& figures, std::uint32_t variant);
  void add_build(const Build& build);
  void add_object(const Build& build, const Case& planned);
  Json counts() const;
  Json code_objects() const;
  Json environments() const;

  StoredSweep sweep_;
  Totals totals_;
  Timeline timeline_;
  std::map<std::string, Digest> blobs_;
  std::map<Digest, CodeObject> objects_;
  std::unordered_set<Digest> keys_;
  std::unordered_set<Digest> heats_;
  std::set<std::pair<Digest, std::uint32_t>> measurements_;
  std::set<std::uint32_t> threads_;
  std::set<std::array<std::string, 4>> drivers_;  // worker, device, UUID and version
  std::uint64_t builds_ = 0;
  std::uint64_t compiles_ = 0;
  std::uint64_t timed_ = 0;
  double compile_seconds_ = 0;
  double saved_seconds_ = 0;
  double heat_seconds_ = 0;
};

}  // namespace ksweep
