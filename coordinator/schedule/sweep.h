#pragma once

#include <memory>

#include "coordinator/schedule/builder.h"

namespace ksweep {

// Leads each case of a plan from its builds through its heat to its record. Only a window of cases is in memory, and
// what is recorded is not done again, so a sweep resumes by being constructed anew.
class Sweep {
 public:
  static constexpr std::uint64_t kResultsInWindow = 2048;

  Sweep(SweepId id, Plan plan, Ledger& ledger, Dispatcher& dispatcher, Compiles& compiles);

  // Starts what can start.
  void advance();
  Progress progress() const;

 private:
  struct OpenCase {
    std::uint64_t position = 0;
    Case planned;
    CaseRecord record;
    std::vector<Capability> pins;  // the device first
    std::optional<Judge> judge;
    std::size_t pending = 1;  // things that its heat waits for
  };
  using Open = std::shared_ptr<OpenCase>;

  // Calls `use` with the capability, or `lacking` with why no worker has it.
  void pin(const Need& need, const std::function<void(const Capability&)>& use,
           const std::function<void(Failure)>& lacking);
  void build(const Open& open, const Program& program, const Launch& launch, const std::string& target,
             const std::function<void(Build)>& use);
  void start(const Open& open);
  void prepare_judge(const Open& open, const Program& program);
  void arrive(const Open& open, std::optional<Failure> obstacle = {});
  void run_heat(const Open& open);
  void record(const Open& open, const HeatEvidence* evidence);

  Plan plan_;
  Ledger& ledger_;
  Dispatcher& dispatcher_;
  Builder builder_;
  Progress progress_;
  std::vector<bool> recorded_;
  std::size_t next_batch_ = 0;
  std::uint64_t next_position_ = 0;
  std::uint64_t open_results_ = 0;
  std::map<Need, Once<Capability>> pins_;
  std::map<Digest, std::vector<Open>> heats_;  // in flight, with the cases that share them
};

}  // namespace ksweep
