// Turns the traces of a case's Python functions into its variants, and the configs of its autotuners into points.
#pragma once

#include "coordinator/schedule/case_needs.h"

namespace ksweep {

// A variant that the spec marks as `not_run` needs none.
inline bool needs_tracing(const Variant& variant) { return variant.calls_python() && !variant.trace_failure; }

// `device` is the pin of the case's device, if it has one.
TraceOptions trace_options(const Case& planned, const Capability& device);
BuildRequest trace_request(const Variant& variant, TraceOptions options);

// The variant that was planned, with the steps of its trace or with the reason why it has none.
Variant traced_variant(const Variant& planned, const Built& built);

// Triton's autotuner passes over a config that does not fit. So a variant stands for the first configs that do, and is
// traced and built until those are found. Only then are the other configs known, since each is tried beside them.
class Tracing {
 public:
  static bool is_needed(const Case& planned);

  // Both must outlive it.
  Tracing(const Case& planned, CaseRecord& record);

  // The positions of the variants to trace next. All that was built must have been checked for fit.
  std::vector<std::pair<std::size_t, TraceOptions>> due_traces(const Capability& device);
  // Returns the variant to build, which belongs to the record.
  const Variant& take(std::size_t position, const Built& built);

  // Once no trace is due, adds the points to the record and returns their number. A second call adds none.
  std::size_t add_configs();
  // Once those are built, does for variants of Triton launches what tracing again does for Python functions.
  void replace_unfit_variants();

 private:
  struct Function {
    std::optional<Trace> trace;
    std::vector<std::uint32_t> unfit_steps;
    bool is_settled = false;
  };

  std::optional<std::uint32_t> unfit_step(std::size_t position) const;

  const Case& planned_;
  CaseRecord& record_;
  TracedCase& traced_;
  std::map<std::size_t, Function> functions_;  // by the position of their variant
  bool has_configs_ = false;
};

}  // namespace ksweep
