// What a gated sweep says of a commit, for `git bisect run`. docs/bisecting.md has the rules.
#pragma once

#include <set>

#include "coordinator/results/sink.h"

namespace ksweep {

KSWEEP_ENUM(CommitVerdict, good, skip, bad)

class Bisection final : public Sink {
 public:
  // The results of the good report that this commit should have too.
  explicit Bisection(std::set<std::pair<CaseName, std::string>> expected = {}) : missing_(std::move(expected)) {}

  void add(const CaseRows& rows) override;
  void finish(const Report& head) override;

  CommitVerdict verdict() const { return verdict_; }
  // Of the first result that gave the verdict.
  const std::string& reason() const { return reason_; }

 private:
  void raise_to(CommitVerdict verdict, std::string_view reason);

  CommitVerdict verdict_ = CommitVerdict::good;
  std::string reason_;
  std::set<std::pair<CaseName, std::string>> missing_;
  bool has_compared_ = false;
  bool has_timed_ = false;
  bool has_new_result_ = false;
};

}  // namespace ksweep
