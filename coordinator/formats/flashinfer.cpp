// FlashInfer-Bench's traces, one on each line. `ksweep import` has put the workloads into the inventory's `origin`.
#include "common/base/error.h"
#include "common/codec/json.h"
#include "common/codec/stored_json.h"
#include "coordinator/formats/attempts.h"
#include "coordinator/formats/export.h"

namespace ksweep {
namespace {

std::string_view status_of(const ResultRow& row) {
  // These reasons are in worker/python/torch_function.py.
  const auto says = [&](std::string_view words) {
    return row.reason.find("` returns ") != std::string::npos && row.reason.find(words) != std::string::npos;
  };
  if (row.ok) return "PASSED";
  if (says("with the shape") || says("must return the outputs")) return "INCORRECT_SHAPE";
  if (says(", and the spec has ")) return "INCORRECT_DTYPE";
  if (row.status == Status::compile_error) return "COMPILE_ERROR";
  if (row.status == Status::timed_out) return "TIMEOUT";
  return row.status == Status::wrong_output || row.status == Status::nondeterministic ? "INCORRECT_NUMERICAL"
                                                                                      : "RUNTIME_ERROR";
}

Json performance_of(const Attempt& attempt) {
  const auto median_us = [](const TimingRow* timing) { return timing != nullptr ? timing->median_us : 0.0; };
  const ComparisonRow* comparison = attempt.comparison;
  const bool is_clear =
      comparison != nullptr && (comparison->verdict == Verdict::faster || comparison->verdict == Verdict::slower);
  return {{"latency_ms", attempt.milliseconds(median_us(attempt.timing))},
          {"reference_latency_ms", median_us(attempt.reference_timing) / 1e3},
          {"speedup_factor", is_clear                ? 1 / comparison->median
                             : comparison != nullptr ? 1.0
                                                     : 0.0}};
}

Json evaluation_of(const Attempt& attempt) {
  const ResultRow& row = *attempt.deciding;
  const std::string_view status = status_of(row);
  std::string log = !row.ok                         ? fmt::format("{}: {}", name_of(row.status), row.reason)
                    : attempt.comparison != nullptr ? fmt::format("verdict: {}", name_of(attempt.comparison->verdict))
                                                    : "it was not timed against the reference";
  if (!attempt.remarks().empty()) log += "; " + attempt.remarks();
  Json evaluation = {
      {"status", status},
      {"environment", {{"hardware", row.device.empty() ? row.target : row.device}, {"libs", Json::object()}}},
      {"log", log}};
  // The format has a word for an error that is not known.
  if (row.ok || status == "INCORRECT_NUMERICAL") {
    const auto error = row.validation() != nullptr ? row.validation()->max_abs_error : std::nullopt;
    evaluation["correctness"] = {{"max_relative_error", "NaN"},
                                 {"max_absolute_error", error ? Json(*error) : Json("NaN")}};
  }
  if (row.ok) evaluation["performance"] = performance_of(attempt);
  return evaluation;
}

class Traces final : public Sink {
 public:
  explicit Traces(Write write) : write_(std::move(write)) {}

  void add(const CaseRows& rows) override {
    for (const Attempt& attempt : attempts_in(rows)) {
      const ResultRow& row = *attempt.declared;
      // The format has no status for what has not run.
      if (attempt.deciding->has_failed() || attempt.is_validated()) {
        traces_.push_back({row.model, name_in_origin(row, "FlashInfer-Bench definition "), row.scenario, row.variant,
                           evaluation_of(attempt)});
      }
    }
  }

  void finish(const Report& head) override {
    std::map<std::string, Json> origins;
    for (const ModelRow& model : head.models) {
      if (model.origin && model.origin->kind == FreeForm::Kind::map) origins[model.name].update(to_json(*model.origin));
    }
    for (auto& [model, definition, scenario, variant, evaluation] : traces_) {
      Json& stated = origins[model][definition];
      if (!stated.contains("workloads") || !stated["workloads"].contains(scenario))
        throw UsageError("`{}` has no workload `{}` from `ksweep import flashinfer`", definition, scenario);
      evaluation["timestamp"] = head.sources.empty() ? head.sweep.started : head.sources[0].started;
      write_(dump({{"definition", definition},
                   {"workload", stated["workloads"][scenario]},
                   {"solution", stated.value("solutions", Json::object()).value(variant, variant)},
                   {"evaluation", evaluation}}) +
             '\n');
    }
  }

 private:
  struct Trace {
    std::string model;
    std::string definition;
    std::string scenario;
    std::string variant;
    Json evaluation;
  };

  Write write_;
  std::vector<Trace> traces_;
};

}  // namespace

std::unique_ptr<Sink> flashinfer_export(const Write& write) { return std::make_unique<Traces>(write); }

}  // namespace ksweep
