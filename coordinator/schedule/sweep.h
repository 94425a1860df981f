#pragma once

#include "coordinator/course/course.h"
#include "coordinator/schedule/builder.h"
#include "coordinator/schedule/pinning.h"
#include "coordinator/schedule/scanner.h"
#include "coordinator/schedule/window.h"

namespace ksweep {

// Leads each case of a plan from its builds through its heats to its record. What the ledger has is not done again, so
// a sweep resumes by being constructed anew.
class Sweep {
 public:
  // For each strand; more in a fleet that could be short of work.
  static constexpr std::uint64_t kResultsInWindow = 2048;

  Sweep(OpenSweep stored, Ledger& ledger, Dispatcher& dispatcher, Compiles& compiles);

  // Starts what can start. Returns true if there is more to start on another turn.
  bool advance();
  void tally();
  void tick() { window_.retry(); }
  bool is_done() const { return window_.is_through(); }
  void set_time(double unix_seconds) { now_ = unix_seconds; }
  bool is_overdue() const { return deadline_ > 0 && now_ >= deadline_; }
  const Terms& terms() const { return terms_; }
  // Records the open cases as far as they have come. Nothing may be called after it.
  void cut_short(const std::string& reason);

  // Adds what the ledger does not know.
  void describe(Progress& progress) const;

 private:
  struct OpenCase {
    std::size_t strand = 0;
    std::uint64_t position = 0;
    Case planned;
    CaseRecord record;
    Capability device;
    std::map<Need, Capability> pins;  // that the heat's worker must match
    std::optional<Judge> judge;
    std::size_t pending = 1;  // things that its next step waits for
  };
  using Open = std::shared_ptr<OpenCase>;

  // Calls `use` with the capability, or `lacking` with why no worker has it.
  void pin(const Need& need, const std::function<void(const Capability&)>& use,
           const std::function<void(Failure)>& lacking);
  void build(const Open& open, const Program& program, const Launch& launch, const Need& need, const std::string& name,
             const std::function<void(Build)>& use);
  void start(const Open& open);
  void build_variant(const Open& open, const Variant& variant, std::size_t position);
  void scan(const Open& open, std::size_t variant);
  void prepare_judge(const Open& open);
  void arrive(const Open& open, std::optional<Failure> obstacle = {});
  void proceed(const Open& open);
  void run_bout(const Open& open, std::size_t position, HeatJob job);
  void finish_heat(const Digest& key, const Task::Result& result);
  std::uint32_t write(OpenCase& open);
  void record(const Open& open);

  SweepId id_;
  Terms terms_;
  double deadline_;
  double now_ = 0;
  Ledger& ledger_;
  Dispatcher& dispatcher_;
  Window window_;
  Pinning pinning_;
  Builder builder_;
  Scanner scanner_;
  std::uint64_t resumed_;
  std::uint64_t done_;
  std::uint64_t failed_;
  std::uint64_t tallied_;
  std::map<std::uint64_t, Open> open_;
  std::map<Digest, std::vector<std::pair<Open, std::size_t>>> heats_;  // in flight, with the bouts that share them
};

}  // namespace ksweep
