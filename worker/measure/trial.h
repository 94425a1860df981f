#pragma once

#include "common/statistics.h"
#include "worker/measure/referee.h"
#include "worker/measure/traces.h"

namespace ksweep {

// One entrant's way through a heat. Every run starts from reset buffers and ends with their inspection, so whatever is
// found is this entrant's doing. After a failure nothing more runs.
class Trial {
 public:
  Trial(const HeatJob& job, std::uint32_t entrant, std::vector<std::size_t> buffers, Workspace& workspace,
        Referee& referee);

  std::uint32_t entrant() const { return entrant_; }
  bool alive() const { return !evidence_.failure; }
  // Whether a call changes what the next one starts from.
  bool has_state() const { return has_state_; }
  // Of the current inputs.
  const Digest& output_sha256() const { return output_sha256_; }
  const std::vector<OutputFigures>& outputs() const { return outputs_; }
  // The name of the first output that has other bits there; one must.
  const std::string& output_differing_from(const std::vector<OutputFigures>& others) const;

  // Where there is no oracle, gives the referee its answers, from an instance that has seen no other inputs.
  void serve_as_reference();
  // One checked call.
  void screen(Phase phase);
  // More checked calls, for faults that come and go. Only a failure is recorded.
  void repeat();
  // Timed batches and their check. Nothing if it failed.
  std::optional<Visit> visit(const Batches& batches, Twin twin, double expected_seconds, bool control = false);
  // Batches whose outputs do not count. Nothing if it failed.
  std::optional<std::vector<double>> rehearse(const Batches& batches, double expected_seconds = 0);
  bool has_forgotten() const;
  // Keeps the failure that takes precedence.
  void fail(Status status, std::string reason, Digest log = {});

  EntrantEvidence finish(Workbench& bench);

 private:
  enum class Instance : std::uint8_t { main, second_twin, first_control, second_control, reference };

  static Instance instance_for(Twin twin, bool control);
  bool is_reference() const { return job_.reference == Reference::baseline && job_.baseline == entrant_; }
  std::optional<std::vector<double>> run(Instance instance, Paint paint, const Batches& batches,
                                         double timeout_seconds);
  Check inspect_memory();
  Check inspect_all();
  void confirm(const Traces& traces);
  void discard(Instance instance);

  const HeatJob& job_;
  std::uint32_t entrant_;
  std::vector<std::size_t> buffers_;
  Workspace& workspace_;
  Referee& referee_;
  bool has_state_ = false;
  std::map<Instance, std::unique_ptr<Kernel>> instances_;
  std::string_view occasion_;  // opens the reason of a failure
  Digest output_sha256_;
  std::vector<OutputFigures> outputs_;  // that have that hash
  std::optional<Traces> traces_;        // of the first call, where a `check` judges
  std::string log_;
  EntrantEvidence evidence_;
};

}  // namespace ksweep
