#pragma once

#include "coordinator/schedule/builder.h"
#include "coordinator/schedule/pinning.h"
#include "coordinator/schedule/scanner.h"
#include "coordinator/schedule/tracing.h"
#include "coordinator/schedule/window.h"

namespace ksweep {

// Leads each case of a plan from its builds through its heats to its record. What the store has is not done again, so
// a sweep resumes by being constructed anew.
class Sweep {
 public:
  // For each group of cases. A fleet that could run out of work gets more.
  static constexpr std::uint64_t kResultsInWindow = 2048;

  Sweep(OpenSweep stored, SchedulerStore& store, Dispatcher& dispatcher, Compiles& compiles);

  // Starts what can start. Returns true if there is more to start on another turn.
  bool advance();
  void tally();
  void tick() { window_.retry(); }
  bool is_done() const { return window_.is_through(); }
  void set_time(double unix_seconds) { now_ = unix_seconds; }
  bool is_overdue() const { return deadline_ > 0 && now_ >= deadline_; }
  const SweepOptions& options() const { return options_; }
  // Records the open cases as far as they have come. Nothing may be called after it.
  void cut_short(const std::string& reason);

  // Adds to the progress what the store does not know.
  void describe(Progress& progress) const;

 private:
  struct OpenCase {
    std::size_t group = 0;
    std::uint64_t position = 0;
    Case planned;
    CaseRecord record;
    Capability device;
    std::map<Need, Capability> pins;  // that the heat's worker must match
    Variant reference;                // the oracle or check, if there is one
    std::optional<ReferenceProgram> reference_program;
    std::optional<Tracing> tracing;  // until the case has all its variants and configs
    std::size_t checked_builds = 0;  // how many have been held against the GPU's limits
    std::size_t pending = 1;         // the number of pins, builds, scans and heats that it waits for
  };
  using Open = std::shared_ptr<OpenCase>;

  // Calls `use` with the capability, or `lacking` with why no worker has it.
  void pin(const Need& need, const std::function<void(const Capability&)>& use,
           const std::function<void(Failure)>& lacking);
  void build_step(const Open& open, const Variant& variant, std::size_t step, const Need& need, const std::string& name,
                  const Once<Built>::Use& use);
  void start(const Open& open);
  void build_variant(const Open& open, const Variant& variant, std::size_t position);
  void trace(const Open& open, const Variant& variant, TraceOptions options, const Once<Built>::Use& use);
  bool continue_tracing(const Open& open);
  void build_point(const Open& open, std::size_t point);
  void scan(const Open& open, const Variant& variant, std::size_t position);
  // For the functions that make inputs.
  void require_numpy(const Open& open);
  void prepare_reference(const Open& open);
  void end_wait(const Open& open, std::optional<Failure> obstacle = {});
  static void check_fits(OpenCase& open);
  void proceed(const Open& open);
  void run_heat(const Open& open, std::size_t position, HeatJob job);
  void finish_heat(const Digest& key, Task::Result result);
  std::uint32_t write(OpenCase& open);
  void record(const Open& open);

  SweepId id_;
  SweepOptions options_;
  double deadline_;
  double now_ = 0;
  SchedulerStore& store_;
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
  std::map<Digest, std::vector<std::pair<Open, std::size_t>>>
      heats_;  // heat jobs under way, with the cases that wait for each
};

}  // namespace ksweep
