#pragma once

#include "coordinator/report/sink.h"

namespace ksweep {

// As much of report.json as is made to be read by people: the first cases, and later ones that call for attention.
class Excerpt : public Sink {
 public:
  // Of each of the two kinds.
  static constexpr std::size_t kMostResults = 25'000;

  explicit Excerpt(std::size_t most_results = kMostResults) : most_results_(most_results) {}

  void add(const CaseRows& rows) override;
  void finish(const Json& head) override;
  // Once it has finished.
  const Json& report() const { return report_; }

 private:
  std::size_t most_results_;
  CaseRows kept_;
  Json report_;
};

// A sentence on what the excerpt leaves out, if anything.
std::string describe_omissions(const Json& excerpt);

}  // namespace ksweep
