#pragma once

#include "common/statistics.h"
#include "coordinator/report/sink.h"

namespace ksweep {

// The keys of report.json that follow from its rows alone.
class Totals {
 public:
  void add(const CaseRows& rows);

  std::uint64_t results() const { return results_; }
  std::uint64_t failed() const { return failed_; }
  std::uint64_t unchecked() const { return unchecked_; }
  Json against(const Json& evidence_sha256) const;
  Json candidates() const;

 private:
  struct Candidate {
    Json names;
    Tally tally;
    std::map<Verdict, std::size_t> verdicts;
  };

  void add_comparison(const Json& row);

  std::map<std::string, std::size_t> positions_;
  std::vector<Candidate> candidates_;
  std::map<std::string, std::uint64_t> changes_;
  std::uint64_t results_ = 0;
  std::uint64_t failed_ = 0;
  std::uint64_t unchecked_ = 0;
  std::uint64_t new_failures_ = 0;
  std::uint64_t regressions_ = 0;
};

// Under a gate only new failures and regressions count against a report.
bool has_passed(const Json& head);

}  // namespace ksweep
