#pragma once

#include "coordinator/results/sink.h"

namespace ksweep {

// Keeps as much of a report as people are shown: the first cases, and later ones that call for attention.
class Excerpt : public Sink {
 public:
  // The most results that are kept of the first cases, and also of the later ones.
  static constexpr std::size_t kMostResults = 25'000;

  explicit Excerpt(std::size_t most_results = kMostResults) : most_results_(most_results) {}
  void add(const CaseRows& rows) override;
  void finish(const Report& head) override;
  // Valid once it has finished.
  const Report& report() const { return report_; }

 private:
  std::size_t most_results_;
  CaseRows kept_;
  Report report_;
};

// A sentence on what the excerpt leaves out, if anything.
std::string describe_omissions(const Report& excerpt);

}  // namespace ksweep
